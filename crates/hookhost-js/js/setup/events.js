// `event.subscribe`.

import { ops } from "ext:hookhost/ops.js";
import { createTranslator } from "ext:hookhost/setup/event-types.js";
import { newId } from "ext:hookhost/setup/messages.js";

/** @typedef {import("ext:hookhost/setup/index.js").Runtime} Runtime */
/** @typedef {{ types?: string[], signal?: AbortSignal }} Options */

const DONE = Object.freeze({ done: true, value: undefined });

/** @param {Runtime} runtime */
export function createEvents(runtime) {
  /** @type {Set<Subscription>} */
  const open = new Set();
  runtime.closers.push(() => open.forEach((subscription) => subscription.return()));
  return {
    /** @param {Options} [options] */
    subscribe(options = {}) {
      // The first reader hears what happens from now on, however late it starts to read.
      const unread = [new Subscription(runtime, options, open)];
      return { [Symbol.asyncIterator]: () => unread.pop() ?? new Subscription(runtime, options, open) };
    },
  };
}

class Subscription {
  /** @type {unknown[]} */
  #queue = [];
  /** @type {((result: IteratorResult<unknown>) => void)[]} */
  #readers = [];
  /**
   * Pending while the reader works. It lets the host wait until an event has been dealt with.
   * @type {PromiseWithResolvers<void> | undefined}
   */
  #busy;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #patience;
  #closed = false;
  #limits = ops.op_setup_facts();
  #translate = createTranslator();
  #runtime;
  #options;
  #open;
  #registration;

  /**
   * @param {Runtime} runtime
   * @param {Options} options
   * @param {Set<Subscription>} open
   */
  constructor(runtime, options, open) {
    this.#runtime = runtime;
    this.#options = options;
    this.#open = open.add(this);
    this.#registration = runtime.registrations.add("event.subscribe", [["event", ({ event }) => this.#hear(event)]]);
    options.signal?.addEventListener("abort", this.return);
    if (options.signal?.aborted) void this.return();
  }

  /** @param {any} flat */
  #hear(flat) {
    const { types } = this.#options;
    const properties = flat.properties ?? {};
    const events = this.#translate(flat.type, properties).filter(([type]) => !types || types.includes(type));
    // A renamed event keeps its flat name for a reader who asks for just that.
    if (events.length === 0 && types?.includes(flat.type)) events.push([flat.type, properties]);
    if (events.length === 0) return;

    for (const [index, [type, data]] of events.entries()) {
      const id = (index === 0 && flat.id) || newId("evt");
      this.#deliver({ id, created: Date.now(), type, location: { directory: this.#runtime.directory }, data });
    }
    if (!this.#busy) {
      this.#busy = Promise.withResolvers();
      // A reader is free to stop reading, so the wait ends before it would count as a timeout.
      this.#patience = setTimeout(this.#busy.resolve, this.#limits.hookTimeout / 2);
    }
    return this.#busy.promise;
  }

  /** @param {unknown} event */
  #deliver(event) {
    const reader = this.#readers.shift();
    if (reader) return reader({ done: false, value: event });
    if (this.#queue.length < this.#limits.maxQueuedEvents) this.#queue.push(event);
    else this.#runtime.registrations.warn("it subscribed to events and does not read them, so newer ones are dropped");
  }

  #caughtUp() {
    clearTimeout(this.#patience);
    this.#busy?.resolve();
    this.#busy = undefined;
  }

  /** @returns {Promise<IteratorResult<unknown>>} */
  async next() {
    if (this.#closed) return DONE;
    if (this.#queue.length > 0) return { done: false, value: this.#queue.shift() };
    this.#caughtUp();
    return await new Promise((resolve) => this.#readers.push(resolve));
  }

  return = async () => {
    this.#closed = true;
    this.#queue = [];
    this.#open.delete(this);
    this.#options.signal?.removeEventListener("abort", this.return);
    this.#caughtUp();
    for (const reader of this.#readers.splice(0)) reader(DONE);
    await this.#registration.dispose();
    return DONE;
  };

  [Symbol.asyncIterator]() {
    return this;
  }
}
