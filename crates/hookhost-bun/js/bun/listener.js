// Listening sockets, for `Bun.serve` and `Bun.listen`.
//
// Bun frees a port the moment its server stops, and plugins serve on it again at once: to test whether it is free,
// or to restart. Once Deno accepts on a port, it keeps it until the event loop has turned. So a server starts
// accepting a moment late, and a stopped one lingers a moment for its successor to take over.

import { core } from "ext:core/mod.js";
import { unsupported } from "./missing.js";

/**
 * @typedef {{ unix?: string, hostname?: string, port?: number | string, tls?: unknown }} Place
 * @typedef {(request: Request, peer: Deno.Addr) => Promise<Response>} Receiver
 */

/** @param {string} hostname */
export function bareHost(hostname) {
  return hostname === "localhost" ? "127.0.0.1" : hostname.replace(/^\[(.*)\]$/, "$1");
}

/** @param {Place} place */
function addressOf({ unix, hostname, port, tls }) {
  if (tls) throw unsupported('the "tls" option of Bun.serve and Bun.listen');
  return unix ? { transport: "unix", path: unix } : { hostname: bareHost(hostname || "0.0.0.0"), port: Number(port) };
}

/** @param {Place} place */
function openListener(place) {
  try {
    // `Deno.listen` would be held for the plugin a second time.
    return core.loadExtScript("ext:deno_net/01_net.js").listen(addressOf(place));
  } catch (error) {
    if (!(error instanceof Deno.errors.AddrInUse)) throw error;
    const message = `Failed to start server. Is ${place.unix ?? `port ${place.port}`} in use?`;
    throw Object.assign(new Error(message), { code: "EADDRINUSE", syscall: "listen", port: place.port });
  }
}

/** @param {Omit<Deno.Addr, "transport">} address */
const keyOf = ({ path, hostname, port }) => path ?? `${hostname} ${port}`;

/** @type {Map<string, HttpListener>} */
const lingering = new Map();

export class HttpListener {
  #listener;
  #cut = new AbortController();
  /** @type {Deno.HttpServer | undefined} */
  #server;
  /** @type {Receiver | undefined} */
  #receiver;

  /** @param {Deno.Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.address = listener.addr;
    queueMicrotask(() => this.#receiver && this.#start());
  }

  /**
   * @param {Place} place
   * @param {Receiver} receiver
   */
  static open(place, receiver) {
    const key = keyOf(addressOf(place));
    const listener = lingering.get(key) ?? new HttpListener(openListener(place));
    lingering.delete(key);
    listener.#receiver = receiver;
    return listener;
  }

  #start() {
    const { serveHttpOnListener } = core.loadExtScript("ext:deno_http/00_serve.ts");
    const unavailable = () => new Response(null, { status: 503 });
    /** @type {(request: Request, info: Deno.ServeHandlerInfo) => Response | Promise<Response>} */
    const handler = (request, { remoteAddr }) => this.#receiver?.(request, remoteAddr) ?? unavailable();
    this.#server = serveHttpOnListener(this.#listener, this.#cut.signal, handler, unavailable, () => {});
  }

  /** @param {"ref" | "unref"} change */
  keepAlive(change) {
    queueMicrotask(() => this.#server?.[change]());
  }

  /** @param {boolean} force Also ends the connections that are open. */
  async close(force) {
    this.#receiver = undefined;
    if (!this.#server) return this.#listener.close();
    const key = keyOf(this.address);
    lingering.set(key, this);
    await new Promise((wake) => setTimeout(wake, 0));
    if (lingering.get(key) !== this) return undefined;
    lingering.delete(key);
    if (force) this.#cut.abort();
    return force ? this.#server.finished : this.#server.shutdown();
  }
}

/** @type {Map<string, Acceptor>} */
const offered = new Map();

/** Deno frees a port some time after it is closed, so a listener that a new version wants is handed on instead. */
export class Acceptor {
  /** @type {((connection: Deno.Conn) => void) | undefined} */
  #receiver;
  /** @type {unknown} */
  #context;

  /** @param {Deno.Listener} listener */
  constructor(listener) {
    this.listener = listener;
    queueMicrotask(async () => {
      for await (const connection of listener) {
        core.setAsyncContext(this.#context);
        this.#receiver?.(connection);
      }
    });
  }

  /**
   * @param {Place} place
   * @param {(connection: Deno.Conn) => void} receiver
   */
  static open(place, receiver) {
    const key = keyOf(addressOf(place));
    const acceptor = offered.get(key) ?? new Acceptor(openListener(place));
    offered.delete(key);
    acceptor.#receiver = receiver;
    acceptor.#context = core.getAsyncContext();
    return acceptor;
  }

  /** Keeps it open for the code that is running now to open again. */
  offer() {
    const key = keyOf(this.listener.addr);
    offered.set(key, this);
    queueMicrotask(() => offered.delete(key) && this.listener.close());
  }

  close() {
    if (offered.get(keyOf(this.listener.addr)) !== this) this.listener.close();
  }
}
