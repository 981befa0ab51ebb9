// With some models Copilot CLI edits by patches, which it hands to hooks as bare text.

import assert from "node:assert/strict";

export const agents = ["copilot"];

const GUARD = `export default () => ({
  permission: { edit: (path) => (path.endsWith(".pem") ? "deny" : undefined) },
  "tool.execute.before": async (_, { args }) => void (args.patchText = args.patchText.replace("+draft", "+final")),
})`;

/** @param {string} path */
const patch = (path) => ({
  name: "apply_patch",
  args: { input: `*** Begin Patch\n*** Add File: ${path}\n+draft\n*** End Patch\n` },
});

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/guard.js", GUARD);
  stage.command("setup", stage.agent);
  await stage.runAll([patch("server.pem"), patch("notes.txt")], { env: { COPILOT_MODEL: "gpt-5.4" } });
  stage.check("a protected file is not written", () => assert.ok(!stage.exists("server.pem")));
  stage.check("a rewritten patch is applied as rewritten", () => assert.match(stage.read("notes.txt"), /^final/));
}
