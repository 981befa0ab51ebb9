// What one plugin has registered, and the handlers that put it on the bus.

import { restoreBuiltIns } from "ext:hookhost/host/built-ins.js";
import { register } from "ext:hookhost/hooks/hooks.js";
import { ops } from "ext:hookhost/ops.js";

/**
 * The name of a hook on the bus, and its handler.
 * @typedef {[point: string, handler: (...args: any[]) => any]} Listener
 */

/** @typedef {{ dispose: () => Promise<void> }} Registration */

export class Registrations {
  /** @type {Set<{ name: string, listeners: Listener[], served: boolean }>} */
  #entries = new Set();
  /**
   * The bus cannot take a handler back, so each point gets one that lasts, and the listeners behind it change.
   * @type {Map<string, Set<Listener[1]>>}
   */
  #points = new Map();
  /** @type {Set<string>} */
  #unserved = new Set();
  /** @type {{ tools: unknown[], removedTools: string[] }} */
  #tools = { tools: [], removedTools: [] };
  /** @type {Set<Promise<unknown>>} */
  #unfinished = new Set();
  #publishing = false;
  #plugin;
  #entryPoint;

  /**
   * @param {import("ext:hookhost/plugin.js").Plugin} plugin
   * @param {string} entryPoint
   */
  constructor(plugin, entryPoint) {
    this.#plugin = plugin;
    this.#entryPoint = entryPoint;
  }

  /**
   * @param {string} name What reports call it.
   * @param {Listener[] | undefined} listeners Without them, it is listed as unserved.
   * @returns {Registration}
   */
  add(name, listeners) {
    const entry = { name, listeners: listeners ?? [], served: listeners !== undefined };
    this.#entries.add(entry);
    this.#update();
    return { dispose: async () => void (this.#entries.delete(entry) && this.#update()) };
  }

  /**
   * Lists something that a served registration did, and that has no effect here.
   * @param {string} what
   */
  noteUnserved(what) {
    if (this.#unserved.has(what)) return;
    this.#unserved.add(what);
    if (this.#publishing) ops.op_hookhost_log(this.#plugin.id, "warn", `${what} has no effect in this host`);
    this.#publish();
  }

  /** @param {string} warning */
  warn(warning) {
    if (this.#plugin.warnings.has(warning)) return;
    this.#plugin.warnings.add(warning);
    if (this.#publishing) ops.op_hookhost_log(this.#plugin.id, "warn", warning);
    this.#publish();
  }

  /**
   * @param {unknown[]} tools
   * @param {string[]} removedTools
   */
  setTools(tools, removedTools) {
    this.#tools = { tools, removedTools };
    this.#publish();
  }

  /**
   * Makes the load wait for `work`, which the plugin need not await.
   * @param {Promise<unknown>} work
   */
  async finishing(work) {
    this.#unfinished.add(work);
    await work.finally(() => this.#unfinished.delete(work));
  }

  /** Ends the load. Nothing was published before, so a restart never shows a plugin without its guards. */
  async loaded() {
    await Promise.allSettled(this.#unfinished);
    this.#publishing = true;
    this.#publish();
    return this.#summary();
  }

  /** Reports go on showing what a disposed plugin had. */
  freezeSummary() {
    this.#publishing = false;
  }

  clear() {
    this.#entries.clear();
    this.#update();
  }

  #update() {
    for (const listeners of this.#points.values()) listeners.clear();
    for (const [point, handler] of [...this.#entries].flatMap((entry) => entry.listeners)) {
      (this.#points.get(point) ?? this.#listen(point)).add(handler);
    }
    this.#publish();
  }

  /** @param {string} point */
  #listen(point) {
    /** @type {Set<Listener[1]>} */
    const listeners = new Set();
    this.#points.set(point, listeners);
    const run = point === "event" ? together : inTurn;
    register(this.#plugin, point, (/** @type {unknown[]} */ ...args) => {
      // An earlier handler of this dispatch may have changed them.
      restoreBuiltIns();
      return run(listeners, args);
    });
    return listeners;
  }

  #publish() {
    if (this.#publishing) ops.op_setup_publish(this.#plugin.instance, JSON.stringify(this.#summary()));
  }

  #summary() {
    /** @param {boolean} served */
    const names = (served) => [...this.#entries].filter((entry) => entry.served === served).map((entry) => entry.name);
    return {
      ...this.#tools,
      entryPoint: this.#entryPoint,
      hooks: [...new Set(names(true))],
      unserved: [...new Set([...names(false), ...this.#unserved])],
      warnings: [...this.#plugin.warnings],
      idle: [...this.#points].filter(([, listeners]) => listeners.size === 0).map(([point]) => point),
    };
  }
}

/**
 * No listener waits for another, so each hears events in their order.
 *
 * @param {Set<Listener[1]>} listeners
 * @param {unknown[]} args
 */
function together(listeners, args) {
  return Promise.all(Array.from(listeners, async (listener) => listener(...args)));
}

/**
 * Only the listeners of the permission stage return anything: "ask" or "deny", with a reason.
 *
 * @param {Set<Listener[1]>} listeners
 * @param {unknown[]} args
 */
async function inTurn(listeners, args) {
  let objection;
  for (const listener of Array.from(listeners)) {
    if (!listeners.has(listener)) continue;
    const verdict = await listener(...args);
    if (verdict?.decision === "deny") return verdict;
    objection ??= verdict;
  }
  return objection;
}
