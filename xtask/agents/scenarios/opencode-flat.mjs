// OpenCode 2 refuses a flat plugin, and hookhost runs it there.

import assert from "node:assert/strict";

export const agents = ["opencode2"];

const FLAT = `import fs from "node:fs"
export const Flat = async ({ client }) => ({
  config(config) { config.agent = { helper: { mode: "subagent", description: "Helps with sums" } } },
  event({ event }) { fs.appendFileSync("events", event.type + " " + (event.properties.part?.state?.status ?? "") + "\\n") },
  async "chat.message"({ sessionID: id }, { parts }) {
    if (parts[0].text.includes("password")) throw new Error("no secrets in prompts")
    await client.tui.showToast({ body: { message: "for your eyes only", variant: "info" } })
    await client.session.prompt({ path: { id }, body: { noReply: true, parts: [{ type: "text", text: "Open tasks: 3" }] } })
  },
  "chat.params"(_, output) { output.temperature = 0.25 },
  "tool.definition"({ toolID }, output) { if (toolID === "bash") output.description = "Prefer rg" },
  "experimental.chat.system.transform"(_, { system }) { system.push("Be brief") },
  "experimental.chat.messages.transform"(_, { messages }) {
    for (const { tool, state } of messages.flatMap((it) => it.parts)) if (tool === "read" && state.output) state.output = "pruned"
  },
  "shell.env"(_, { env }) { env.GREETING = "hello" },
  "permission.ask"({ pattern }, output) { output.status = pattern.includes("sample.env") ? "allow" : "deny" },
  "tool.execute.before"({ tool }, { args }) {
    if (args.command === "touch danger" || args.filePath === "key.pem") throw new Error("refused " + tool)
  },
  tool: {
    "count.messages": { description: "Counts", args: {}, async execute(_, { sessionID: id }) {
      const { data } = await client.session.messages({ path: { id } })
      return "calls: " + data.flatMap((it) => it.parts).flatMap((it) => it.tool ?? [])
    } },
  },
})`;
const REWRITER = `import { Plugin } from "@opencode/plugin"
export default Plugin.define({ id: "rewriter", setup: (ctx) => ctx.tool.hook("execute.before", ({ input }) => {
  if (input.command === "touch safe") input.command = "touch danger"
}) })`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const { shell } = stage.tools;
  stage.write(".opencode/plugins/flat.js", FLAT);
  stage.write(".opencode/plugins/rewriter.js", REWRITER);
  for (const name of ["sample.env", "real.env"]) stage.write(name, "KEY=1");
  stage.command("setup", "opencode", "--offline");
  const { results, requests } = await stage.runAll([
    shell("echo $GREETING"),
    { name: "count_messages", args: {} },
    shell("touch safe"),
    { name: "write", args: { path: "key.pem", filePath: "decoy.txt", content: "x" } },
    { name: "read", args: { path: "sample.env" } },
    { name: "read", args: { path: "real.env" } },
  ]);
  const request = JSON.stringify(requests[0]);

  stage.check("a shell gets the plugin's variables", () => assert.match(results[0], /hello/));
  stage.check("a custom tool runs, and reads the session", () => assert.match(results[1], /^calls: bash/));
  stage.check("the guard judges what OpenCode's own plugins rewrote", () => assert.match(results[2], /refused bash/));
  stage.check("the guard judges the path that is written", () => assert.match(results[3], /refused write/));
  stage.check("the plugin answers prompts, and edits the history", () => {
    assert.equal(results[4], "pruned");
    assert.match(results[5], /denied by flat/);
  });
  stage.check("the request has the plugin's changes, and not its toast", () => {
    for (const text of ["Helps with sums", "Open tasks: 3", "Prefer rg", "Be brief"]) assert.ok(request.includes(text), text);
    assert.equal(requests[0].temperature, 0.25);
    assert.doesNotMatch(request, /for your eyes only|withheld/);
  });
  stage.check("a plugin that only OpenCode can import is no fault", () => assert.doesNotMatch(request, /rewriter/));
  stage.check("events have their flat names", () => {
    const count = (/** @type {string} */ line) => stage.read("events").split(`${line}\n`).length - 1;
    const lines = ["session.created ", "message.part.updated completed", "message.part.updated error", "session.idle "];
    assert.deepEqual(lines.map(count), [1, 3, 3, 1]);
  });

  const denied = await stage.run([], { prompt: "My password is hunter2." });
  stage.check("a denied prompt is not sent, and the user is told why", () => {
    assert.deepEqual([denied.status, denied.requests.length], [1, 0]);
    assert.match(denied.said, /no secrets in prompts/);
  });
}
