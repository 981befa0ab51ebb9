// Plugins hear the agent's todos change, and can read them through `client`.

import assert from "node:assert/strict";

/** @type {Record<string, import("../model.mjs").Call[]>} */
const CALLS = {
  "claude-code": [
    { name: "TaskCreate", args: { subject: "Ship it", description: "All of it" } },
    { name: "TaskUpdate", args: { taskId: "1", status: "completed" } },
  ],
  codex: ["pending", "completed"].map((status) => ({ name: "update_plan", args: { plan: [{ step: "Ship it", status }] } })),
};

export const agents = Object.keys(CALLS);

const PLUGIN = `import { appendFileSync } from "node:fs"
export default async ({ client, directory }) => ({
  async event({ event: { type, properties } }) {
    const record = (todos) => appendFileSync(directory + "/heard", todos.map((it) => it.content + ": " + it.status) + "\\n")
    if (type === "todo.updated") record(properties.todos)
    if (type === "session.idle") record((await client.session.todo({ path: { id: properties.sessionID } })).data)
  },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/todos.js", PLUGIN);
  stage.command("setup", stage.agent);
  await stage.runAll(CALLS[stage.agent], {
    env: { CLAUDE_CODE_ENABLE_TASKS: "1", CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" },
    adjust: ({ args }) => void (stage.agent === "codex" && args.splice(1, 0, "--config=tools.update_plan.enabled=true")),
  });
  stage.check("each change is heard, and the list can be read at the end", () =>
    assert.equal(stage.read("heard"), "Ship it: pending\nShip it: completed\nShip it: completed\n"),
  );
}
