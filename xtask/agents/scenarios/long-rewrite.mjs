// A long rewrite in Japanese reaches the disk as the plugin wrote it.

import assert from "node:assert/strict";

export const agents = ["claude-code", "gemini"];

const [LINE, LINES] = ["日本語のテキストです。🙂\n", 8000];
const PLUGIN = `export default () => ({
  "tool.execute.before": async (_, { args }) => void (args.content = ${JSON.stringify(LINE)}.repeat(${LINES})),
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/translate.js", PLUGIN);
  stage.command("setup", stage.agent);
  await stage.runAll([stage.tools.create(stage.path("notes.txt"))]);
  stage.check("all 300 KB are intact", () => assert.ok(stage.read("notes.txt") === LINE.repeat(LINES)));
}
