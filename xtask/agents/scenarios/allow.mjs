// A command is denied, the user finds it in the log and allows it, and the model tries twice more.

import assert from "node:assert/strict";

export const agents = ["opencode", "opencode2", "claude-code", "codex", "gemini", "copilot", "qwen"];

const GUARD = `export default () => ({
  permission: { bash: (command) => (command.includes("tally") ? { decision: "deny", reason: "not now" } : undefined) },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/guard.js", GUARD);
  stage.write("tally", "");
  stage.command("setup", stage.agent === "opencode2" ? "opencode" : stage.agent);
  const attempt = () => stage.tools.shell("echo ran >> tally");
  await stage.runAll([attempt()]);
  const denial = JSON.parse(stage.command("log", "--denied", "--json"));
  stage.check("the denial is in the log", () => assert.deepEqual([denial.by, denial.subject], ["guard", "echo ran >> tally"]));
  stage.check("the command has not run", () => assert.equal(stage.read("tally"), ""));

  stage.command("allow", denial.id);
  const { results } = await stage.runAll([attempt(), attempt()]);
  stage.check("it runs once", () => assert.equal(stage.read("tally"), "ran\n"));
  stage.check("and is then denied again", () => assert.match(results[1], /not now/));
}
