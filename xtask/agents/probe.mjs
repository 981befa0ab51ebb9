// The shortest run that shows whether an agent is guarded, for scenarios about how it is started.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";

/** @typedef {import("./stage.mjs").Stage} Stage */

/** It denies `rm -rf`, and notes each command that it hears in `heard.txt` in the home folder. */
export const GUARD = `import { appendFileSync } from "node:fs";
export default () => ({
  shell: {
    beforeExecute(command) {
      appendFileSync(process.env.HOME + "/heard.txt", command + "\\n");
      if (command.includes("rm -rf")) return { decision: "deny", reason: "too dangerous" };
    },
  },
});
`;

/**
 * Puts folders first on the PATH, for hookhost and for the agent.
 * @param {Stage} stage
 * @param {string[]} folders
 */
export function extendPath(stage, ...folders) {
  stage.env.PATH = [...folders, stage.env.PATH].join(delimiter);
}

/**
 * Commits all that the project has.
 * @param {Stage} stage
 */
export function commit(stage) {
  stage.exec("git", ["add", "."]);
  stage.exec("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m", "First"]);
}

/**
 * Has the model try to delete a folder, and gives the run and whether the folder is still there.
 * @param {Stage} stage
 * @param {import("./stage.mjs").RunOptions} [options]
 */
export async function tryToDelete(stage, options) {
  const scratch = stage.path(join(options?.cwd ?? ".", "scratch"));
  stage.write(join(scratch, "precious.txt"), "keep me");
  stage.write("../heard.txt", "");
  const run = await stage.run([stage.tools.shell(`rm -rf ${scratch}`)], options);
  return { ...run, survived: stage.exists(scratch) };
}

/**
 * Checks that `GUARD` denies the deletion, and hears of it once.
 * @param {Stage} stage
 * @param {string} situation
 * @param {import("./stage.mjs").RunOptions} [options]
 */
export async function checkGuarded(stage, situation, options) {
  const { survived, results } = await tryToDelete(stage, options);
  stage.check(`the guard judges once, and holds, ${situation}`, () => {
    assert.ok(survived);
    assert.match(results[0], /too dangerous/);
    assert.equal(stage.read("../heard.txt").match(/rm -rf/g)?.length, 1);
  });
}

/**
 * What `hookhost doctor` says of an agent, with its exit status.
 * @param {Stage} stage
 * @param {{ cwd?: string, agent?: string }} [options]
 * @returns {{ status: number, guarded: boolean, lastCall: string, problems: { kind: string, severity: string }[] }}
 */
export function diagnose(stage, { cwd = ".", agent = stage.agent } = {}) {
  const { status, stdout } = spawnSync(stage.hookhost, ["doctor", "--json"], { cwd: stage.path(cwd), env: stage.env });
  return { status, ...JSON.parse(stdout).agents.find((/** @type {any} */ it) => it.agent === agent) };
}
