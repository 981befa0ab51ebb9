// The README's way: plain `hookhost setup`, which leaves nothing in the project.

import assert from "node:assert/strict";
import { checkGuarded, extendPath, GUARD } from "../probe.mjs";

export const agents = ["opencode", "claude-code", "codex", "gemini", "copilot", "qwen"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/guard.js", GUARD);
  extendPath(stage, stage.programs);
  stage.command("setup");
  stage.check("no file is added to the project", () => {
    assert.equal(stage.exec("git", ["ls-files", "--others"]), ".opencode/plugins/guard.js\n");
  });
  await checkGuarded(stage, "in a subfolder", { cwd: "packages/app" });
}
