// What the module system offers its host, and what it asks of it.

import { core, internals } from "ext:core/mod.js";
import { ops } from "../ops.js";

const loadRequire = core.createLazyLoader("ext:hookhost/modules/require.js");

/**
 * The host sets these, to be called around the top-level code of every module.
 * `leave` is given what `enter` returned.
 *
 * @type {{ enter(url: string): unknown, leave(entered: unknown): void }}
 */
export const topLevel = { enter() {}, leave() {} };

/**
 * Those parts of this folder that have loaded, and hold modules.
 * @type {((urls: string[]) => void)[]}
 */
export const holders = [];

/** @param {string[]} urls The modules that no plugin can import any more (see release.rs). */
export function forgetModules(urls) {
  for (const forget of holders) forget(urls);
}

/**
 * Imports exactly the version that an entry URL names. The loader knows this file by its name.
 *
 * @param {string} url
 * @returns {Promise<Record<string, any>>}
 */
export function importEntry(url) {
  return import(url);
}

/** @type {Record<string, (exports: any) => void>} */
const adjusters = Object.create(null);

/**
 * Has one of Deno's lazily loaded scripts, or `node:module` or `node:process`, adjusted as it is first
 * loaded. Call this while the engine starts, and once for a name.
 *
 * @param {string} name
 * @param {(exports: any) => void} adjust
 */
export function adjustBuiltin(name, adjust) {
  if (name in adjusters) throw new Error(`${name} is adjusted twice`);
  adjusters[name] = adjust;
}

adjustBuiltin("node:module", (Module) => loadRequire().adopt(Module));

// Deno's own lazily loaded code is patched to make these two calls (see deno_sources.rs).

internals.runScript = ops.op_hookhost_run_script;

/**
 * @param {string} name
 * @param {unknown} exports
 */
internals.builtinLoaded = (name, exports) => {
  adjusters[name]?.(exports);
  return exports;
};
