// The context that `setup` receives.

import { restoreBuiltIns } from "ext:hookhost/host/built-ins.js";
import { ops } from "ext:hookhost/ops.js";
import { addAgentCalls } from "ext:hookhost/setup/agent.js";
import { createEvents } from "ext:hookhost/setup/events.js";
import { permissionHooks } from "ext:hookhost/setup/permission.js";
import { sessionHooks } from "ext:hookhost/setup/session-hooks.js";
import { createStorage } from "ext:hookhost/setup/storage.js";
import { shellHooks, toolHooks } from "ext:hookhost/setup/tool-hooks.js";
import { Toolbox } from "ext:hookhost/setup/toolbox.js";

/** @typedef {import("ext:hookhost/setup/index.js").Runtime} Runtime */

/**
 * For each hook of a domain, what turns a plugin's callback into listeners on the bus.
 *
 * @typedef {(event: any) => unknown} Callback
 * @typedef {import("ext:hookhost/setup/registrations.js").Listener} Listener
 * @typedef {Record<string, (callback: Callback, runtime: Runtime) => Listener[]>} Hooks
 */

/** The catalogues that only an agent has. Their transforms are accepted and never run. */
const CATALOGUES = [
  "agent",
  "command",
  "integration",
  "mcp",
  "model",
  "provider",
  "reference",
  "skill",
  "vcs",
  "websearch",
  "worktree",
];

/**
 * @param {Runtime} runtime
 * @param {unknown} options
 */
export function createContext(runtime, options) {
  const { directory, registrations } = runtime;
  const { worktree, vcs } = ops.op_context_facts();
  const root = vcs ? worktree : directory;
  const toolbox = new Toolbox(runtime);

  /** @param {string} domain */
  const catalogue = (domain) => ({
    transform: async () => registrations.add(`${domain}.transform`, undefined),
    reload: async () => {},
  });

  const context = {
    app: { name: "hookhost", version: ops.op_setup_facts().version, channel: "latest" },
    location: {
      directory,
      project: {
        // Finding the id may start git.
        get id() {
          return ops.op_context_project_id();
        },
        directory: root,
        canonical: root,
      },
    },
    options,
    ...Object.fromEntries(CATALOGUES.map((domain) => [domain, catalogue(domain)])),
    aisdk: { hook: hookOf(runtime, "aisdk", {}) },
    event: createEvents(runtime),
    experimental: { artifact: catalogue("experimental.artifact") },
    permission: {
      hook: hookOf(runtime, "permission", permissionHooks),
      assert: (/** @type {any} */ request) => toolbox.assertPermission(request),
    },
    rpc: createRpc(runtime),
    session: { hook: hookOf(runtime, "session", sessionHooks) },
    shell: { hook: hookOf(runtime, "shell", shellHooks) },
    storage: createStorage(runtime),
    tool: {
      hook: hookOf(runtime, "tool", toolHooks),
      transform: (/** @type {Callback} */ callback) => toolbox.transform(callback),
      reload: () => toolbox.rebuild(),
      list: async () => toolbox.list(),
    },
  };
  addAgentCalls(context, runtime);
  return context;
}

/**
 * @param {Runtime} runtime
 * @param {string} domain
 * @param {Hooks} hooks
 */
function hookOf(runtime, domain, hooks) {
  /**
   * @param {string} name
   * @param {Callback} callback
   * @param {{ providerID?: string }} [options]
   */
  return async (name, callback, options) => {
    restoreBuiltIns(runtime.plugin);
    if (typeof callback !== "function") throw new TypeError(`${domain}.hook("${name}") needs a function`);
    const provider = options?.providerID;
    /** @type {Callback} */
    const scoped = (event) => (event.model && event.model.providerID !== provider ? undefined : callback(event));
    const listen = Object.hasOwn(hooks, name) ? hooks[name] : undefined;
    return runtime.registrations.add(
      `${domain}.${name}`,
      listen?.(provider === undefined ? callback : scoped, runtime),
    );
  };
}

/**
 * Calls between a plugin and OpenCode's own interfaces, none of which is here.
 * @param {Runtime} runtime
 */
function createRpc({ registrations }) {
  /** @param {any} definition */
  const client = (definition) => {
    const refuse = () => Promise.reject(new Error("this host does not serve `rpc`"));
    const methods = Object.keys(definition.methods ?? {}).map((name) => [name, refuse]);
    return { ...Object.fromEntries(methods), events: { async *subscribe() {}, on: () => () => {} } };
  };
  const register = async () => ({ ...registrations.add("rpc.register", undefined), events: { emit: async () => {} } });
  return Object.assign(client, { register });
}
