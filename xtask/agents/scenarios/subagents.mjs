// A subagent is a child session, and the model in it gets the plugins' text too.

import assert from "node:assert/strict";

const TASK = { description: "Look around", prompt: "THE_TASK" };

/** @type {Record<string, import("../model.mjs").Call>} */
const CALLS = {
  "claude-code": { name: "Agent", args: { ...TASK, subagent_type: "Explore", run_in_background: false } },
  copilot: { name: "task", args: { ...TASK, agent_type: "explore", name: "look" } },
  qwen: { name: "agent", args: { ...TASK, subagent_type: "Explore", run_in_background: false } },
};

export const agents = Object.keys(CALLS);

const PLUGIN = `import { appendFileSync } from "node:fs"
export default async ({ client }) => ({
  async "experimental.chat.system.transform"(_, { system }) { system.push("THE_RULE") },
  async event({ event }) {
    if (event.type !== "session.idle") return
    const path = { id: event.properties.sessionID }
    const [{ data: info }, { data: messages }] = [await client.session.get({ path }), await client.session.messages({ path })]
    const prompts = messages.filter((it) => it.info.role === "user").map((it) => it.parts[0].text)
    appendFileSync("idle", JSON.stringify({ ...info, prompts }) + "\\n")
  },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/watch.js", PLUGIN);
  stage.command("setup", stage.agent);
  const { requests } = await stage.run([CALLS[stage.agent]]);
  const idle = stage.read("idle").trim().split("\n").map((line) => JSON.parse(line));
  stage.check("the child goes idle with its task, and then its parent", () => {
    assert.deepEqual(idle.map((it) => it.parentID), [idle[1].id, undefined]);
    assert.deepEqual(idle[0].prompts, [TASK.prompt]);
    assert.match(idle[0].title, /^Look around \(@explore subagent\)$/i);
  });
  // Qwen Code takes it only with the subagent's first result.
  if (stage.agent === "qwen") return;
  stage.check("the subagent's model has the text", () => assert.match(JSON.stringify(requests[1]), /THE_RULE/));
}
