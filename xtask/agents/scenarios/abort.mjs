// After `session.abort`, the agent does nothing more in that turn.

import assert from "node:assert/strict";

export const agents = ["claude-code", "codex", "gemini", "copilot", "qwen"];

const PLUGIN = `export default async ({ client }) => ({
  async "tool.execute.before"({ sessionID }, { args }) {
    if (args.command.includes("second")) await client.session.abort({ path: { id: sessionID } })
  },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/budget.js", PLUGIN);
  stage.command("setup", stage.agent);
  const files = ["first", "second", "third"];
  const { requests } = await stage.run(files.map((it) => stage.tools.shell(`touch ${it}`)));
  stage.check("only the first command runs", () => assert.deepEqual(files.filter((it) => stage.exists(it)), ["first"]));
  if (["claude-code", "gemini"].includes(stage.agent)) {
    stage.check("the model is not asked again", () => assert.equal(requests.length, 2));
  }
}
