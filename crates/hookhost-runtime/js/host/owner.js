// Which plugin the running code belongs to. The answer travels in the async context, so it follows
// awaits, timers and callbacks.

import { core } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";

/**
 * One loaded version of a plugin.
 *
 * @typedef {object} Plugin
 * @property {number} instance
 * @property {string} id
 * @property {boolean} loaded
 * @property {boolean} unloaded Its callbacks must no longer run.
 * @property {(() => unknown)[]} disposers Each runs at most once.
 * @property {Set<() => void>} cleanups Each closes something of its own when it is unloaded.
 * @property {Map<string, Plugin & { context: any }>} modules The owners of the modules that it imported first, by URL. See `module-owners.js`.
 * @property {(plugin: Plugin) => void} [exit] Runs its `exit` listeners, and removes all that it has on `process`.
 * @property {Set<string>} warnings
 */

/** @type {Map<number, Plugin>} */
export const plugins = new Map();
// Taken before any plugin can replace it.
const pluginOf = plugins.get.bind(plugins);

/**
 * @param {number} instance
 * @param {string} id
 * @returns {Plugin}
 */
export function newPlugin(instance, id) {
  const state = { loaded: false, unloaded: false, modules: new Map(), warnings: new Set() };
  return { instance, id, ...state, disposers: [], cleanups: new Set() };
}

/** @type {(() => void) | undefined} */
let changeListener;

/** @param {() => void} listener Called when a plugin has loaded or is gone. */
export function onPluginsChange(listener) {
  changeListener = listener;
}

export function pluginsChanged() {
  changeListener?.();
}

const nobody = newPlugin(0, "a plugin");

/** @type {Plugin | undefined} */
let loading;

/**
 * Names the plugin to whom code without a context is put down.
 *
 * @param {Plugin | undefined} plugin
 */
export function setLoading(plugin) {
  loading = plugin;
}

export function loadingPlugin() {
  return loading;
}

/** @returns {Plugin} */
export function currentPlugin() {
  return core.getAsyncContext()?.hookhostPlugin ?? loading ?? nobody;
}

/**
 * The async context of one call. `src/vm/interrupts.rs` reads the two numbers, and `AsyncLocalStorage`
 * copies all keys into the contexts that it derives.
 *
 * @param {number} instance
 * @param {number} call
 */
export function newContext(instance, call) {
  return {
    __proto__: null,
    hookhostPlugin: pluginOf(instance),
    hookhostInstance: instance,
    hookhostCall: call,
  };
}

/**
 * Writes a log record in the name of the running plugin.
 *
 * @param {"debug" | "info" | "warn" | "error"} level
 * @param {string} message
 */
export function log(level, message) {
  ops.op_hookhost_log(currentPlugin().id, level, message);
}
