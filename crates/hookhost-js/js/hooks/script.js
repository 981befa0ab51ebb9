// The `script` that shell guards get. Rust parses it at first use and answers every helper: see
// `src/hooks.rs`. Each guard has a copy of its own, and what they share is frozen.

import { primordials } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";

const { JSONParse, JSONStringify, ObjectDefineProperty, ObjectFreeze, ObjectSetPrototypeOf, ReflectApply, SymbolFor } = primordials;

/** @typedef {{ program: string, args: string[], cwd: string | null }} Command */
/** @typedef {{ cwd: string | null, complete: boolean, commands: Command[], unplaced?: string[] }} Script */

/** @type {(helper: string, ...args: unknown[]) => any} */
const ask = (helper, ...args) => JSONParse(ops.op_hookhost_ask_commands(JSONStringify({ [helper]: args })));

/**
 * Even the methods are getters, so that they still know their command once they are destructured.
 * @type {ThisType<Command> & object}
 */
const commandHelpers = {
  get subcommand() {
    return ask("subcommand", this.program, this.args);
  },
  get operands() {
    return ask("operands", this.program, this.args);
  },
  get hasFlag() {
    return (/** @type {string[]} */ ...flags) => ask("hasFlag", this.program, this.args, flags);
  },
  get resolve() {
    return (/** @type {string} */ path) => ask("resolve", this.cwd, path);
  },
};

const HIDDEN = { __proto__: null, enumerable: false };

const scriptHelpers = {
  /** @type {(path: string | null, folder: string) => boolean} */
  isInside: (path, folder) => ask("isInside", path, folder),
  /** @type {(pattern: string, file: string) => boolean} */
  couldName: (pattern, file) => ask("couldName", pattern, file),
  /** `console.log` would show only that there are getters. */
  [SymbolFor("nodejs.util.inspect.custom")]() {
    return { ...this };
  },
};

for (const helpers of [commandHelpers, scriptHelpers]) {
  for (const key of Object.keys(helpers)) Object.defineProperty(helpers, key, { enumerable: false });
  ObjectFreeze(helpers);
}

/**
 * Its fields are its own and enumerable, as `JSON.stringify` and spreading need them to be.
 *
 * @param {() => string} parse
 */
function lazyScript(parse) {
  /** @type {Script | undefined} */
  let script;
  const parsed = () => {
    if (script) return script;
    const fresh = /** @type {Script} */ (JSONParse(parse()));
    for (let at = 0; at < fresh.commands.length; at++) ObjectSetPrototypeOf(fresh.commands[at], commandHelpers);
    return (script = fresh);
  };
  const fields = {
    __proto__: scriptHelpers,
    get cwd() {
      return parsed().cwd;
    },
    set cwd(value) {
      parsed().cwd = value;
    },
    get complete() {
      return parsed().complete;
    },
    set complete(value) {
      parsed().complete = value;
    },
    get commands() {
      return parsed().commands;
    },
    set commands(value) {
      parsed().commands = value;
    },
    get unplaced() {
      return (parsed().unplaced ??= []);
    },
  };
  // Like the helpers, it is no part of the script's JSON.
  return ObjectDefineProperty(fields, "unplaced", HIDDEN);
}

/**
 * Makes a handler that Rust calls with a command's start, and that calls `guard` with its script.
 *
 * @param {Function} guard
 * @returns {(this: unknown, command: string, workdir: string, isBash: boolean) => unknown}
 */
export function withScript(guard) {
  return function (command, workdir, isBash) {
    const script = lazyScript(() => ops.op_hookhost_parse_script(command, workdir, isBash));
    return ReflectApply(guard, this, [command, script]);
  };
}
