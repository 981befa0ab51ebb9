// Copilot CLI runs the hooks of a committed `.claude/settings.json`, alone and beside its own.

import { rmSync } from "node:fs";
import { checkGuards } from "./guards.mjs";

export const agents = ["copilot"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  for (const agent of ["claude-code", "copilot"]) {
    stage.command("setup", agent);
    await checkGuards(stage);
    for (const made of ["harmless", "final", "notes.txt", "metrics.json", "prompts.txt"]) rmSync(stage.path(made));
  }
}
