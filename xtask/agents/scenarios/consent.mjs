// `doctor` reads an agent's own trust as the agent does.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { diagnose, GUARD, tryToDelete } from "../probe.mjs";

/** @typedef {import("../stage.mjs").Stage} Stage */

export const agents = ["codex", "gemini", "copilot", "qwen"];

/**
 * The settings that Codex stores when the user approves every hook in `/hooks`.
 * @param {Stage} stage
 */
async function approvals(stage) {
  const options = { cwd: stage.project, env: stage.env, timeout: 120_000 };
  const server = spawn(join(stage.programs, "codex"), ["app-server"], options);
  const send = (/** @type {object} */ message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: "initialize", params: { clientInfo: { name: "hookhost", version: "1" } } });
  send({ id: 2, method: "hooks/list", params: { cwds: [stage.project] } });
  for await (const line of createInterface(server.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id !== 2) continue;
    server.stdin.end();
    return result.data[0].hooks.map((it) => `\n[hooks.state."${it.key}"]\ntrusted_hash = "${it.currentHash}"`).join("");
  }
}

/**
 * Withholds or gives the user's consent, after the launcher has written its settings.
 * @type {Record<string, (stage: Stage, isGiven: boolean, approved: string) => void>}
 */
const CONSENT = {
  codex: (stage, isGiven, approved) =>
    isGiven && stage.write("../.codex/config.toml", stage.read("../.codex/config.toml") + approved),
  gemini: (stage, isGiven) => isGiven || stage.write("../.gemini/trustedFolders.json", {}),
  copilot: (stage, isGiven) => isGiven || stage.write("../.copilot/config.json", {}),
  qwen(stage, isGiven) {
    stage.write("../.qwen/settings.json", { security: { folderTrust: { enabled: true } } });
    stage.write("../.qwen/trustedFolders.json", { [stage.project]: isGiven ? "TRUST_FOLDER" : "DO_NOT_TRUST" });
  },
};

/** @param {Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/guard.js", GUARD);
  stage.command("setup", stage.agent);
  for (const isGiven of [false, true]) {
    const approved = isGiven && stage.agent === "codex" ? await approvals(stage) : "";
    await tryToDelete(stage, {
      adjust(launch) {
        launch.args = launch.args.filter((it) => it !== "--dangerously-bypass-hook-trust");
        CONSENT[stage.agent](stage, isGiven, approved);
      },
    });
    stage.check(`${isGiven ? "with" : "without"} consent, the agent and doctor agree`, () => {
      const { guarded, problems } = diagnose(stage);
      const kinds = problems.filter((it) => it.severity === "error").map((it) => it.kind);
      assert.deepEqual([stage.read("../heard.txt").includes("rm -rf"), guarded], [isGiven, isGiven]);
      assert.deepEqual(kinds, isGiven ? [] : ["unapproved"]);
    });
  }
}
