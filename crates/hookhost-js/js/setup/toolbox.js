// `tool.transform` and `tool.list`. A plugin's transforms edit the custom tools of the plugins
// before it, whatever their dialect. What they add or change becomes that plugin's own tool, which
// beats the earlier one of that name.

import { core } from "ext:core/mod.js";
import { describe } from "ext:hookhost/host/errors.js";
import { onPluginsChange } from "ext:hookhost/host/owner.js";
import { plugins } from "ext:hookhost/plugin.js";
import { toolName } from "ext:hookhost/setup/names.js";

/** @type {() => typeof import("ext:hookhost/setup/tool-adapter.js")} */
const adapter = core.createLazyLoader("ext:hookhost/setup/tool-adapter.js");

/** @typedef {import("ext:hookhost/plugin.js").Plugin} Plugin */
/** @typedef {import("ext:hookhost/setup/registrations.js").Listener} Listener */

/**
 * A tool as OpenCode 2 describes it.
 * @typedef {{ name: string, description: string, input: any, output?: any, options?: any, execute: Function }} Info
 */

/** @type {WeakMap<Plugin, Toolbox>} */
const toolboxes = new WeakMap();

/** The running version of each plugin, in load order. */
function runningPlugins() {
  const loaded = [...plugins.values()].filter((plugin) => plugin.loaded);
  return [...new Map(loaded.map((plugin) => [plugin.id, plugin])).values()].sort((a, b) => a.rank - b.rank);
}

/**
 * The tools that these plugins leave, by the name that the model calls them.
 * @param {Plugin[]} owners
 */
function toolsOf(owners) {
  /** @type {Map<string, Info>} */
  const tools = new Map();
  for (const owner of owners) {
    const toolbox = toolboxes.get(owner);
    for (const id of toolbox?.removed ?? []) tools.delete(id);
    for (const [id, info] of toolbox?.offered ?? (owner.tools.size > 0 ? adapter().flatTools(owner) : []))
      tools.set(id, info);
  }
  return tools;
}

/**
 * The permission that a custom tool asks for in place of its name.
 *
 * @param {string} id
 * @returns {string | undefined}
 */
export function permissionOf(id) {
  return runningPlugins()
    .map((owner) => toolboxes.get(owner)?.offered.get(id))
    .findLast(Boolean)?.options?.permission;
}

/** The custom tools as a request lists them. */
export function describeTools() {
  /** @type {Record<string, { description: string, input: unknown }>} */
  const described = {};
  for (const owner of runningPlugins()) {
    for (const id of toolboxes.get(owner)?.removed ?? []) delete described[id];
    for (const [id, { definition, parameters }] of /** @type {Map<string, any>} */ (owner.tools)) {
      described[id] = { description: definition.description, input: parameters };
    }
  }
  return described;
}

/** @param {Info} info */
const idOf = ({ name, options }) =>
  [options?.namespace, name]
    .filter(Boolean)
    .join("_")
    .replace(/[^\w-]/g, "_");

/** @param {Map<string, Info>} tools */
const listed = (tools) => Array.from(tools, ([id, info]) => ({ ...info, id }));

onPluginsChange(() => runningPlugins().forEach((owner) => toolboxes.get(owner)?.refresh()));

export class Toolbox {
  /** @type {Map<string, Info>} */
  offered = new Map();
  /** @type {Set<string>} */
  removed = new Set();
  /**
   * The edits of tools that no plugin has, which are taken to be the agent's.
   * @type {[id: string, edit: (info: Info) => void][]}
   */
  #agentEdits = [];
  /** @type {Set<{ callback: (editor: any) => unknown }>} */
  #transforms = new Set();
  /**
   * The flat contexts of this plugin's running tools.
   * @type {Set<any>}
   */
  #running = new Set();
  /** @type {import("ext:hookhost/setup/registrations.js").Registration | undefined} */
  #registration;
  /** @type {Promise<void>} */
  #building = Promise.resolve();
  /**
   * The tools that the last build started from.
   * @type {Info[]}
   */
  #basis = [];
  #closed = false;
  #runtime;

