// OpenCode 1 runs the flat hooks itself, so hookhost gets only what the nested ones need.

import { isMainThread } from "node:worker_threads";
import { passDiagnostics } from "./diagnostics.js";
import { outputOf, Plugins, reasonOf } from "./plugins.js";
import { SETTINGS } from "./settings.js";

const HOOKS = ["tool.execute.before", "experimental.text.complete"];
const EVENTS = /^(session\.(created|idle|error)|file\.edited|command\.executed|installation\.updated|tui\..*)$/;
const LEVELS = ["debug", "info", "warn", "error"];
const TOAST_TITLE = "hookhost";

/** The folders that have a forwarder, of any release: there may be a global one and a project's. */
const served = (/** @type {any} */ (globalThis)[Symbol.for("hookhost.served")] ??= new Set());

/** @param {{ client: any, directory: string }} context */
export async function server({ client, directory }) {
  if (served.has(directory)) return {};
  served.add(directory);
  let conversation = "";

  /** @type {(level: string, message: string) => void} */
  const log = (level, message) => {
    const body = { service: "hookhost", level: LEVELS.includes(level) ? level : "debug", message };
    client.app.log({ body }).catch(() => {});
  };
  const plugins = new Plugins(SETTINGS.command, directory, {
    log,
    client: (call) => relay(client, call),
    conversation: () => conversation,
    tell(_, message) {
      log("error", message);
      client.tui?.showToast({ body: { title: TOAST_TITLE, message, variant: "error", duration: 15_000 } }).catch(() => {});
      // The terminal interface runs plugins in a worker. Without it, nobody sees a toast.
      if (isMainThread) console.error(`hookhost: ${message}`);
    },
  });

  /** @type {(hook: string) => (input: object, output: object) => Promise<void>} */
  const forward = (hook) => async (input, output) => update(output, await plugins.pass(hook, input, output));

  return {
    ...Object.fromEntries(HOOKS.map((hook) => [hook, forward(hook)])),

    /** @type {(input: any, output: any) => Promise<void>} */
    async "tool.execute.after"(input, output) {
      // First, so that a redactor sees what the model will.
      await passDiagnostics(plugins, directory, input, output);
      update(output, await plugins.pass("tool.execute.after", input, output));
    },

    /** @type {(input: object, output: object) => Promise<void>} */
    async "chat.message"(input, output) {
      const answer = await plugins.dispatch("chat.message", input, output);
      // OpenCode shows a throw here as a server error, without its reason.
      if (answer.by && ["deny", "ask"].includes(answer.decision)) plugins.tell(`Your message was not sent: ${reasonOf(answer)}`);
      update(output, outputOf(answer));
    },

    /** @type {(input: object, output: object) => Promise<void>} */
    async "command.execute.before"(input, output) {
      const changed = await plugins.pass("command.execute.before", input, output);
      // OpenCode has expanded the command by now, and would run it as it was.
      if ("arguments" in changed) throw new Error("A plugin rewrote this command's arguments, which OpenCode cannot take");
      update(output, changed);
    },

    /** @param {{ event: { type: string, properties?: any } }} input */
    async event({ event }) {
      const { info, title } = event.properties ?? {};
      // Passing on our own toast could fail in turn, and show another.
      if (!EVENTS.test(event.type) || (event.type === "tui.toast.show" && title === TOAST_TITLE)) return;
      const startsConversation = event.type === "session.created" && !info?.parentID;
      if (startsConversation) conversation = info?.id ?? "";
      await plugins.emit(event);
      if (startsConversation) await tellOfIdleHooks(plugins);
    },

    async dispose() {
      served.delete(directory);
      await plugins.close();
    },
  };
}

/**
 * The tool and session hooks of a plugin for OpenCode 2 are flat ones to hookhost, so neither program runs them.
 * @param {Plugins} plugins
 */
async function tellOfIdleHooks(plugins) {
  if (!plugins.isRunning) return;
  const { plugins: reports } = await plugins.request("plugins").catch(() => ({ plugins: [] }));
  for (const { id, entryPoint, hooks } of reports) {
    const idle = hooks.filter((/** @type {string} */ hook) => /^(tool\.execute|session)\./.test(hook));
    if (["setup", "effect"].includes(entryPoint) && idle.length > 0) {
      plugins.tell(`${id} is for OpenCode 2, and these of its hooks do not run in OpenCode 1: ${idle.join(", ")}`);
    }
  }
}

/**
 * @param {any} client
 * @param {{ method: string, path: string, query: object, body: unknown }} call
 */
async function relay(client, { method, path, query, body }) {
  const { data, error, response } = await client._client.request({ method, url: path, query, body: body ?? undefined });
  if (response.ok) return { result: data ?? null };
  return { error: { code: response.status, message: response.statusText, data: error } };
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
