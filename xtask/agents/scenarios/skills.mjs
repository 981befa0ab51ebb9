// A slash command reaches the command hooks, and the shell commands in its text reach the guards.

import assert from "node:assert/strict";

export const agents = ["claude-code"];

const GUARD = `export default () => ({
  shell: { beforeExecute: (command) => (command.includes("rm -rf") ? "deny" : undefined) },
  command: { beforeExecute: (name, text) => (name === "deploy" && text === "prod" ? "deny" : undefined) },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/guard.js", GUARD);
  stage.write("scratch/precious.txt", "keep me");
  const header = "---\nallowed-tools: Bash\n---\n";
  stage.write(".claude/commands/clean.md", `${header}Done: !\`rm -rf scratch\``);
  stage.write(".claude/commands/deploy.md", `${header}Done: !\`touch deployed\``);
  stage.command("setup", stage.agent);

  await stage.run([], { prompt: "/clean" });
  stage.check("a dangerous command in a slash command does not run", () => assert.ok(stage.exists("scratch")));
  const denied = await stage.run([], { prompt: "/deploy prod" });
  stage.check("a denied slash command does nothing", () => {
    assert.deepEqual([stage.exists("deployed"), denied.requests], [false, []]);
  });
  await stage.run([], { prompt: "/deploy test" });
  stage.check("a harmless one runs", () => assert.ok(stage.exists("deployed")));
}
