// Adjusts parts of Node's API as they are first loaded.

import { core } from "ext:core/mod.js";
import { holdAddress, takeOverAddress } from "ext:hookhost/containment/servers.js";
import { report } from "ext:hookhost/host/errors.js";
import { currentPlugin } from "ext:hookhost/host/owner.js";
import { runGuarded } from "ext:hookhost/host/timers.js";

/** @typedef {import("ext:hookhost/host/owner.js").Plugin} Plugin */

/**
 * All plugins share `process`, but each one's listeners end with that plugin.
 *
 * @param {any} process
 */
export function ownListeners(process) {
  /** @type {WeakMap<Function, Plugin>} */
  const owners = new WeakMap();

  /** @param {Plugin} plugin */
  const exit = (plugin) => {
    for (const event of process.eventNames()) {
      for (const listener of process.listeners(event)) {
        if (owners.get(listener) !== plugin) continue;
        process.off(event, listener);
        try {
          if (event === "exit") listener.call(process, 0);
        } catch (error) {
          report("uncaught error in an exit listener", error);
        }
      }
    }
  };

  process.setMaxListeners(0);
  process.on("newListener", (/** @type {unknown} */ _, /** @type {Function} */ listener) => {
    const plugin = currentPlugin();
    owners.set(listener, plugin);
    plugin.exit = exit;
  });
}

/** Deno drops what a listener of these events throws. */
const UNREPORTED = new Set(/** @type {unknown[]} */ (["connect", "connection"]));

/**
 * Sockets and servers are called by native code, with no async context. This gives their events the
 * context of the code that last added a listener.
 *
 * @param {any} prototype
 */
function ownEvents(prototype) {
  const { emit, on } = prototype;
  /** @type {WeakMap<object, unknown>} */
  const contexts = new WeakMap();
  prototype.on = prototype.addListener = function (/** @type {unknown[]} */ ...args) {
    if (hasOwner()) contexts.set(this, core.getAsyncContext());
    return on.apply(this, args);
  };
  prototype.emit = function (/** @type {unknown[]} */ ...event) {
    if (!contexts.has(this) || (hasOwner() && !UNREPORTED.has(event[0]))) return emit.apply(this, event);
    const outer = core.getAsyncContext();
    let heard = true;
    core.setAsyncContext(contexts.get(this));
    runGuarded("uncaught error", () => (heard = emit.apply(this, event)));
    core.setAsyncContext(outer);
    return heard;
  };
}

function hasOwner() {
  return core.getAsyncContext()?.hookhostPlugin !== undefined;
}

/** @param {{ Server: any, Socket: any }} net */
export function ownConnections({ Server, Socket }) {
  ownEvents(Server.prototype);
  ownEvents(Socket.prototype);
  const { listen } = Server.prototype;
  Server.prototype.listen = function (/** @type {any[]} */ ...args) {
    const address = args[0]?.port ?? args[0]?.path ?? args[0];
    takeOverAddress(address);
    const result = listen.apply(this, args);
    const letGo = holdAddress(address, () => {
      this.close();
      this.closeAllConnections?.();
    });
    this.once("close", letGo);
    return result;
  };
}

/** @param {{ Socket: any }} dgram */
export function ownDatagrams({ Socket }) {
  ownEvents(Socket.prototype);
  const { bind } = Socket.prototype;
  Socket.prototype.bind = function (/** @type {any[]} */ ...args) {
    const port = Number(args[0]?.port ?? args[0]);
    const address = port && `udp ${port}`;
    // Deno frees the port only once the event loop has turned.
    if (takeOverAddress(address)) setTimeout(() => bind.apply(this, args));
    else bind.apply(this, args);
    const letGo = holdAddress(address, () => runGuarded("closing a socket failed", () => this.close()));
    this.once("close", letGo);
    return this;
  };
}

/**
 * SQLite compiles a text with no statement to a null pointer, which Deno goes on to read.
 *
 * @param {{ DatabaseSync: any }} sqlite
 */
export function refuseEmptyStatements({ DatabaseSync }) {
  const { prepare } = DatabaseSync.prototype;
  DatabaseSync.prototype.prepare = function (/** @type {unknown[]} */ ...args) {
    const statement = prepare.apply(this, args);
    try {
      // The one getter that checks the pointer.
      void statement.expandedSQL;
    } catch {
      throw Object.assign(new TypeError("The SQL text contains no statement"), { code: "ERR_INVALID_ARG_VALUE" });
    }
    return statement;
  };
}
