// Tasks are what Rust asks of a plugin besides its hooks. Each takes and returns JSON.

import { core } from "ext:core/mod.js";
import { restoringBuiltIns } from "ext:hookhost/host/built-ins.js";
import { report } from "ext:hookhost/host/errors.js";
import { load } from "ext:hookhost/host/load.js";
import { plugins, rosterChanged } from "ext:hookhost/host/owner.js";
import { ops } from "ext:hookhost/ops.js";

/** @typedef {import("ext:hookhost/host/owner.js").Plugin} Plugin */

const tools = core.createLazyLoader("ext:hookhost/tools/tools.js");
const tenants = core.createLazyLoader("ext:hookhost/modules/tenants.js");
const auth = core.createLazyLoader("ext:hookhost/auth/auth.js");

/** @type {Map<number, AbortController>} */
const abortable = new Map();

/**
 * Runs `work` with a signal that fires when Rust aborts this call.
 *
 * @param {number} call
 * @param {(signal: AbortSignal) => Promise<unknown>} work
 */
async function withSignal(call, work) {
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
    for (const owner of [...plugin.tenants.values(), plugin]) owner.exit?.(owner);
  },

  unload(plugin) {
    plugin.unloaded = true;
    plugins.delete(plugin.instance);
    rosterChanged();
    tenants().rehouse(plugin);
    for (const owner of [...plugin.tenants.values(), plugin]) {
      for (const release of owner.belongings) release();
      owner.exit?.(owner);
    }
    ops.op_hookhost_end_children(plugin.instance);
  },

  abort(_plugin, call) {
    abortable.get(call)?.abort();
    abortable.delete(call);
  },

  auth: (plugin, argument) => auth().STEPS[argument.step](plugin, argument),

  tool: (plugin, argument, call) => withSignal(call, (signal) => tools().callTool(plugin, argument, signal)),
};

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
