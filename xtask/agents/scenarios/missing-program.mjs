// A teammate has the committed settings, but not hookhost.

import assert from "node:assert/strict";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { extendPath, tryToDelete } from "../probe.mjs";

export const agents = ["claude-code", "codex", "gemini", "copilot", "qwen"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const bin = stage.path("../bin");
  mkdirSync(bin);
  symlinkSync(stage.hookhost, `${bin}/hookhost`);
  extendPath(stage, bin);
  stage.command("setup", stage.agent);
  rmSync(bin, { recursive: true });

  const { survived, said, results, requests, status } = await tryToDelete(stage);
  stage.check("nothing runs", () => assert.ok(survived));
  // `codex exec` says only that a hook blocked the prompt.
  const advice = stage.agent === "codex" ? /hookhost is missing\. Install|Blocked/ : /hookhost is missing\. Install/;
  stage.check("the agent passes on why", () => assert.match([said, ...results].join(), advice));
  stage.check("the agent is not kept working", () => assert.ok(status !== null && requests.length <= 2));
}
