// What a module starts at its top level (timers, servers, listeners) belongs to the module, which may
// outlive the plugin that happened to import it first.
//
// So each module has an owner of its own, with that plugin as its prototype and its own cleanups. When
// the plugin is unloaded, a module that is still in use passes to a plugin that uses it.

import { core } from "ext:core/mod.js";
import { restoreBuiltIns } from "ext:hookhost/host/built-ins.js";
import { currentPlugin, plugins } from "ext:hookhost/host/owner.js";
import { topLevel } from "ext:hookhost/modules/main.js";
import { ops } from "ext:hookhost/ops.js";

/** @typedef {import("ext:hookhost/host/owner.js").Plugin} Plugin */

topLevel.enter = (url) => {
  const outer = core.getAsyncContext();
  const plugin = plugins.get(currentPlugin().instance);
  if (!plugin) return outer;
  const context = { __proto__: null, ...outer, hookhostInstance: plugin.instance };
  const owner = { __proto__: plugin, cleanups: new Set(), context };
  context.hookhostPlugin = owner;
  plugin.modules.set(url, /** @type {any} */ (owner));
  core.setAsyncContext(context);
  return outer;
};

topLevel.leave = (outer) => {
  restoreBuiltIns(currentPlugin());
  core.setAsyncContext(outer);
};

/**
 * Passes on those of its modules that another plugin uses.
 *
 * @param {Plugin} plugin
 */
export function handOverModules(plugin) {
  const modules = [...plugin.modules];
  /** @type {number[]} */
  const users = ops.op_hookhost_find_users(modules.map(([url]) => url));
  for (const [index, [url, owner]] of modules.entries()) {
    const user = plugins.get(users[index]);
    if (!user) continue;
    plugin.modules.delete(url);
    owner.context.hookhostInstance = user.instance;
    user.modules.set(url, Object.setPrototypeOf(owner, user));
  }
}
