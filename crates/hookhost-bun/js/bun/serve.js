// `Bun.serve`, over Deno's HTTP server.

import { core } from "ext:core/mod.js";
import { toBytes } from "./bytes.js";
import { invalidArgument } from "./errors.js";
import { host } from "./main.js";
import { HttpListener } from "./listener.js";
import { compileRoutes } from "./routes.js";
import { Hub } from "./websocket.js";

/** @param {Deno.Addr} address */
function describe({ hostname = "", port }) {
  return { address: hostname, family: hostname.includes(":") ? "IPv6" : "IPv4", port };
}

/**
 * Bun lets a streamed body yield text, which is how plugins send server-sent events.
 * @param {Response} response
 */
function withByteBody(response) {
  // Reading `body` would turn a body of known length into a stream.
  const { source } = core.loadExtScript("ext:deno_fetch/23_response.js").toInnerResponse(response).body ?? {};
  if (source !== null || !response.body) return response;
  const encoder = new TransformStream({ transform: (chunk, controller) => controller.enqueue(toBytes(chunk)) });
  return new Response(response.body.pipeThrough(encoder), response);
}

class Server {
  #options;
  #route;
  #listener;
  #letGo;
  #hub = new Hub();
  /** The requests being answered: who sent each, and how to answer it early. @type {Map<Request, { peer: Deno.Addr, answer(response: Response): void }>} */
  #pending = new Map();
  /** @type {Promise<void> | undefined} */
  #stopped;

  /** @param {any} options */
  constructor(options) {
    this.#options = options;
    this.#route = compileRoutes(options.routes ?? options.static ?? {});
    const { BUN_PORT, PORT, NODE_PORT } = process.env;
    const port = options.port ?? BUN_PORT ?? PORT ?? NODE_PORT ?? 3000;
    const context = core.getAsyncContext();
    host.takeOverAddress(options.unix ?? port);
    this.#listener = HttpListener.open({ ...options, port }, (request, peer) => {
      // Requests come from native code, which does not know whose server this is.
      const outer = core.getAsyncContext();
      core.setAsyncContext(context);
      try {
        return this.#receive(request, peer);
      } finally {
        core.setAsyncContext(outer);
      }
    });
    this.#letGo = host.holdAddress(options.unix ?? port, () => this.stop(true));
    /** @type {number | undefined} */
    this.port = this.#listener.address.port;
    /** @type {string | undefined} */
    this.hostname = options.unix ? undefined : (options.hostname ?? "localhost");
    this.protocol = "http";
    this.development = Boolean(options.development);
    this.id = options.id ?? "";
  }

  get url() {
    if (this.hostname === undefined) return new URL(`unix://${this.#options.unix}`);
    return new URL(`http://${this.hostname.includes(":") ? `[${this.hostname}]` : this.hostname}:${this.port}`);
  }

  get address() {
    return this.#options.unix ?? describe(this.#listener.address);
  }

  get pendingRequests() {
    return this.#pending.size;
  }

  get pendingWebSockets() {
    return this.#hub.sockets.size;
  }

  /**
   * @param {Request} request
   * @param {Deno.Addr} peer
   * @returns {Promise<Response>}
   */
  #receive(request, peer) {
    return new Promise((answer) => {
      this.#pending.set(request, { peer, answer });
      this.#respond(request).then((response) => {
        this.#pending.delete(request);
        answer(response);
      });
    });
  }

  /** @param {Request} request */
  async #respond(request) {
    try {
      const handler = this.#route(request) ?? this.#options.fetch;
      if (!handler) return new Response(null, { status: 404 });
      const response = await handler.call(this, request, this);
      return response instanceof Response ? withByteBody(response) : new Response(null, { status: 204 });
    } catch (error) {
      return this.#recover(error);
    }
  }

  /** @param {unknown} error */
  async #recover(error) {
    try {
      const response = await this.#options.error?.call(this, error);
      if (response instanceof Response) return response;
      console.error(error);
    } catch (second) {
      console.error(second);
    }
    return new Response("Something went wrong!", { status: 500 });
  }

  /**
   * Calls the `fetch` handler without a connection.
   * @param {Request | string} input
   * @param {RequestInit} [init]
   */
  async fetch(input, init) {
    return this.#options.fetch.call(
      this,
      input instanceof Request ? input : new Request(new URL(input, this.url), init),
      this,
    );
  }

  /**
   * @param {Request} request
   * @param {{ data?: unknown, headers?: HeadersInit }} [options]
   */
  upgrade(request, options) {
    if (!this.#options.websocket)
      throw invalidArgument('To enable websocket support, set the "websocket" object in Bun.serve({})');
    const pending = this.#pending.get(request);
    if (
      !pending ||
      request.headers.get("upgrade")?.toLowerCase() !== "websocket" ||
      !request.headers.has("sec-websocket-key")
    )
      return false;
    const headers = new Headers(options?.headers);
    const protocol =
      headers.get("sec-websocket-protocol") ?? request.headers.get("sec-websocket-protocol")?.split(",")[0].trim();
    const { socket, response } = Deno.upgradeWebSocket(request, {
      protocol,
      idleTimeout: this.#options.websocket.idleTimeout ?? 120,
    });
    headers.delete("sec-websocket-protocol");
    for (const [name, value] of headers) response.headers.append(name, value);
    this.#hub.accept(socket, () => this.#options.websocket, options?.data, pending.peer.hostname);
    this.#pending.delete(request);
    pending.answer(response);
    return true;
  }

  /** @param {Request} request */
  requestIP(request) {
    const peer = this.#pending.get(request)?.peer;
    return peer?.hostname ? describe(peer) : null;
  }

  /**
   * @param {string} topic
   * @param {unknown} message
   */
  publish(topic, message) {
    return this.#hub.publish(topic, message);
  }

  /** @param {string} topic */
  subscriberCount(topic) {
    return this.#hub.subscribers(topic).length;
  }

  /** @param {any} options */
  reload(options) {
    this.#options = { ...this.#options, ...options };
    if (options.routes) this.#route = compileRoutes(options.routes);
    return this;
  }

  /** Requests have no idle limit here, so there is none to extend. */
  timeout() {}

  ref() {
    this.#listener.keepAlive("ref");
  }

  unref() {
    this.#listener.keepAlive("unref");
  }

  /** @param {boolean} [force] Also ends the connections that are open. */
  stop(force) {
    this.#letGo();
    if (force) for (const socket of this.#hub.sockets) socket.terminate();
    return (this.#stopped ??= this.#listener.close(Boolean(force)));
  }

  [Symbol.dispose]() {
    this.stop(true);
  }
}

/** @param {any} options */
export function serve(options) {
  if (typeof options?.fetch !== "function" && !options?.routes && !options?.static) {
    throw invalidArgument("Bun.serve() needs either a routes object or a fetch handler");
  }
  return new Server(options);
}
