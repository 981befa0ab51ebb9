// Reads the object that a factory returned, flat and nested keys alike, and puts it on the bus.

import { core, primordials } from "ext:core/mod.js";
import { describe } from "ext:hookhost/host/errors.js";
import { ops } from "ext:hookhost/ops.js";

/** @typedef {import("ext:hookhost/plugin.js").Plugin} Plugin */

/**
 * What a plugin turned out to have. `Summary` in `src/summary.rs` reads it.
 *
 * @typedef {object} Summary
 * @property {string} [entryPoint]
 * @property {string[]} hooks
 * @property {unknown[]} tools
 * @property {string[]} warnings
 * @property {string[]} [deadHooks] The warnings about keys that are no working hooks.
 * @property {boolean} [exportsNothing] No export is a plugin or, in a tool file, a tool.
 */

const tools = core.createLazyLoader("ext:hookhost/tools/tools.js");
const script = core.createLazyLoader("ext:hookhost/hooks/script.js");

const FAMILIES = new Set([
  "command", "file", "install", "lsp", "message", "permission", "session", "shell", "tools", "tui",
]);

/** Event types, which as keys would otherwise pass for the guard of a tool with that name. */
const PERMISSION_EVENT = /^permission\.(asked|replied|updated)$/;

const SCRIPT_GUARDS = new Set(["permission.bash", "shell.beforeExecute"]);
/** How the text of a function with at most one parameter, a plain name, begins. */
const ONE_PARAMETER = /^[\w$\s]*(?:=>|\(\s*[\w$]*\s*\))/;
/** Other ways to a second argument, and what a bound function or a proxy shows in place of its text. */
const HIDDEN_PARAMETERS = /\b(?:arguments|eval)\b|\[native code\]/;

/**
 * Only a guard that cannot see a second argument is spared the cost of one. `length` would not tell:
 * it leaves out rest parameters and those with a default.
 *
 * @param {Function} guard
 */
function maySeeSecondArgument(guard) {
  const text = primordials.FunctionPrototypeToString(guard);
  return !ONE_PARAMETER.test(text) || HIDDEN_PARAMETERS.test(text);
}

/**
 * Own keys, and the methods of a class instance.
 *
 * @param {object} holder
 * @returns {string[]}
 */
function keysOf(holder) {
  const keys = Object.keys(holder);
  for (let parent = Object.getPrototypeOf(holder); parent && parent !== Object.prototype; ) {
    keys.push(...Object.getOwnPropertyNames(parent).filter((key) => key !== "constructor"));
    parent = Object.getPrototypeOf(parent);
  }
  return [...new Set(keys)];
}

/**
 * @param {Plugin} plugin
 * @param {any} hooks
 * @param {Summary} summary
 * @param {boolean} maybeHelper An object with no hook in it then gets no warning for each key.
 * @returns {boolean} Whether this was an object of hooks.
 */
export function readHooks(plugin, hooks, summary, maybeHelper) {
  if (typeof hooks !== "object" || hooks === null || Array.isArray(hooks)) return false;
  const before = summary.hooks.length;
  /** @type {string[]} */
  const problems = [];

  /**
   * @param {string} name
   * @param {any} holder
   * @param {string} key
   */
  const readHandler = (name, holder, key) => {
    const handler = holder[key];
    if (!handler) return;
    const problem = PERMISSION_EVENT.test(name)
      ? `\`${name}\` is an event, not a hook; listen for it in \`event\``
      : ops.op_hookhost_check_hook(name) || (typeof handler === "function" ? "" : `\`${name}\` is not a function`);
    if (problem) return void problems.push(problem);
    register(plugin, name, handler, holder);
    summary.hooks.push(name);
  };

  for (const key of keysOf(hooks)) {
    const value = hooks[key];
    if (typeof value !== "object" || value === null) {
      readHandler(key, hooks, key);
    } else if (key === "tool") {
      for (const [name, definition] of Object.entries(value)) addTool(plugin, name, definition, summary);
      summary.hooks.push(key);
    } else if (key === "auth" || key === "provider") {
      plugin.offers[key].push(value);
      summary.hooks.push(key);
    } else if (FAMILIES.has(key)) {
      for (const member of keysOf(value)) readHandler(`${key}.${member}`, value, member);
    } else {
      // Naming a member makes the suggestion for a misspelt family a useful one.
      const [member] = Object.keys(value).filter((name) => typeof value[name] === "function");
      const problem = ops.op_hookhost_check_hook(member === undefined ? key : `${key}.${member}`);
      problems.push(problem || `\`${key}\` is neither a function nor a family of hooks`);
    }
  }
  const isHooks = summary.hooks.length > before || !maybeHelper;
  if (isHooks) summary.warnings.push(...problems);
  if (isHooks) summary.deadHooks = [...(summary.deadHooks ?? []), ...problems];
  return isHooks;
}

/**
 * Adds a handler to the bus. This works at any time, not only while the plugin loads.
 *
 * @param {Plugin} plugin
 * @param {string} name
 * @param {Function} handler
 * @param {unknown} [self]
 */
export function register(plugin, name, handler, self) {
  if (name === "dispose") {
    let disposed = false;
    const dispose = handler;
    const once = () => (disposed ? undefined : ((disposed = true), dispose.call(self)));
    plugin.disposers.push(once);
    handler = once;
  }
  const takesScript = SCRIPT_GUARDS.has(name) && maySeeSecondArgument(handler);
  if (takesScript) handler = script().withScript(handler);
  ops.op_hookhost_register(plugin.instance, name, handler, self, takesScript);
}

/**
 * A tool that cannot be described costs the plugin that tool only.
 *
 * @param {Plugin} plugin
 * @param {string} name
 * @param {unknown} definition
 * @param {Summary} summary
 */
export function addTool(plugin, name, definition, summary) {
  try {
    const warn = (/** @type {string} */ problem) => summary.warnings.push(`the tool \`${name}\`: ${problem}`);
    summary.tools.push(tools().defineTool(plugin, name, definition, warn));
  } catch (error) {
    summary.warnings.push(`the tool \`${name}\` was left out: ${describe(error).message}`);
  }
}
