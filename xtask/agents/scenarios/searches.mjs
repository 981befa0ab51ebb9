// A search does not show a file that `permission.read` denies, and other searches run.

import assert from "node:assert/strict";

/** @type {Record<string, (pattern: string) => import("../model.mjs").Call>} */
const SEARCHES = {
  "claude-code": (pattern) => ({ name: "Grep", args: { pattern, output_mode: "content" } }),
  copilot: (pattern) => ({ name: "grep", args: { pattern, output_mode: "content" } }),
  gemini: (pattern) => ({ name: "grep_search", args: { pattern } }),
  qwen: (pattern) => ({ name: "grep_search", args: { pattern } }),
};

export const agents = Object.keys(SEARCHES);

const GUARD = `export default () => ({ permission: { read: (path) => (path.endsWith(".env") ? "deny" : undefined) } })`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/guard.js", GUARD);
  stage.write("app/prod.env", "TOKEN=hunter2\n");
  stage.write("app/notes.txt", "a needle in a haystack\n");
  stage.command("setup", stage.agent);
  const { results } = await stage.runAll(["TOKEN", "needle"].map(SEARCHES[stage.agent]), {
    adjust: ({ args }) => stage.agent === "claude-code" && args.unshift("--tools=Grep"),
  });
  stage.check("a search that would show the file is denied", () => {
    assert.match(results[0], /denied by guard/);
    assert.doesNotMatch(results[0], /hunter2/);
  });
  stage.check("another search of that folder runs", () => assert.match(results[1], /haystack/));
}
