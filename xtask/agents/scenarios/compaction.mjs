// After a summary, the model is given the plugins' text again.

import assert from "node:assert/strict";

export const agents = ["claude-code"];

const PLUGIN = `export default async ({ client }) => ({
  async "experimental.chat.system.transform"(_, { system }) { system.push("THE_RULE") },
  async "experimental.session.compacting"(_, { context }) { context.push("KEEP_THIS") },
  async event({ event }) {
    const body = { noReply: true, parts: [{ type: "text", text: "THE_NOTE" }] }
    if (event.type === "session.compacted") await client.session.prompt({ path: { id: event.properties.sessionID }, body })
  },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/notes.js", PLUGIN);
  stage.command("setup", stage.agent);
  await stage.runAll([stage.tools.shell("true")]);
  await stage.run([], { prompt: "/compact", adjust: ({ args }) => args.unshift("--continue") });
  // Without the plugin, the next request can only have what the compaction left.
  stage.exec("rm", [".opencode/plugins/notes.js"]);
  stage.command("stop");
  const { requests } = await stage.run([], { adjust: ({ args }) => args.unshift("--continue") });
  for (const text of ["THE_RULE", "KEEP_THIS", "THE_NOTE"]) {
    stage.check(`${text} follows the summary`, () => assert.ok(JSON.stringify(requests[0]).includes(text)));
  }
}
