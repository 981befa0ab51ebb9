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
 * @property {number} rank Its place among the plugins, which its later versions inherit.
 * @property {boolean} loaded
 * @property {boolean} unloaded Its callbacks must no longer run.
 * @property {(() => unknown)[]} disposers Each runs at most once.
 * @property {Set<() => void>} belongings Each closes something of its own when it is unloaded.
 * @property {Map<string, Plugin>} tenants The modules that it imported first, by URL. See `js/modules/tenants.js`.
 * @property {(plugin: Plugin) => void} [exit] Runs its `exit` listeners, and removes all that it has on `process`.
 * @property {Set<string>} warnings
 * @property {Map<string, unknown>} tools
 * @property {{ auth: any[], provider: any[] }} offers Its `auth` and `provider` hooks.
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
  const offers = { auth: [], provider: [] };
  const state = { rank: 0, loaded: false, unloaded: false, tenants: new Map(), warnings: new Set() };
  return { instance, id, ...state, disposers: [], belongings: new Set(), tools: new Map(), offers };
}

/** @type {Map<string, number>} */
const ranks = new Map();

/**
 * @param {string} id
 * @param {boolean} isToolFile Tool files come before all plugins.
 */
export function rankOf(id, isToolFile) {
  if (!ranks.has(id)) ranks.set(id, isToolFile ? ranks.size - 2 ** 32 : ranks.size);
  return /** @type {number} */ (ranks.get(id));
}

/** @type {(() => void) | undefined} */
let rosterListener;

/** @param {() => void} listener Called when a plugin has loaded or is gone. */
export function onRosterChange(listener) {
  rosterListener = listener;
}

export function rosterChanged() {
  rosterListener?.();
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
 * The async context of one call. `src/vm/sentry.rs` reads the two numbers, and `AsyncLocalStorage`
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
