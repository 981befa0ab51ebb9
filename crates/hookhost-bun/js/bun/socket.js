// `Bun.listen` and `Bun.connect`, for TCP and Unix sockets.

import { host } from "./main.js";
import { asBinaryType, copyBytes } from "./bytes.js";
import { Acceptor, bareHost } from "./listener.js";
import { unsupported } from "./missing.js";

class Socket {
  #connection;
  #writer;
  #handlers;
  #open = true;

  /**
   * @param {Deno.Conn} connection
   * @param {any} handlers
   * @param {unknown} data
   */
  constructor(connection, handlers, data) {
    this.#connection = connection;
    this.#writer = connection.writable.getWriter();
    this.#handlers = handlers;
    this.data = data;
    this.localAddress = connection.localAddr.hostname;
    this.localPort = connection.localAddr.port;
    this.remoteAddress = connection.remoteAddr.hostname;
    this.remotePort = connection.remoteAddr.port;
    this.#emit("open");
    /** Settles when the socket has closed. */
    this.closed = this.#read();
  }

  get readyState() {
    return this.#open ? 1 : -1;
  }

  /**
   * @param {string} event
   * @param {unknown[]} args
   */
  #emit(event, ...args) {
    try {
      this.#handlers[event]?.(this, ...args);
    } catch (error) {
      if (this.#handlers.error) this.#handlers.error(this, error);
      else reportError(error);
    }
  }

  async #read() {
    const buffer = new Uint8Array(64 * 1024);
    let failure;
    try {
      for (let count; (count = await this.#connection.read(buffer)) !== null;) {
        this.#emit("data", asBinaryType(buffer.slice(0, count), this.#handlers.binaryType));
      }
      if (this.#open) this.#emit("end");
    } catch (error) {
      // Closing our own end interrupts the read.
      if (this.#open) failure = error;
    }
    this.end();
    this.#emit("close", failure);
  }

  /**
   * Takes all of `data`, so `drain` is never called.
   * @param {unknown} data
   */
  write(data) {
    if (!this.#open) return -1;
    const bytes = copyBytes(data);
    // A broken connection is reported by the reading side.
    this.#writer.write(bytes).catch(() => {});
    return bytes.length;
  }

  /** @param {unknown} [data] */
  end(data) {
    const count = data === undefined ? 0 : this.write(data);
    if (this.#open) this.#writer.close().catch(() => {});
    this.#open = false;
    return count;
  }

  close() {
    this.end();
  }

  terminate() {
    if (this.#open) this.#writer.abort().catch(() => {});
    this.#open = false;
  }

  /** Writes are never held back. */
  flush() {}

  ref() {
    this.#connection.ref();
  }

  unref() {
    this.#connection.unref();
  }

  [Symbol.dispose]() {
    this.end();
  }
}

/** @param {any} options */
export async function connect(options) {
  const { unix, hostname = "localhost", port, tls } = options;
  if (tls) throw unsupported('the "tls" option of Bun.connect');
  let connection;
  try {
    connection = await Deno.connect(
      unix ? { transport: "unix", path: unix } : { hostname: bareHost(hostname), port: Number(port) },
    );
  } catch (error) {
    options.socket.connectError?.({ data: options.data }, error);
    throw error;
  }
  return new Socket(connection, options.socket, options.data);
}

/** @param {any} options */
export function listen(options) {
  /** @type {Set<Socket>} */
  const sockets = new Set();
  host.takeOverAddress(options.unix ?? options.port);
  const acceptor = Acceptor.open(options, (connection) => {
    const socket = new Socket(connection, options.socket, server.data);
    sockets.add(socket);
    socket.closed.then(() => sockets.delete(socket));
  });
  const { listener } = acceptor;
  const letGo = host.holdAddress(options.unix ?? options.port, (isTakenOver) => {
    if (isTakenOver) acceptor.offer();
    server.stop(true);
  });
  let stopped = false;
  const server = {
    hostname: options.hostname,
    port: listener.addr.port,
    unix: options.unix,
    data: options.data,
    ref: () => listener.ref(),
    unref: () => listener.unref(),
    /** @param {boolean} [force] Also ends the connections that are open. */
    stop(force) {
      letGo();
      if (!stopped) acceptor.close();
      stopped = true;
      if (force) for (const socket of sockets) socket.terminate();
    },
    [Symbol.dispose]: () => server.stop(true),
  };
  return server;
}
