// One `hookhost serve` process.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { SETTINGS } from "./settings.js";

/**
 * @typedef {object} Listener What hookhost can ask of us.
 * @property {(level: string, message: string) => void} log
 * @property {(call: any) => Promise<object>} client Gives the `result` or the `error` of a plugin's call.
 *
 * @typedef {object} Supervisor Follows a custom tool, which has no deadline.
 * @property {AbortSignal} signal
 * @property {(update: any) => void} progress
 * @property {(request: any) => Promise<boolean>} ask
 */

export const METHOD_NOT_FOUND = -32601;
const INSTALL =
  "install it from its npm package, from a release archive or with `cargo install --locked --path crates/hookhost-cli` in its source";

export class Connection {
  /** @type {Map<number, PromiseWithResolvers<any> & { supervisor?: Supervisor }>} */
  #waiting = new Map();
  #lastId = 0;
  #child;
  #listener;
  /** @type {{ at: number, cause: string } | undefined} */
  ended;

  /**
   * @param {string[]} command
   * @param {string} directory
   * @param {Listener} listener
   */
  constructor([program, ...args], directory, listener) {
    this.#listener = listener;
    /** @param {any} error */
    const notStarted = (error) =>
      this.#end(`\`${program}\` cannot be started (${error.code}); ${INSTALL}, then run \`hookhost setup opencode\``);
    try {
      const path = program.replace(/^~(?=\/)/, () => homedir());
      const child = (this.#child = spawn(path, args, { cwd: directory }));
      child.on("error", notStarted);
      let complaint = "";
      child.stderr.on("data", (text) => (complaint = (complaint + text).slice(-2000)));
      child.stdin.on("error", () => {});
      child.on("close", () => this.#end(complaint.trim() || "it ended"));
      // A line that is no message, as from a wrapper script, answers nothing.
      createInterface(child.stdout).on("line", (line) => this.#receive(line).catch(() => listener.log("warn", line)));
    } catch (error) {
      notStarted(error);
    }
  }

  /**
   * @param {string} method
   * @param {object} [params]
   * @param {Supervisor} [supervisor]
   * @returns {Promise<any>}
   */
  async request(method, params, supervisor) {
    if (this.ended) throw new Error(this.ended.cause);
    const id = ++this.#lastId;
    this.#send({ id, method, params });
    const answer = Promise.withResolvers();
    this.#waiting.set(id, { ...answer, supervisor });
    const cancel = () => this.#send({ method: "cancel", params: { request: id } });
    const giveUp = () => {
      cancel();
      answer.reject(new Error("it did not answer in time"));
    };
    const timer = supervisor ? undefined : setTimeout(giveUp, SETTINGS.deadline);
    supervisor?.signal.addEventListener("abort", cancel);
    if (supervisor?.signal.aborted) cancel();
    try {
      return await answer.promise;
    } finally {
      clearTimeout(timer);
      supervisor?.signal.removeEventListener("abort", cancel);
      this.#waiting.delete(id);
    }
  }

  async close() {
    await this.request("shutdown").catch(() => this.#child?.kill());
  }

  /** @param {object} message */
  #send(message) {
    const line = JSON.stringify({ jsonrpc: "2.0", ...message }, (_, value) =>
      typeof value === "string" ? value.toWellFormed() : value,
    );
    if (!this.ended) this.#child?.stdin.write(`${line}\n`);
  }

  /** @param {string} line */
  async #receive(line) {
    const { id, method, params, result, error } = JSON.parse(line);
    const supervisor = this.#waiting.get(params?.request)?.supervisor;
    if (method === "log") {
      this.#listener.log(params.level, `[${params.plugin}] ${params.message}`);
    } else if (method === "client") {
      const failed = (/** @type {unknown} */ cause) => ({ error: { code: 500, message: String(cause) } });
      this.#send({ id, ...(await this.#listener.client(params).catch(failed)) });
    } else if (method === "progress") {
      supervisor?.progress(params);
    } else if (method === "ask") {
      this.#send({ id, result: (await supervisor?.ask(params)) ?? false });
    } else if (error) {
      this.#waiting.get(id)?.reject(Object.assign(new Error(error.message), { code: error.code }));
    } else if (!method) {
      this.#waiting.get(id)?.resolve(result);
    }
  }

  /** @param {string} cause */
  #end(cause) {
    this.ended ??= { at: Date.now(), cause };
    for (const { reject } of this.#waiting.values()) reject(new Error(this.ended.cause));
  }
}
