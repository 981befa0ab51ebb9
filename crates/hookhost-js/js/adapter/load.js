// Imports a module and decides which of its exports are plugins.

import { core } from "ext:core/mod.js";
import { createContext } from "ext:hookhost/context/index.js";
import { restoringBuiltIns } from "ext:hookhost/host/built-ins.js";
import { describe } from "ext:hookhost/host/errors.js";
import { addTool, readHooks } from "ext:hookhost/host/hooks.js";
import { newContext, newPlugin, plugins, rankOf, rosterChanged, setLoading } from "ext:hookhost/host/owner.js";

/** @type {() => typeof import("ext:hookhost/setup/index.js")} */
const setup = core.createLazyLoader("ext:hookhost/setup/index.js");

/** @typedef {import("ext:hookhost/host/owner.js").Plugin} Plugin */

/**
 * What a plugin turned out to have. `Summary` in `src/script.rs` reads it.
 *
 * @typedef {object} Summary
 * @property {string} [entryPoint]
 * @property {string[]} hooks
 * @property {unknown[]} tools
 * @property {string[]} warnings
 * @property {string[]} [deadHooks] The warnings about keys that are no working hooks.
 * @property {boolean} [exportsNothing] No export is a plugin or, in a tool file, a tool.
 */

/**
 * @typedef {object} LoadRequest
 * @property {string} id
 * @property {string} url
 * @property {unknown} options
 * @property {string | null} toolName
 * @property {boolean} preferSetup
 * @property {boolean} skipSetup
 */

/** @typedef {{ name: string, run: (context: unknown, options: unknown) => unknown }} Factory */

/**
 * @param {number} instance
 * @param {number} call
 * @param {LoadRequest} request
 * @returns {Promise<Summary & { auth: unknown[], providers: string[] }>}
 */
export async function load(instance, call, request) {
  const plugin = newPlugin(instance, request.id);
  plugin.rank = rankOf(request.id, request.toolName !== null);
  plugins.set(instance, plugin);
  core.setAsyncContext(newContext(instance, call));
  setLoading(plugin);
  try {
    const exports = await import(request.url);
    const entryPoint = findEntryPoint(exports, request.preferSetup);
    /** @type {Summary} */
    let summary = { hooks: [], tools: [], warnings: [] };
    if (request.toolName !== null) {
      addToolFile(plugin, request.toolName, exports, summary);
    } else if (request.skipSetup && isDefinition(exports.default)) {
      summary.entryPoint = findEntryPoint(exports, true);
    } else if (entryPoint === "setup" || entryPoint === "effect") {
      summary = await setup().start(plugin, exports.default, entryPoint, request);
    } else {
      summary.entryPoint = entryPoint;
      await runFactories(plugin, findFactories(exports, summary), request.options ?? undefined, summary);
    }
    plugin.loaded = true;
    rosterChanged();
    return {
      ...summary,
      hooks: [...new Set(summary.hooks)],
      warnings: [...new Set([...summary.warnings, ...plugin.warnings])],
      auth: plugin.offers.auth.map(({ provider, methods = [] }) => ({ provider, methods })),
      providers: plugin.offers.provider.map(({ id }) => String(id)),
    };
  } finally {
    if (!plugin.unloaded) setLoading(undefined);
  }
}

/**
 * Whether OpenCode 2 takes this default export.
 * @param {any} main
 */
function isDefinition(main) {
  const hasEntryPoint = typeof main?.effect === "function" || typeof main?.setup === "function";
  return hasEntryPoint && typeof main === "object" && typeof main.id === "string";
}

/**
 * Which generation of a module runs. It has none if it only exports functions.
 *
 * @param {Record<string, any>} exports
 * @param {boolean} preferSetup
 */
function findEntryPoint({ default: main, server }, preferSetup) {
  const second = /** @type {const} */ (["effect", "setup"]).find((name) => typeof main?.[name] === "function");
  const hasServer = typeof (main?.server ?? server) === "function" || (second && typeof main === "function");
  return hasServer && !(preferSetup && second) ? "server" : second;
}

/**
 * @param {Record<string, any>} exports
 * @param {Summary} summary
 * @returns {Factory[]}
 */
function findFactories(exports, summary) {
  if (typeof exports.default?.server === "function") {
    return [{ name: "default", run: exports.default.server.bind(exports.default) }];
  }
  /** @type {Map<unknown, Factory>} */
  const factories = new Map();
  for (const name of Object.keys(exports).sort()) {
    const value = exports[name];
    const run = typeof value?.server === "function" ? value.server : value;
    if (typeof run !== "function" || isClass(run)) {
      // A CommonJS module's default export is the object that holds its other exports.
      const holdsTheOthers = name === "default" && Object.keys(exports).some((key) => value?.[key] !== undefined);
      if (!holdsTheOthers) summary.warnings.push(`the export \`${name}\` is not a plugin function and was ignored`);
    } else if (name === "default" || !factories.has(run)) {
      factories.set(run, { name, run });
    }
  }
  return [...factories.values()];
}

/** @param {Function} callable */
function isClass(callable) {
  return Object.getOwnPropertyDescriptor(callable, "prototype")?.writable === false;
}

/**
 * Every exported function is called, as in OpenCode, so helpers are too. One that looks like a
 * helper may reject its argument without failing the module, provided that something else gives hooks.
 *
 * @param {Plugin} plugin
 * @param {Factory[]} factories
 * @param {unknown} options
 * @param {Summary} summary
 */
async function runFactories(plugin, factories, options, summary) {
  const context = createContext(plugin);
  /** @type {unknown[]} */
  const helperErrors = [];
  summary.exportsNothing = true;
  for (const { name, run } of factories) {
    const hasHelperName = name !== "default" && !/^[A-Z]/.test(name) && !/plugin|guard|hook/i.test(name);
    const isHelper = factories.length > 1 && hasHelperName;
    let hooks;
    try {
      hooks = await restoringBuiltIns(plugin, run(context, options));
    } catch (error) {
      if (!isHelper || !(error instanceof TypeError)) throw error;
      helperErrors.push(error);
      summary.warnings.push(`the export \`${name}\` was called as a plugin and threw: ${describe(error).message}`);
      continue;
    }
    if (!readHooks(plugin, hooks, summary, isHelper)) {
      summary.warnings.push(`the export \`${name}\` returned no hooks`);
    }
    if (!hasHelperName || summary.hooks.length > 0) summary.exportsNothing = false;
  }
  if (summary.hooks.length === 0 && helperErrors.length > 0) throw helperErrors[0];
  if (factories.length === 0) summary.warnings.push("it exports no plugin function");
}

/**
 * @param {Plugin} plugin
 * @param {string} fileName
 * @param {Record<string, any>} exports
 * @param {Summary} summary
 */
function addToolFile(plugin, fileName, exports, summary) {
  for (const [name, definition] of Object.entries(exports)) {
    if (typeof definition?.execute === "function") {
      addTool(plugin, name === "default" ? fileName : `${fileName}_${name}`, definition, summary);
    }
  }
  summary.exportsNothing = summary.tools.length === 0;
  if (summary.tools.length > 0) summary.hooks.push("tool");
  else summary.warnings.push("it exports no tool; a tool has `description`, `args` and `execute`");
}
