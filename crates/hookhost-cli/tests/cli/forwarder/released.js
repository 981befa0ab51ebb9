// Written by `hookhost setup opencode`, which also updates and removes it.
// It passes OpenCode's actions to hookhost, which runs the nested hooks that OpenCode ignores.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const SETTINGS = { command: ["hookhost", "serve", "--nested-only"], deadline: 25000 };

/** Hooks whose action is blocked when hookhost cannot be asked. */
const GUARDED = ["tool.execute.before", "command.execute.before", "chat.message"];
const UNGUARDED = ["tool.execute.after", "experimental.text.complete"];
const EVENTS = /^(session\.(created|idle|error)|file\.edited|command\.executed|installation\.updated|tui\..*)$/;
const LEVELS = ["debug", "info", "warn", "error"];

/** The folders that have a forwarder already: there may be a global one and a project's. */
const served = (/** @type {any} */ (globalThis)[Symbol.for("hookhost.served")] ??= new Set());

/** One `hookhost serve` process. */
class Connection {
  /** @type {Map<number, { resolve(result: any): void, reject(error: Error): void }>} */
  #waiting = new Map();
  #lastId = 0;
  #child;
  #client;
  ended = false;

  /**
   * @param {any} client
   * @param {string} directory
   */
  constructor(client, directory) {
    const [program, ...args] = SETTINGS.command;
    this.#client = client;
    this.#child = spawn(program, args, { cwd: directory });
    let complaint = "";
    this.#child.stderr.on("data", (text) => (complaint = (complaint + text).slice(-2000)));
    this.#child.stdin.on("error", () => {});
    this.#child.on("error", (error) => this.#end(error.message));
    this.#child.on("close", () => this.#end(complaint.trim() || "it ended"));
    createInterface(this.#child.stdout).on("line", (line) => this.#receive(JSON.parse(line)));
  }

  /**
   * @param {string} method
   * @param {object} [params]
   * @returns {Promise<any>}
   */
  request(method, params) {
    const id = ++this.#lastId;
    /** @type {ReturnType<typeof setTimeout>} */
    let timer;
    return new Promise((resolve, reject) => {
      timer = setTimeout(reject, SETTINGS.deadline, new Error("it did not answer in time"));
      this.#waiting.set(id, { resolve, reject });
      this.#send({ id, method, params });
    }).finally(() => {
      clearTimeout(timer);
      this.#waiting.delete(id);
    });
  }

  /** @param {object} message */
  #send(message) {
    const line = JSON.stringify({ jsonrpc: "2.0", ...message }, (_, value) =>
      typeof value === "string" ? value.toWellFormed() : value,
    );
    this.#child.stdin.write(`${line}\n`);
  }

  /** @param {any} message */
  async #receive({ id, method, params, result, error }) {
    if (method === "log") {
      log(this.#client, params.level, `[${params.plugin}] ${params.message}`);
    } else if (method === "client") {
      this.#send({ id, ...(await callOpenCode(this.#client, params)) });
    } else if (error) {
      this.#waiting.get(id)?.reject(new Error(error.message));
    } else if (!method) {
      this.#waiting.get(id)?.resolve(result);
    }
  }

  /** @param {string} cause */
  #end(cause) {
    this.ended = true;
    for (const { reject } of this.#waiting.values()) reject(new Error(cause));
  }
}

/**
 * @param {any} client
 * @param {string} level
 * @param {string} message
 */
function log(client, level, message) {
  const body = { service: "hookhost", level: LEVELS.includes(level) ? level : "debug", message };
  client.app.log({ body }).catch(() => {});
}

/**
 * @param {any} client
 * @param {{ method: string, path: string, query: object, body: unknown }} call
 */
async function callOpenCode(client, { method, path, query, body }) {
  try {
    const request = { method, url: path, query, body: body ?? undefined };
    const { data, error, response } = await client._client.request(request);
    if (response.ok) return { result: data ?? null };
    return { error: { code: response.status, message: response.statusText, data: error } };
  } catch (error) {
    return { error: { code: 500, message: String(error) } };
  }
}

/**
 * OpenCode keeps its own references to `args` and `parts`, so they must change in place.
 * @param {any} target
 * @param {any} source
 */
function update(target, source) {
  const isObject = (/** @type {unknown} */ value) => typeof value === "object" && value !== null;
  if (Array.isArray(target)) target.length = source.length;
  for (const key of Object.keys(target)) if (!Object.hasOwn(source, key)) delete target[key];
  for (const [key, value] of Object.entries(source)) {
    const old = target[key];
    if (JSON.stringify(old) === JSON.stringify(value)) continue;
    const alike = isObject(old) && isObject(value) && Array.isArray(old) === Array.isArray(value);
    if (alike && Object.hasOwn(target, key)) update(old, value);
    else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
  }
}

/** @param {{ client: any, directory: string }} context */
export const Hookhost = async ({ client, directory }) => {
  if (served.has(directory)) return {};
  served.add(directory);
  let connection = new Connection(client, directory);
  /** @type {Connection["request"]} */
  const request = (method, params) => {
    if (connection.ended) connection = new Connection(client, directory);
    return connection.request(method, params);
  };
  /** @param {string} message */
  const tell = (message) => {
    log(client, "error", message);
    client.tui.showToast({ body: { title: "hookhost", message, variant: "error" } }).catch(() => {});
  };

  /** @param {string} hook */
  const forward = (hook) => async (/** @type {object} */ input, /** @type {object} */ output) => {
    const answer = await request("dispatch", { hook, input, output }).catch((error) => {
      if (!GUARDED.includes(hook)) return tell(`${hook} was not passed on: ${error.message}`);
      throw new Error(`Blocked, because hookhost could not ask the plugins: ${error.message}`);
    });
    if (answer?.decision === "deny") throw new Error(answer.reason);
    if (answer?.decision === "ask") {
      const reason = answer.reason ?? `${answer.by} wants this confirmed`;
      throw new Error(`${reason}: OpenCode lets no plugin ask the user, so it is denied`);
    }
    // OpenCode has expanded the command by now, and would run it as it was.
    if (hook === "command.execute.before" && "arguments" in answer.output) {
      throw new Error("A plugin rewrote this command's arguments, which OpenCode cannot take");
    }
    if (answer) update(output, answer.output);
  };

  return {
    ...Object.fromEntries([...GUARDED, ...UNGUARDED].map((hook) => [hook, forward(hook)])),

    /** @param {{ event: { type: string } }} input */
    async event(input) {
      if (!EVENTS.test(input.event.type)) return;
      try {
        await request("dispatch", { hook: "event", input });
        if (input.event.type !== "session.created") return;
        for (const { id, error } of (await request("plugins")).plugins) {
          if (error) tell(`${id} failed to load: ${error}`);
        }
      } catch (error) {
        tell(`${input.event.type} was not passed on: ${error}`);
      }
    },

    async dispose() {
      served.delete(directory);
      if (!connection.ended) await connection.request("shutdown").catch(() => {});
    },
  };
};
