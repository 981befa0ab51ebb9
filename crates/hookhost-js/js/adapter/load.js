// Imports a module and decides which of its exports are plugins.

import { core } from "ext:core/mod.js";
import { createContext } from "ext:hookhost/context/index.js";
import { addTool, readHooks } from "ext:hookhost/hooks/hooks.js";
import { restoringBuiltIns } from "ext:hookhost/host/built-ins.js";
import { describe } from "ext:hookhost/host/errors.js";
import { startPlugin } from "ext:hookhost/host/tasks.js";
import { newPlugin } from "ext:hookhost/plugin.js";

/** @type {() => typeof import("ext:hookhost/setup/index.js")} */
const setup = core.createLazyLoader("ext:hookhost/setup/index.js");
/** @type {() => typeof import("ext:hookhost/adapter/apart.js")} */
const apart = core.createLazyLoader("ext:hookhost/adapter/apart.js");

/** @typedef {import("ext:hookhost/plugin.js").Plugin} Plugin */

/** @typedef {import("ext:hookhost/hooks/hooks.js").Summary} Summary */

/**
 * @typedef {object} Settings
 * @property {unknown} options
 * @property {string | null} toolName
 * @property {boolean} preferSetup
 * @property {boolean} skipSetup
 * @property {{ mayChange: boolean } | null} apart Set if the plugin has this process to itself.
 */

/** @typedef {{ name: string, run: (context: unknown, options: unknown) => unknown }} Factory */

/**
 * @param {number} instance
 * @param {number} call
 * @param {{ id: string, url: string, settings: Settings }} request
 * @returns {Promise<Summary & { auth: unknown[], providers: string[] }>}
 */
export async function load(instance, call, { id, url, settings }) {
  const plugin = newPlugin(instance, id, settings.toolName !== null);
  if (settings.apart) {
    plugin.mayChange = settings.apart.mayChange;
    apart().setApart();
  }
  const summary = await startPlugin(plugin, call, url, (exports) => runExports(plugin, exports, url, settings));
  return {
    ...summary,
    hooks: [...new Set(summary.hooks)],
    warnings: [...new Set([...summary.warnings, ...plugin.warnings])],
    auth: plugin.offers.auth.map(({ provider, methods = [] }) => ({ provider, methods })),
    providers: plugin.offers.provider.map(({ id }) => String(id)),
  };
}

/**
 * @param {Plugin} plugin
 * @param {Record<string, any>} exports
 * @param {string} url
 * @param {Settings} settings
 * @returns {Promise<Summary>}
 */
async function runExports(plugin, exports, url, { options, toolName, preferSetup, skipSetup }) {
  const entryPoint = findEntryPoint(exports, preferSetup);
  /** @type {Summary} */
  const summary = { hooks: [], tools: [], warnings: [] };
  if (toolName !== null) {
    addToolFile(plugin, toolName, exports, summary);
  } else if (skipSetup && isDefinition(exports.default)) {
    summary.entryPoint = findEntryPoint(exports, true);
  } else if (entryPoint === "setup" || entryPoint === "effect") {
    return await setup().start(plugin, exports.default, entryPoint, { url, options });
  } else {
    summary.entryPoint = entryPoint;
    await runFactories(plugin, findFactories(exports, summary), options ?? undefined, summary);
  }
  return summary;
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
