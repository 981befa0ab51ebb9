// A notice reaches the user, and the answer that it comes with still counts.

import assert from "node:assert/strict";
import { PRINT_SECRET } from "./guards.mjs";

/**
 * The flags with which each agent prints what its screen would show. `codex exec` has none.
 * @type {Record<string, string[]>}
 */
const VERBOSE = {
  "claude-code": ["--verbose", "--output-format=stream-json"],
  gemini: [],
  copilot: [],
  qwen: [],
};

export const agents = Object.keys(VERBOSE);

const BROKEN = `export default () => ({ tools: { onResult() { throw new Error("out of ink") } } })`;
const REDACTOR = `export default () => ({ tools: { onResult: (_, text) => text.replace("hunter2", "[redacted]") } })`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/broken.js", BROKEN);
  stage.write(".opencode/plugins/redactor.js", REDACTOR);
  stage.command("setup", stage.agent);
  const { said, results } = await stage.runAll([stage.tools.shell(PRINT_SECRET)], {
    adjust: ({ args }) => args.push(...VERBOSE[stage.agent]),
  });
  stage.check("the user is told of the failed plugin", () => assert.match(said, /hookhost: .*out of ink/));
  stage.check("the other plugin's change holds", () => assert.match(results[0], /\[redacted\]/));
}
