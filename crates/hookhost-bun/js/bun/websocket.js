// The server's end of a WebSocket, with Bun's topics.

import { asBinaryType, toBytes } from "./bytes.js";

/** The sockets of one server. */
export class Hub {
  /** @type {Set<ServerWebSocket>} */
  sockets = new Set();

  /**
   * @param {WebSocket} socket
   * @param {() => any} handlers The server's `websocket` option, which a reload replaces.
   * @param {unknown} data
   * @param {string | undefined} remoteAddress
   */
  accept(socket, handlers, data, remoteAddress) {
    const client = Object.assign(new ServerWebSocket(socket, this, handlers), { data, remoteAddress });
    socket.binaryType = "arraybuffer";
    socket.addEventListener("open", () => {
      this.sockets.add(client);
      handlers().open?.(client);
    });
    socket.addEventListener("message", ({ data: message }) => {
      handlers().message?.(
        client,
        typeof message === "string" ? message : asBinaryType(toBytes(message), client.binaryType),
      );
    });
    socket.addEventListener("close", ({ code, reason }) => {
      this.sockets.delete(client);
      handlers().close?.(client, code || 1006, reason);
    });
  }

  /** @param {string} topic */
  subscribers(topic) {
    return [...this.sockets].filter((socket) => socket.isSubscribed(topic));
  }

  /**
   * @param {string} topic
   * @param {unknown} message
   * @param {ServerWebSocket} [except]
   */
  publish(topic, message, except) {
    const receivers = this.subscribers(topic).filter((socket) => socket !== except);
    return receivers.reduce((sent, socket) => socket.send(message) || sent, 0);
  }
}

class ServerWebSocket {
  #socket;
  #hub;
  #handlers;
  /** @type {Set<string>} */
  #topics = new Set();
  binaryType = "nodebuffer";

  /**
   * @param {WebSocket} socket
   * @param {Hub} hub
   * @param {() => any} handlers
   */
  constructor(socket, hub, handlers) {
    this.#socket = socket;
    this.#hub = hub;
    this.#handlers = handlers;
  }

  get readyState() {
    return this.#socket.readyState;
  }

  get subscriptions() {
    return [...this.#topics];
  }

  /**
   * @param {unknown} message
   * @returns {number} The bytes sent: 0 if the socket is closed.
   */
  send(message) {
    if (this.readyState !== WebSocket.OPEN) return 0;
    const bytes = toBytes(message);
    this.#socket.send(typeof message === "string" ? message : bytes);
    return bytes.length;
  }

  /** @param {string} text */
  sendText(text) {
    return this.send(text);
  }

  /** @param {unknown} bytes */
  sendBinary(bytes) {
    return this.send(toBytes(bytes));
  }

  getBufferedAmount() {
    return this.#socket.bufferedAmount;
  }

  close(code = 1000, reason = "") {
    this.#socket.close(code, reason);
  }

  terminate() {
    this.#socket.close();
  }

  /** @param {string} topic */
  subscribe(topic) {
    this.#topics.add(topic);
    return true;
  }

  /** @param {string} topic */
  unsubscribe(topic) {
    return this.#topics.delete(topic);
  }

  /** @param {string} topic */
  isSubscribed(topic) {
    return this.#topics.has(topic);
  }

  /**
   * @param {string} topic
   * @param {unknown} message
   */
  publish(topic, message) {
    return this.#hub.publish(topic, message, this.#handlers().publishToSelf ? undefined : this);
  }

  /**
   * @param {string} topic
   * @param {string} text
   */
  publishText(topic, text) {
    return this.publish(topic, text);
  }

  /**
   * @param {string} topic
   * @param {unknown} bytes
   */
  publishBinary(topic, bytes) {
    return this.publish(topic, toBytes(bytes));
  }

  /** @param {(socket: ServerWebSocket) => unknown} callback */
  cork(callback) {
    return callback(this);
  }
}
