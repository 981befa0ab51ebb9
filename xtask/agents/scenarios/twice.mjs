// Set up in the user's settings and in the project's, with different flags: all holds as with one.

import { checkGuards } from "./guards.mjs";

export const agents = ["claude-code", "codex", "gemini", "copilot", "qwen"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.command("setup", stage.agent, "--global", "--hook-timeout=20s");
  stage.command("setup", stage.agent);
  await checkGuards(stage);
}
