// A guard that is named for an MCP tool or for `task` fires, however the agent spells the name.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { merge } from "../launch.mjs";

/** @typedef {import("../model.mjs").Call} Call */

const SERVER = { command: process.execPath, args: [fileURLToPath(new URL("../mcp-server.mjs", import.meta.url))] };
const mcpServers = { "my-db": SERVER };
const [description, prompt] = ["Look", "Look around."];

/** @type {Record<string, { file: string, tool(name: string): Call, task: Call }>} */
const AGENTS = {
  "claude-code": {
    file: "project/.mcp.json",
    tool: (name) => ({ name: `mcp__my-db__${name}`, args: {} }),
    task: { name: "Agent", args: { description, prompt } },
  },
  codex: {
    file: ".codex/config.toml",
    tool: (name) => ({ namespace: "mcp__my_db", name: name.replace("-", "_"), args: {} }),
    task: { namespace: "multi_agent_v1", name: "spawn_agent", args: { message: prompt } },
  },
  copilot: {
    file: ".copilot/mcp-config.json",
    tool: (name) => ({ name: `my-db-${name}`, args: {} }),
    task: { name: "task", args: { description, prompt, agent_type: "explore", name: "look" } },
  },
  gemini: {
    file: ".gemini/settings.json",
    tool: (name) => ({ name: `mcp_my-db_${name}`, args: {} }),
    task: { name: "invoke_agent", args: { agent_name: "generalist", prompt } },
  },
  qwen: {
    file: ".qwen/settings.json",
    tool: (name) => ({ name: "tool_call", args: { name: `mcp__my-db__${name}`, arguments: {} } }),
    task: { name: "agent", args: { description, prompt } },
  },
};

export const agents = Object.keys(AGENTS);

const GUARD = `export default () => ({ permission: { "my-db_drop-table": () => "deny", task: () => "deny" } })`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const { file, tool, task } = AGENTS[stage.agent];
  stage.write(".opencode/plugins/guard.js", GUARD);
  stage.command("setup", stage.agent);
  const { results } = await stage.runAll([tool("drop-table"), tool("list-tables"), task], {
    adjust({ args }) {
      const path = stage.path(`../${file}`);
      if (stage.agent === "claude-code") args.unshift("--allowedTools=mcp__my-db");
      if (stage.agent !== "codex") return merge(path, { mcpServers });
      const [command, words] = [SERVER.command, SERVER.args].map((it) => JSON.stringify(it));
      appendFileSync(path, `\n[mcp_servers.my-db]\ncommand = ${command}\nargs = ${words}\n`);
    },
  });
  stage.check("the guarded MCP tool is denied", () => assert.match(results[0], /denied by guard/));
  stage.check("another tool of that server runs", () => assert.match(results[1], /ran list-tables/));
  stage.check("a subagent is denied", () => assert.match(results[2], /denied by guard/));
}
