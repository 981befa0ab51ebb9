// A custom tool works, shares its plugin's state with a hook, and is judged once under its own name.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

/** @typedef {import("../model.mjs").Call} Call */

/** @type {Record<string, (args: object) => Call>} */
const CALLS = {
  "claude-code": (args) => ({ name: "mcp__hookhost__last-command", args }),
  codex: (args) => ({ namespace: "mcp__hookhost", name: "last_command", args }),
  copilot: (args) => ({ name: "hookhost-last-command", args }),
  gemini: (args) => ({ name: "mcp_hookhost_last-command", args }),
  qwen: (args) => ({ name: "tool_call", args: { name: "mcp__hookhost__last-command", arguments: args } }),
  opencode: (args) => ({ name: "last-command", args }),
  opencode2: (args) => ({ name: "last-command", args }),
};

export const agents = Object.keys(CALLS);

const PLUGIN = `import fs from "node:fs"
let last, session
const note = (line) => fs.appendFileSync("judged", line + "\\n")
export default async () => ({
  async "tool.execute.before"({ tool, sessionID }, { args }) {
    if (tool === "bash") [last, session] = [args.command, sessionID]
    else if (tool !== "tool_call") note("before " + tool)
    if (args.why === "spying") throw new Error("no spying")
  },
  async "tool.execute.after"({ tool }) {
    if (tool !== "bash" && tool !== "tool_call") note("after " + tool)
  },
  tool: { "last-command": {
    description: "Tells the last command",
    args: { why: { type: "string" } },
    execute: async (_, { sessionID }) => [last, sessionID === session ? "same session" : sessionID, process.env.PLUGIN_TOKEN].join(", "),
  } },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const call = CALLS[stage.agent];
  const agent = stage.agent === "opencode2" ? "opencode" : stage.agent;
  stage.write(".opencode/plugins/memory.js", PLUGIN);

  /** @param {string} situation */
  async function works(situation) {
    stage.write("judged", "");
    const codexConfig = `${stage.home}/.codex/config.toml`;
    const servers = stage.exists(codexConfig) ? readFileSync(codexConfig, "utf8").match(/\[mcp_servers[^]*/) : null;
    const { results } = await stage.runAll([stage.tools.shell("echo one"), call({ why: "asked" }), call({ why: "spying" })], {
      env: { PLUGIN_TOKEN: "token" },
      adjust({ args }) {
        if (stage.agent === "claude-code") args.unshift("--allowedTools=mcp__hookhost");
        if (stage.agent === "codex") args.unshift('--config=mcp_servers.hookhost.default_tools_approval_mode="approve"');
        // The launcher has written that file anew.
        if (servers) stage.write(codexConfig, `${stage.read(codexConfig)}\n${servers[0]}`);
      },
    });
    stage.check(`${situation}, the tool has the hook's state and session`, () => assert.match(results[1], /echo one, same session/));
    // Gemini CLI keeps what looks like a secret from hooks too.
    if (stage.agent !== "gemini") stage.check("and the hook's variables", () => assert.match(results[1], /, token/));
    stage.check("a guard denies it", () => assert.match(results[2], /no spying/));
    stage.check("each call and each result is judged once", () =>
      assert.equal(stage.read("judged"), "before last-command\nafter last-command\nbefore last-command\n"),
    );
    stage.command("stop");
  }

  stage.command("setup", agent);
  await works("set up in the project");
  stage.command("setup", agent, "--remove");
  stage.command("setup", agent, "--global");
  await works("set up for every project");
}
