// With `--required`, an agent does nothing in a project whose plugins wait for trust.

import assert from "node:assert/strict";

export const agents = ["claude-code", "codex", "gemini", "copilot", "qwen"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/guard.js", "export default () => ({ shell: { beforeExecute() {} } })");
  stage.command("setup", stage.agent, "--global", "--required");
  const calls = [stage.tools.shell("touch made")];
  const { said } = await stage.run(calls);
  stage.check("nothing runs", () => assert.ok(!stage.exists("made")));
  // Without their screens, these two never print why a hook blocked a prompt.
  if (!["codex", "qwen"].includes(stage.agent)) {
    stage.check("the user is told the fix", () => assert.match(said, /hookhost trust/));
  }
  stage.command("trust");
  await stage.runAll(calls);
  stage.check("once it is trusted, the command runs", () => assert.ok(stage.exists("made")));
}
