// Where Rust and Deno's lazily loaded code enter this folder. See `src/containment/mod.rs`.

import { core, internals, primordials } from "ext:core/mod.js";
import { guardTicks, stopIfOverdue } from "ext:hookhost/host/timers.js";
import { ops } from "ext:hookhost/ops.js";

const { MathMin, NumberIsNaN, ReflectConstruct } = primordials;
const diverted = core.createLazyLoader("ext:hookhost/containment/diverted.js");
const denoServers = core.createLazyLoader("ext:hookhost/containment/deno-servers.js");
const adopt = core.createLazyLoader("ext:hookhost/containment/adopt.js");

ops.op_hookhost_divert_to(
  (/** @type {string} */ name, /** @type {unknown} */ a, /** @type {unknown} */ b, /** @type {unknown} */ c) =>
    diverted()[name](a, b, c),
);

// Now, since Node's other scripts take their own reference to it as they load.
guardTicks(core.loadExtScript("ext:deno_node/_next_tick.ts"));

/**
 * @param {string} specifier
 * @param {unknown} exported
 */
internals.builtinLoaded = (specifier, exported) => {
  adopt().ADOPTERS[specifier](exported);
  return exported;
};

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

/** Replaces the globals that cannot be contained at an op. */
internals.containGlobals = () => {
  keepErrorClasses();
  ownDenoServers();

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
