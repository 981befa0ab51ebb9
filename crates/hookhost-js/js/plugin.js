// What the dialects keep on each of the runtime's plugins.

import * as runtime from "ext:hookhost/host/owner.js";

/**
 * @typedef {object} Additions
 * @property {number} rank Its place among the plugins, which its later versions inherit.
 * @property {boolean} mayChange If not, the host drops what it changes.
 * @property {Map<string, unknown>} tools
 * @property {{ auth: any[], provider: any[] }} offers Its `auth` and `provider` hooks.
 */

/** @typedef {runtime.Plugin & Additions} Plugin */

export const plugins = /** @type {Map<number, Plugin>} */ (runtime.plugins);

/** @type {Map<string, number>} */
const ranks = new Map();

/**
 * @param {number} instance
 * @param {string} id
 * @param {boolean} isToolFile Tool files come before all plugins.
 * @returns {Plugin}
 */
export function newPlugin(instance, id, isToolFile) {
  if (!ranks.has(id)) ranks.set(id, isToolFile ? ranks.size - 2 ** 32 : ranks.size);
  const rank = /** @type {number} */ (ranks.get(id));
  return { ...runtime.newPlugin(instance, id), rank, mayChange: true, tools: new Map(), offers: { auth: [], provider: [] } };
}
