// What the plugins' `config` hooks add: commands, agents and MCP servers.

import { isSame } from "./names.js";
import { promptOf } from "./prompts.js";

const APPLIED = ["command", "agent", "mcp"];

export class Additions {
  /** @type {Record<string, [string, any][]>} */
  #added = { command: [], agent: [], mcp: [] };
  #link;

  /** @param {import("./setup.js").Link} link */
  constructor(link) {
    this.#link = link;
  }

  /** Runs the `config` hooks. */
  async sync() {
    const { ctx, plugins, limitation } = this.#link;
    const { config } = await plugins.request("config");
    const { output } = await plugins.request("dispatch", { hook: "config", input: config });
    /** @type {(before: any, after: any) => [string, any][]} */
    const changes = (before, after) => Object.entries(after ?? {}).filter(([key, value]) => !isSame(value, before?.[key]));
    for (const key of APPLIED) {
      const added = changes(config[key], output[key]).filter(([, value]) => value);
      if (isSame(added, this.#added[key])) continue;
      this.#added[key] = added;
      await ctx[key].reload();
    }
    const lost = changes(config, output).filter(([key]) => !APPLIED.includes(key));
    if (lost.length > 0) limitation(`Plugins change these settings, which OpenCode 2 cannot take: ${lost.map(([key]) => key)}`);
  }

  /** @param {any} editor */
  addCommands(editor) {
    for (const [name, command] of this.#added.command) {
      const execute = (/** @type {any} */ invocation) => this.#runCommand(name, command, invocation);
      editor.add({ name, description: command.description, execute });
    }
  }

  /** @type {(name: string, command: any, invocation: any) => Promise<void>} */
  async #runCommand(name, { template = "", agent }, { sessionID, prompt, delivery }) {
    const { ctx, plugins } = this.#link;
    const input = { command: name, sessionID, arguments: prompt.text };
    const parts = [{ type: "text", text: expand(template, prompt.text) }];
    const output = await plugins.pass("command.execute.before", input, { parts });
    const given = output.arguments ?? prompt.text;
    const text = isSame(output.parts, parts) ? expand(template, given) : promptOf(output.parts).text;
    if (agent) await ctx.session.switchAgent({ sessionID, agent });
    const { id: messageID } = await ctx.session.prompt({ ...prompt, sessionID, text, delivery });
    void plugins.emit({ type: "command.executed", properties: { name, sessionID, arguments: given, messageID } });
  }

  /** @param {any} editor */
  addAgents(editor) {
    for (const [id, { disable, prompt: system, description, mode, hidden, steps, model, ...rest }] of this.#added.agent) {
      const [providerID, ...path] = String(model).split("/");
      const fields = { system, description, mode, hidden, steps, model: model && { providerID, id: path.join("/") } };
      const set = Object.entries(fields).filter(([, value]) => value != null);
      editor.update(id, (/** @type {any} */ agent) => {
        Object.assign(agent, Object.fromEntries(set));
        agent.permissions.push(...permissionRules(rest));
      });
      if (disable) editor.remove(id);
    }
  }

  /** @param {any} editor */
  addServers(editor) {
    for (const [name, { type, command, environment = {}, url, headers = {}, enabled }] of this.#added.mcp) {
      const place = type === "local" ? { command, environment } : { url, headers };
      if (type) editor.set(name, { type, ...place, disabled: enabled === false });
    }
  }
}

/** @type {(template: string, given: string) => string} */
function expand(template, given) {
  const words = given.match(/"[^"]*"|'[^']*'|\S+/g)?.map((word) => word.replace(/^(["'])(.*)\1$/s, "$2")) ?? [];
  const placeholder = /\$(?:ARGUMENTS|(\d+))/g;
  if (!template.match(placeholder)) return `${template}\n\n${given}`.trim();
  return template.replace(placeholder, (_, number) => (number ? (words[number - 1] ?? "") : given));
}

/**
 * An agent's `tools` and `permission` as rules, so that one meant to be read-only stays so.
 * @param {{ tools?: Record<string, boolean>, permission?: any }} agent
 */
function permissionRules({ tools = {}, permission = {} }) {
  /** @type {Record<string, string>} */
  const actions = { bash: "shell", task: "subagent", write: "edit", patch: "edit", apply_patch: "edit" };
  const switched = Object.entries(tools).map(([tool, isOn]) => [tool, isOn ? "allow" : "deny"]);
  const spread = (/** @type {any} */ value) => Object.entries(typeof value === "string" ? { "*": value } : value);
  return [...switched, ...spread(permission)].flatMap(([name, rule]) =>
    spread(rule).map(([resource, effect]) => ({ action: actions[name] ?? name, resource, effect })),
  );
}
