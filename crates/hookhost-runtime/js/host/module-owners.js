// What a module starts at its top level (timers, servers, listeners) belongs to the module, which may
// outlive the plugin that happened to import it first.
//
// So it runs as a *tenant*: an heir of that plugin by prototype, with belongings of its own. When the
// plugin is unloaded, a tenant whose module is still in use moves to a plugin that uses it.

import { core } from "ext:core/mod.js";
import { currentPlugin, plugins } from "ext:hookhost/host/owner.js";
import { ops } from "ext:hookhost/ops.js";

/** @typedef {import("ext:hookhost/host/owner.js").Plugin} Plugin */

/**
 * Puts the code that follows down to the module at `url`.
 *
 * @param {string} url
 * @returns {unknown} The async context to restore at the module's end.
 */
export function moveIn(url) {
  const outer = core.getAsyncContext();
  const plugin = plugins.get(currentPlugin().instance);
  if (!plugin) return outer;
  const tenant = { __proto__: plugin, belongings: new Set() };
  plugin.tenants.set(url, /** @type {any} */ (tenant));
  core.setAsyncContext({ __proto__: null, ...outer, hookhostPlugin: tenant });
  return outer;
}

/**
 * Moves out the tenants that have somewhere to go.
 *
 * @param {Plugin} plugin
 */
export function rehouse(plugin) {
  const tenants = [...plugin.tenants];
  /** @type {number[]} */
  const users = ops.op_hookhost_find_users(tenants.map(([url]) => url));
  for (const [index, [url, tenant]] of tenants.entries()) {
    const user = plugins.get(users[index]);
    if (!user) continue;
    plugin.tenants.delete(url);
    user.tenants.set(url, Object.setPrototypeOf(tenant, user));
  }
}
