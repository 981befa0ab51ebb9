// What `setup` of the first release wrote still guards, and `setup` brings it up to date.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { checkGuarded, extendPath, GUARD } from "../probe.mjs";

/** @type {Record<string, string>} */
const FILES = {
  opencode: ".opencode/plugins/.hookhost.js",
  "claude-code": ".claude/settings.json",
  codex: ".codex/hooks.json",
  gemini: ".gemini/settings.json",
};

export const agents = Object.keys(FILES);

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const old = readFileSync(new URL(`../first-release/${stage.agent}.txt`, import.meta.url), "utf8");
  stage.write(FILES[stage.agent], old);
  stage.write(".opencode/plugins/guard.js", GUARD);
  extendPath(stage, dirname(stage.hookhost));
  stage.command("trust");
  await checkGuarded(stage, "with the old settings");

  stage.command("setup", stage.agent);
  stage.check("setup changes them", () => assert.notEqual(stage.read(FILES[stage.agent]), old));
  await checkGuarded(stage, "with the new ones");
}
