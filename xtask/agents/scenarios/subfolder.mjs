// `setup` in a subfolder, where some agents ignore the root's settings.

import { checkGuarded, GUARD } from "../probe.mjs";

export const agents = ["claude-code", "codex", "gemini", "copilot", "qwen"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/guard.js", GUARD);
  stage.write("packages/app/index.js", "");
  stage.exec(stage.hookhost, ["setup", stage.agent], "packages/app");
  await checkGuarded(stage, "in the folder that was set up", { cwd: "packages/app" });
}
