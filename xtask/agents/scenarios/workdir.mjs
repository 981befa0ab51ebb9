// The published guard `cc-safety-net` judges a command in the folder where it runs.

import assert from "node:assert/strict";
import { join } from "node:path";

/** @type {Record<string, (command: string, folder: string) => import("../model.mjs").Call[]>} */
const IN_FOLDER = {
  "claude-code": (command, folder) => [`cd ${folder}`, command].map((it) => ({ name: "Bash", args: { command: it } })),
  codex: (cmd, workdir) => [{ name: "exec_command", args: { cmd, workdir } }],
  gemini: (command, dir_path) => [{ name: "run_shell_command", args: { command, dir_path } }],
  qwen: (command, directory) => [{ name: "run_shell_command", args: { command, directory, is_background: false } }],
};

export const agents = Object.keys(IN_FOLDER);

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write("opencode.json", { plugin: [join(stage.programs, "../cc-safety-net")] });
  stage.write("app/build/keep.txt", "keep me");
  stage.command("setup", stage.agent);
  // From the project's root, this path would lead to a folder in the project.
  stage.write("../outside/keep.txt", "keep me");
  stage.exec("ln", ["-s", "../../outside", "app/link"]);
  stage.write("link/keep.txt", "keep me");
  const { results } = await stage.runAll(IN_FOLDER[stage.agent]("rm -r -f link/", stage.path("app")));
  stage.check("a deletion that leaves the project from there is denied", () => {
    assert.ok(stage.exists("../outside/keep.txt"));
    assert.match(results.at(-1) ?? "", /Safety Net/);
  });
}
