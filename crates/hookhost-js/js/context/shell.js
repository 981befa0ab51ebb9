// `$`. What runs a command is loaded with the first one.

import { core } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";
import { currentPlugin } from "ext:hookhost/host/owner.js";

const { op_shell_braces } = ops;

/** @type {() => typeof import("ext:hookhost/context/command.js")} */
const command = core.createLazyLoader("ext:hookhost/context/command.js");

/**
 * A `$` with defaults of its own.
 * @param {{id: string}} [plugin] Who its output is logged for; by default, the plugin that uses it.
 */
export function createShell(plugin) {
  /** @type {Omit<import("ext:hookhost/context/command.js").Settings, "plugin">} */
  const defaults = { throws: true };

  /**
   * @param {TemplateStringsArray} strings
   * @param {unknown[]} values
   */
  const $ = (strings, ...values) =>
    new (command().ShellPromise)(strings, values, { ...defaults, plugin: (plugin ?? currentPlugin())?.id ?? "" });

  /** @param {Partial<typeof defaults>} changes */
  const set = (changes) => {
    Object.assign(defaults, changes);
    return $;
  };

  Object.defineProperties($, {
    ShellError: { get: () => command().ShellError },
    ShellPromise: { get: () => command().ShellPromise },
  });
  return Object.assign($, {
    cwd: (/** @type {string | undefined} */ cwd) => set({ cwd }),
    env: (/** @type {typeof defaults.env} */ env) => set({ env }),
    throws: (/** @type {boolean} */ throws) => set({ throws: Boolean(throws) }),
    nothrow: () => set({ throws: false }),
    braces: (/** @type {string} */ pattern) => op_shell_braces(String(pattern)),
    escape,
    Shell: function Shell() {
      return createShell(plugin);
    },
  });
}

/**
 * Quotes `input`, if it needs it, for use inside `{raw}`.
 * @param {unknown} input
 */
function escape(input) {
  const text = String(input);
  const plain = /^[^\t\n\r \d~[\]#;*{,}\x60$=()|><&\x27\x22\\?]+$/.test(text);
  return plain ? text : `"${text.replace(/[$\x60\x22\\]/g, "\\$&")}"`;
}
