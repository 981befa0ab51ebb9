// Where Rust and Deno's lazily loaded code enter this folder. See `src/containment/mod.rs`.

import { core, internals, primordials } from "ext:core/mod.js";
import { guardTicks, ownTimers, stopIfOverdue } from "ext:hookhost/host/timers.js";
import { adjustBuiltin } from "ext:hookhost/modules/main.js";
import { ops } from "ext:hookhost/ops.js";

const { MathMin, NumberIsNaN, ReflectConstruct } = primordials;
const diverted = core.createLazyLoader("ext:hookhost/containment/diverted.js");
const denoServers = core.createLazyLoader("ext:hookhost/containment/deno-servers.js");
/** @type {() => typeof import("ext:hookhost/containment/adopt.js")} */
const adopt = core.createLazyLoader("ext:hookhost/containment/adopt.js");

ops.op_hookhost_divert_to(
  (/** @type {string} */ name, /** @type {unknown} */ a, /** @type {unknown} */ b, /** @type {unknown} */ c) =>
    diverted()[name](a, b, c),
);

adjustBuiltin("ext:deno_node/_next_tick.ts", guardTicks);
adjustBuiltin("ext:deno_node/dgram.ts", (dgram) => adopt().ownDatagrams(dgram));
adjustBuiltin("ext:deno_node/internal/timers.mjs", ownTimers);
adjustBuiltin("ext:deno_node/net.ts", (net) => adopt().ownConnections(net));
adjustBuiltin("ext:deno_node/sqlite.ts", (sqlite) => adopt().refuseEmptyStatements(sqlite));
adjustBuiltin("node:process", (process) => adopt().ownListeners(process));

/**
 * `v8x` makes its errors with these globals, and `deno_core` panics if that fails. So they
 * can be replaced only by something that works.
 */
function keepErrorClasses() {
  for (const name of ["Error", "RangeError", "ReferenceError", "SyntaxError", "TypeError"]) {
    let current = Reflect.get(globalThis, name);
    Object.defineProperty(globalThis, name, {
      configurable: false,
      get: () => current,
      set(replacement) {
        try {
          ReflectConstruct(replacement, [""]);
        } catch (cause) {
          throw new primordials.TypeError(`${name} can only be replaced by a working constructor`, { cause });
        }
        current = replacement;
      },
    });
  }
}

function ownDenoServers() {
  const deno = /** @type {any} */ (Deno);
  for (const name of ["listen", "listenDatagram", "listenTls"]) {
    const open = deno[name];
    deno[name] = (/** @type {unknown} */ options) => denoServers().listen(name, open, options);
  }
  Object.defineProperty(deno, "serve", {
    value: (/** @type {unknown[]} */ ...args) => denoServers().serve(...args),
    writable: true,
  });
}

/** Neither Bun nor Node has these, and the command is built without what is behind them. */
function removeGraphics() {
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    if (/^(GPU|ImageBitmap|OffscreenCanvas|createImageBitmap)/.test(name)) Reflect.deleteProperty(globalThis, name);
  }
  Reflect.deleteProperty(Navigator.prototype, "gpu");
}

/** Replaces the globals that cannot be contained at an op. */
internals.containGlobals = () => {
  keepErrorClasses();
  ownDenoServers();
  removeGraphics();

  // Deno's own would exit a moment later, out of the caller's sight.
  /** @type {any} */ (globalThis).close = () => ops.op_exit();

  const waitNatively = Atomics.wait;
  // Short waits, so that a deadline can end a long one.
  Atomics.wait = function wait(/** @type {any} */ cells, /** @type {number} */ index, /** @type {any} */ value, timeout) {
    let left = NumberIsNaN(Number(timeout)) ? Infinity : Number(timeout);
    const end = performance.now() + left;
    for (;;) {
      const result = waitNatively(cells, index, value, MathMin(left, 10));
      left = end - performance.now();
      if (result !== "timed-out" || left <= 0) return result;
      stopIfOverdue();
    }
  };
};
