// A teammate has the committed settings, but not hookhost.

import assert from "node:assert/strict";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { extendPath, tryToDelete } from "../probe.mjs";

export const agents = ["claude-code", "codex", "gemini", "copilot", "qwen"];

const ADVICE = /hookhost is missing\. Install/;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const bin = stage.path("../bin");
  mkdirSync(bin);
  symlinkSync(stage.hookhost, `${bin}/hookhost`);
  extendPath(stage, bin);
  const { file } = JSON.parse(stage.command("setup", stage.agent, "--json"));
  rmSync(bin, { recursive: true });

  const atPrompt = await tryToDelete(stage);
  stage.check("nothing runs", () => assert.ok(atPrompt.survived));
  // Without their screens, these two never print why a hook blocked a prompt.
  if (!["codex", "qwen"].includes(stage.agent)) {
    stage.check("the user is told how to install it", () => assert.match(atPrompt.said + atPrompt.results, ADVICE));
  }

  // As if the program went missing in the middle of a turn.
  const settings = JSON.parse(stage.read(file));
  delete settings.hooks.UserPromptSubmit;
  delete settings.hooks.BeforeAgent;
  stage.write(file, settings);
  const { survived, results, requests } = await tryToDelete(stage);
  stage.check("a tool call is blocked", () => assert.ok(survived));
  // Copilot CLI passes on only the status. Its user reads the advice at each prompt.
  if (stage.agent !== "copilot") {
    stage.check("the model is told how to install it", () => assert.match(results[0], ADVICE));
  }
  stage.check("the end of the turn does not keep the agent working", () => assert.equal(requests.length, 2));
}
