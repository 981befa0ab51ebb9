// Makes the servers of Deno's own API close with their plugin.
//
// Deno frees a port only some time after it is closed. So each plugin gets a view of the socket, and
// one whose address a new version takes over is handed on, still open.

import { core } from "ext:core/mod.js";
import { holdAddress, takeOverAddress } from "ext:hookhost/containment/servers.js";

/** @type {Map<string, any>} */
const offered = new Map();

/**
 * @template {{ close(): unknown }} Socket
 * @param {string} kind
 * @param {{ port?: number, path?: string, hostname?: string }} place
 * @param {() => Socket} open
 * @returns {{ socket: Socket, isHeld: boolean, ended: Promise<void>, end(close?: () => unknown): void }}
 */
function lease(kind, { port, path, hostname }, open) {
  const key = `${kind} ${hostname} ${path ?? port}`;
  takeOverAddress(path ?? port);
  const socket = offered.get(key) ?? open();
  offered.delete(key);
  const offer = () => {
    offered.set(key, socket);
    queueMicrotask(() => offered.delete(key) && socket.close());
  };
  const letGo = holdAddress(path ?? port, (isTakenOver) => held.end(isTakenOver ? offer : undefined));
  const { promise: ended, resolve } = Promise.withResolvers();
  const held = {
    socket,
    isHeld: true,
    ended,
    end(close = () => socket.close()) {
      if (!held.isHeld) return;
      held.isHeld = false;
      letGo();
      resolve(close());
    },
  };
  return held;
}

/**
 * @param {string} name `listen`, `listenTls` or `listenDatagram`.
 * @param {(options: unknown) => any} open Deno's function of that name.
 * @param {any} options
 */
export function listen(name, open, options) {
  const held = lease(name, options, () => open(options));
  const { socket } = held;
  const take = name === "listenDatagram" ? "receive" : "accept";

  /** A wait that outlasts this plugin is left for the next holder. */
  async function next(/** @type {unknown[]} */ ...args) {
    while (held.isHeld) {
      const waiting = (socket.waiting ??= socket[take](...args));
      await Promise.race([waiting.catch(() => {}), held.ended]);
      if (!held.isHeld || socket.waiting !== waiting) continue;
      socket.waiting = undefined;
      return await waiting;
    }
    throw new Deno.errors.BadResource("Listener has been closed");
  }

  const own = {
    __proto__: null,
    [take]: next,
    close: () => held.end(),
    [Symbol.dispose]: () => held.end(),
    async *[Symbol.asyncIterator]() {
      try {
        for (;;) yield await next();
      } catch (error) {
        if (held.isHeld) throw error;
      } finally {
        held.end();
      }
    },
  };
  return new Proxy(socket, {
    get(_, key) {
      const value = Reflect.get(own, key) ?? socket[key];
      return typeof value === "function" ? value.bind(socket) : value;
    },
  });
}

/** @param {any[]} args */
export function serve(...args) {
  const options = args.find((argument) => typeof argument === "object") ?? {};
  const handler = args.find((argument) => typeof argument === "function") ?? options.handler;
  const { serve: start } = core.loadExtScript("ext:deno_http/00_serve.ts");
  if (typeof handler !== "function") return start(...args);

  let isNew = false;
  const held = lease("serve", { port: 8000, ...options }, () => {
    isNew = true;
    const cut = new AbortController();
    /** @type {any} */
    const socket = { close: () => cut.abort() };
    const receive = (/** @type {unknown} */ request, /** @type {unknown} */ info) => socket.receive(request, info);
    socket.server = start({ ...options, signal: cut.signal }, receive);
    return socket;
  });
  const { server } = held.socket;
  const context = core.getAsyncContext();
  held.socket.receive = (/** @type {unknown[]} */ ...request) => {
    // Requests come from native code, which does not know whose server this is.
    const outer = core.getAsyncContext();
    core.setAsyncContext(context);
    try {
      return handler(...request);
    } finally {
      core.setAsyncContext(outer);
    }
  };
  if (!isNew) options.onListen?.(server.addr);
  if (options.signal?.aborted) held.end();
  options.signal?.addEventListener("abort", () => held.end());

  const shutdown = () => {
    held.end(() => server.shutdown());
    return held.ended;
  };
  const finished = Promise.race([server.finished, held.ended]);
  return { ...server, finished, shutdown, [Symbol.asyncDispose]: shutdown };
}
