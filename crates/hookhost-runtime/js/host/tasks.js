// Tasks are what Rust asks of a plugin besides its hooks. Each takes and returns JSON.
// Extensions define `load`, and any others that they need.

import { core } from "ext:core/mod.js";
import { restoringBuiltIns } from "ext:hookhost/host/built-ins.js";
import { report } from "ext:hookhost/host/errors.js";
import { handOverModules } from "ext:hookhost/host/module-owners.js";
import { newContext, plugins, pluginsChanged, setLoading } from "ext:hookhost/host/owner.js";
import { stopTimersOfUnloaded } from "ext:hookhost/host/timers.js";
import { importEntry } from "ext:hookhost/modules/main.js";
import { ops } from "ext:hookhost/ops.js";

/** @typedef {import("ext:hookhost/host/owner.js").Plugin} Plugin */

/** @typedef {(plugin: any, argument: any, call: number) => unknown} Task */
/** @typedef {(instance: number, call: number, request: { id: string, url: string, settings: any }) => unknown} Load */

/** @type {Load} */
let load;

/** @type {Map<number, AbortController>} */
const abortable = new Map();

/**
 * Runs `work` with a signal that fires when Rust aborts this call.
 *
 * @param {number} call
 * @param {(signal: AbortSignal) => Promise<unknown>} work
 */
export async function withSignal(call, work) {
  const controller = new AbortController();
  abortable.set(call, controller);
  try {
    return await work(controller.signal);
  } finally {
    abortable.delete(call);
  }
}

/** @type {Record<string, (plugin: Plugin, argument: any, call: number) => unknown>} */
const TASKS = {
  async dispose(plugin) {
    for (const dispose of plugin.disposers) {
      try {
        await restoringBuiltIns(plugin, dispose());
      } catch (error) {
        report("dispose failed", error);
      }
    }
  },

  exit(plugin) {
    for (const owner of [...plugin.modules.values(), plugin]) owner.exit?.(owner);
  },

  unload(plugin) {
    plugin.unloaded = true;
    plugins.delete(plugin.instance);
    pluginsChanged();
    handOverModules(plugin);
    stopTimersOfUnloaded();
    for (const owner of [...plugin.modules.values(), plugin]) {
      for (const release of owner.cleanups) release();
      owner.exit?.(owner);
    }
    ops.op_hookhost_end_children(plugin.instance);
  },

  abort(_plugin, call) {
    abortable.get(call)?.abort();
    abortable.delete(call);
  },
};

/** @param {Record<string, Task>} tasks */
export function defineTasks(tasks) {
  Object.assign(TASKS, tasks);
}

/** @param {Load} task It makes a plugin and passes that to `startPlugin`. It runs again after a restart. */
export function defineLoad(task) {
  load = task;
}

/**
 * Imports a new plugin's module and hands its exports to `start`, both in the plugin's name.
 *
 * @template T
 * @param {Plugin} plugin
 * @param {number} call
 * @param {string} url
 * @param {(exports: Record<string, any>) => T} start
 * @returns {Promise<Awaited<T>>}
 */
export async function startPlugin(plugin, call, url, start) {
  plugins.set(plugin.instance, plugin);
  core.setAsyncContext(newContext(plugin.instance, call));
  setLoading(plugin);
  try {
    const started = await start(await importEntry(url));
    plugin.loaded = true;
    pluginsChanged();
    return started;
  } finally {
    if (!plugin.unloaded) setLoading(undefined);
  }
}

/**
 * @param {number} instance
 * @param {number} call
 * @param {string} name
 * @param {any} argument
 * @returns {Promise<unknown>}
 */
export async function runTask(instance, call, name, argument) {
  if (name === "load") return await load(instance, call, argument);
  const plugin = plugins.get(instance);
  if (!plugin) throw new Error("the plugin was unloaded");
  return await TASKS[name](plugin, argument, call);
}
