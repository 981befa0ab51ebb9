// The functions that Rust calls. `src/api.rs` has the other side.

import { core, internals } from "ext:core/mod.js";
import { rememberBuiltIns, restoreBuiltIns } from "ext:hookhost/host/built-ins.js";
import { redirectConsole } from "ext:hookhost/host/console.js";
import { describe, isMistake, reportUncaughtErrors } from "ext:hookhost/host/errors.js";
import { ownGlobalListeners } from "ext:hookhost/host/listeners.js";
import { currentPlugin, newContext } from "ext:hookhost/host/owner.js";
import { runTask } from "ext:hookhost/host/tasks.js";
import { forgetModules } from "ext:hookhost/modules/main.js";
import { ops } from "ext:hookhost/ops.js";

// Taken before any plugin can replace them.
let toJson = JSON.stringify;
const includes = Function.prototype.call.bind(String.prototype.includes);
const resolved = Promise.resolve.bind(Promise);
const then = Function.prototype.call.bind(Promise.prototype.then);
const arrays = Array.prototype;

/** Runs once, after Deno's own start-up and before any plugin. */
function install() {
  // The backend has since put one in its place that gives up on deep nesting in good time.
  toJson = JSON.stringify;
  redirectConsole();
  reportUncaughtErrors();
  ownGlobalListeners();
  internals.containGlobals();
  rememberBuiltIns();
}

/**
 * @param {unknown} value
 * @returns {string | undefined}
 */
function stringify(value) {
  if ("toJSON" in arrays) restoreBuiltIns();
  const text = toJson(value);
  if (text === undefined || !includes(text, "\\ud")) return text;
  restoreBuiltIns();
  // Cutting a string can split an emoji, and Rust's strings cannot hold the half that is left.
  return text.replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (escape) => (escape === "\\\\" ? escape : "\\ufffd"));
}

/**
 * @param {number} call
 * @param {unknown} error
 * @param {(error: unknown) => boolean} countsAsMistake
 */
function reject(call, error, countsAsMistake = () => false) {
  restoreBuiltIns();
  const { message, location } = describe(error);
  ops.op_hookhost_reject_call(call, message, location, countsAsMistake(error));
}

/**
 * Ends the call of a hook. Only a hook can say no by throwing, so only here is a mistake told apart.
 *
 * @param {number} call
 * @param {unknown} error
 */
function fail(call, error) {
  reject(call, error, isMistake);
}

/**
 * Ends a call when what it returned has settled.
 *
 * @param {number} call
 * @param {unknown} returned
 * @param {boolean} wantsValue
 * @param {typeof fail} onError
 */
function awaitResult(call, returned, wantsValue, onError = fail) {
  /** @param {unknown} value */
  const succeed = (value) => {
    let text;
    try {
      text = wantsValue ? stringify(value ?? null) : "null";
    } catch {
      // Rust knows what a value without a JSON form means for this call.
    }
    ops.op_hookhost_resolve_call(call, text);
  };
  then(resolved(returned), succeed, (/** @type {unknown} */ error) => onError(call, error));
}

/**
 * @param {number} instance
 * @param {number} call
 * @param {string} name
 * @param {unknown} argument
 */
function task(instance, call, name, argument) {
  restoreBuiltIns();
  core.setAsyncContext(newContext(instance, call));
  awaitResult(call, runTask(instance, call, name, argument), true, reject);
}

/** Queues a microtask that is nobody's, and runs for long enough to meet an interrupt. See `src/vm/interrupts.rs`. */
function spin() {
  core.setAsyncContext(newContext(0, 0));
  then(resolved(), () => {
    for (let step = 0; step < 20_000; step++);
  });
}

ops.op_hookhost_bind({
  install,
  newContext,
  awaitResult,
  fail,
  task,
  stringify,
  spin,
  restoreBuiltIns: (/** @type {boolean} */ blame) => restoreBuiltIns(blame ? currentPlugin() : undefined),
  forgetModules(/** @type {string[]} */ urls) {
    restoreBuiltIns();
    forgetModules(urls);
  },
  payloads: Object.setPrototypeOf([], null),
  plainPrototype: Object.prototype,
});
