// Every timer belongs to the plugin that set it. It stops when that plugin is unloaded, and its
// callback can throw or be terminated without disturbing the timers behind it.

import { core, primordials } from "ext:core/mod.js";
import { report } from "ext:hookhost/host/errors.js";
import { currentPlugin } from "ext:hookhost/host/owner.js";
import { ops } from "ext:hookhost/ops.js";

/**
 * The timers that may yet fire, each with its owner.
 * @type {Map<{ close(): void }, import("ext:hookhost/host/owner.js").Plugin>}
 */
const armed = new primordials.SafeMap();

/** A timer that is not due for an hour would keep its plugin's data for as long. */
export function stopTimersOfUnloaded() {
  for (const [timer, owner] of armed) if (owner.unloaded) timer.close();
}

/**
 * Runs a callback that may throw or be terminated, neither of which reaches the caller.
 *
 * @param {string} what How the log introduces an error.
 * @param {() => unknown} callback
 * @returns {boolean} False if it was terminated.
 */
export function runGuarded(what, callback) {
  return ops.op_hookhost_guarded(() => {
    try {
      callback();
    } catch (error) {
      report(what, error);
    }
  });
}

/** If the running code is out of time, waits here for the interrupt that terminates it. */
export function stopIfOverdue() {
  while (ops.op_hookhost_is_overdue()) for (let step = 0; step < 1000; step++);
}

/**
 * @param {(...args: unknown[]) => unknown} callback
 * @param {() => void} [cancel] Keeps the timer from firing again.
 * @returns {(...args: unknown[]) => void}
 */
function owned(callback, cancel) {
  const plugin = currentPlugin();
  const context = core.getAsyncContext();
  return (...args) => {
    if (plugin.unloaded) return cancel?.();
    const outer = core.getAsyncContext();
    core.setAsyncContext(context);
    const returned = runGuarded("uncaught error in a timer", () => callback(...args));
    core.setAsyncContext(outer);
    if (!returned) cancel?.();
  };
}

/**
 * The global functions, `node:timers` and its promises all go through these two classes.
 *
 * @param {{ Timeout: any, Immediate: any, kDestroy: symbol }} timers
 */
export function ownTimers({ Timeout, Immediate, kDestroy }) {
  const [arm] = Object.getOwnPropertySymbols(Timeout.prototype).filter((key) => key.description === "createTimer");
  const armUnowned = Timeout.prototype[arm];
  Timeout.prototype[arm] = function () {
    const id = armUnowned.call(this);
    const fire = owned(this._timer._onTimeout, () => this.close());
    this._timer._onTimeout = () => {
      fire();
      if (this._destroyed) armed.delete(this);
    };
    armed.set(this, currentPlugin());
    return id;
  };
  const destroy = Timeout.prototype[kDestroy];
  Timeout.prototype[kDestroy] = function () {
    armed.delete(this);
    destroy.call(this);
  };

  const callbackKey = Symbol("callback");
  Object.defineProperty(Immediate.prototype, "_onImmediate", {
    get() {
      return this[callbackKey];
    },
    set(callback) {
      this[callbackKey] = callback && owned(callback);
    },
  });
}

/**
 * Stopping a tick must not unwind the queue, and a tick that queues another must be stopped too.
 *
 * @param {{ nextTick: (callback: unknown, ...args: unknown[]) => void }} ticks
 */
export function guardTicks(ticks) {
  const enqueue = ticks.nextTick;
  /**
   * @param {Function} callback
   * @param {unknown[]} args
   */
  const run = (callback, args) =>
    runGuarded("uncaught error", () => {
      stopIfOverdue();
      callback(...args);
    });
  ticks.nextTick = function nextTick(callback, ...args) {
    // Node's own function has the right complaint about anything else.
    return typeof callback === "function" ? enqueue(run, callback, args) : enqueue(callback);
  };
}