  /** @param {import("ext:hookhost/setup/index.js").Runtime} runtime */
  constructor(runtime) {
    this.#runtime = runtime;
    toolboxes.set(runtime.plugin, this);
    runtime.closers.push(() => (this.#closed = true));
  }

  /** @param {(editor: any) => unknown} callback */
  async transform(callback) {
    if (typeof callback !== "function") throw new TypeError("tool.transform needs a function");
    const transform = { callback };
    this.#transforms.add(transform);
    await this.rebuild();
    return { dispose: async () => void (this.#transforms.delete(transform) && (await this.rebuild())) };
  }

  async list() {
    await this.#building;
    const { plugin } = this.#runtime;
    const owners = [...runningPlugins().filter((owner) => owner.id !== plugin.id), plugin];
    return listed(toolsOf(owners.sort((a, b) => a.rank - b.rank)));
  }

  /** Runs the transforms again, and then those of later plugins. */
  async rebuild() {
    const { plugin, registrations } = this.#runtime;
    this.#building = this.#building.then(() => this.#build());
    await registrations.finishing(this.#building);
    if (!plugin.loaded) return;
    for (const owner of runningPlugins()) if (owner.rank > plugin.rank) toolboxes.get(owner)?.refresh();
  }

  #earlier() {
    return toolsOf(runningPlugins().filter((owner) => owner.rank < this.#runtime.plugin.rank));
  }

  /** Runs the transforms again if the tools before them have changed. */
  refresh() {
    if (this.#transforms.size === 0) return;
    const basis = [...this.#earlier().values()];
    if (basis.length !== this.#basis.length || basis.some((info, at) => info !== this.#basis[at])) void this.rebuild();
  }

  async #build() {
    if (this.#closed) return;
    const { plugin, registrations } = this.#runtime;
    const earlier = this.#earlier();
    this.#basis = [...earlier.values()];
    const { tools, removed, agentEdits } = this.#edit(earlier);

    const offered = new Map([...tools].filter(([id, info]) => earlier.get(id) !== info));
    const adapted = new Map();
    for (const [id, info] of offered) {
      try {
        adapted.set(id, await adapter().toFlatTool(info, this.#runtime, this.#running));
      } catch (error) {
        offered.delete(id);
        registrations.warn(`the tool \`${id}\` was left out: ${describe(error).message}`);
      }
    }
    [this.offered, this.removed, this.#agentEdits, plugin.tools] = [offered, removed, agentEdits, adapted];

    /** @type {Listener[]} */
    const listeners = [];
    if (removed.size > 0 && plugin.mayChange) listeners.push(["tool.execute.before", this.#refuseRemoved]);
    if (agentEdits.length > 0) listeners.push(["tool.definition", this.#editAgentTool]);
    const previous = this.#registration;
    this.#registration = this.#transforms.size > 0 ? registrations.add("tool.transform", listeners) : undefined;
    await previous?.dispose();
    const specs = Array.from(adapted, ([name, { definition, parameters }]) => ({
      name,
      description: definition.description,
      parameters,
    }));
    registrations.setTools(specs, [...removed]);
  }

  /** @param {Map<string, Info>} earlier */
  #edit(earlier) {
    const tools = new Map(earlier);
    /** @type {Set<string>} */
    const removed = new Set();
    /** @type {[string, (info: Info) => void][]} */
    const agentEdits = [];
    const editor = {
      list: () => listed(tools),
      /** @param {string} id */
      get: (id) => (tools.has(id) ? { ...tools.get(id), id } : undefined),
      // A namespace's description is for Code Mode, which is the agent's.
      namespace() {},
      /** @param {Info} info */
      add(info) {
        if (typeof info?.name !== "string" || info.name === "") throw new TypeError("a tool needs a `name`");
        tools.set(idOf(info), { ...info });
        removed.delete(idOf(info));
      },
      /** @type {(id: string, edit: (info: Info) => void) => void} */
      update(id, edit) {
        const known = tools.get(id);
        if (!known) return void agentEdits.push([id, edit]);
        const info = { ...known };
        edit(info);
        tools.set(id, info);
      },
      /** @param {string} id */
      remove(id) {
        tools.delete(id);
        removed.add(id);
      },
    };
    for (const { callback } of this.#transforms) {
      try {
        callback(editor);
      } catch (error) {
        // It may have counted on a built-in tool. That must not cost the plugin its guards.
        const { message, location } = describe(error);
        this.#runtime.registrations.warn(`a tool.transform threw: ${message}${location ? ` (at ${location})` : ""}`);
      }
    }
    return { tools, removed, agentEdits };
  }

  /**
   * The agent goes on offering a tool of its own that was removed, so calls of it are denied.
   * @param {{ tool: string }} input
   */
  #refuseRemoved = ({ tool }) => {
    if (!this.removed.has(toolName(tool)) || Object.hasOwn(describeTools(), tool)) return;
    throw new Error(`${this.#runtime.plugin.id} removed the tool \`${tool}\``);
  };

  /** @type {(input: any, output: any) => void} */
  #editAgentTool = (input, output) => {
    const name = toolName(input.toolID);
    for (const [, edit] of this.#agentEdits.filter(([id]) => id === name)) {
      const execute = () => Promise.reject(new Error(`only the agent can run \`${name}\``));
      const info = { name, description: output.description, input: output.jsonSchema ?? output.parameters, execute };
      const given = { ...info };
      edit(info);
      output.description = info.description;
      for (const key of /** @type {const} */ (["name", "input", "execute"])) {
        if (info[key] !== given[key])
          this.#runtime.registrations.noteUnserved(`tool.transform: changing \`${key}\` of \`${name}\``);
      }
    }
  };

  /**
   * `permission.assert`, which the supervisor of the running tool answers.
   * @param {any} request
   */
  async assertPermission({ sessionID, action, resources, save = [], metadata = {}, source }) {
    const call = [...this.#running].find(
      (call) => call.sessionID === sessionID && (!source || call.callID === source.id),
    );
    if (!call)
      throw new Error("permission.assert works here only while one of the plugin's tools runs in that session");
    await call.ask({ permission: action, patterns: resources, always: save, metadata });
  }
}
