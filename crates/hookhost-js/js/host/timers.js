// Every timer belongs to the plugin that set it. It stops when that plugin is unloaded, and its
// callback can throw or be terminated without disturbing the timers behind it.

import { core } from "ext:core/mod.js";
import { report } from "ext:hookhost/host/errors.js";
import { currentPlugin } from "ext:hookhost/host/owner.js";
import { ops } from "ext:hookhost/ops.js";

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
    const returned = ops.op_hookhost_guarded(() => {
      try {
        callback(...args);
      } catch (error) {
        report("uncaught error in a timer", error);
      }
    });
    core.setAsyncContext(outer);
    if (!returned) cancel?.();
  };
}

/** The global functions, `node:timers` and its promises all go through these two classes. */
export function ownTimers() {
  const { Timeout, Immediate } = core.loadExtScript("ext:deno_node/internal/timers.mjs");

  const [arm] = Object.getOwnPropertySymbols(Timeout.prototype).filter((key) => key.description === "createTimer");
  const armUnowned = Timeout.prototype[arm];
  Timeout.prototype[arm] = function () {
    const id = armUnowned.call(this);
    this._timer._onTimeout = owned(this._timer._onTimeout, () => this.close());
    return id;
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
