// Runs the steps of `auth` and `provider` hooks for `src/auth/`.

import { ops } from "ext:hookhost/ops.js";

/** @typedef {import("ext:hookhost/plugin.js").Plugin} Plugin */

/**
 * What Rust holds by number: sign-ins under way, loaders' options and open responses.
 *
 * @type {Map<number, any>}
 */
const objects = new Map();

/** @param {number} number */
function objectAt(number) {
  if (!objects.has(number)) throw new Error("the engine has restarted since this began; start again");
  return objects.get(number);
}

/**
 * @param {Plugin} plugin
 * @param {{ hook: number, method: number }} step
 */
function methodOf(plugin, { hook, method }) {
  const found = plugin.offers.auth[hook].methods?.[method];
  if (!found) throw new RangeError(`it has no sign-in method ${method}`);
  return found;
}

/**
 * @param {any} prompt
 * @param {Record<string, string>} inputs
 */
function applies({ when, condition }, inputs) {
  if (!when) return condition?.(inputs) ?? true;
  return when.key in inputs && (inputs[when.key] === when.value) === (when.op === "eq");
}

/**
 * Plugins expect a JSON body to be a string, as model SDKs send it.
 *
 * @param {Uint8Array} bytes
 */
function requestBody(bytes) {
  if (bytes.length === 0) return undefined;
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return bytes;
  }
}

/** @type {Record<string, (plugin: Plugin, step: any) => unknown>} */
export const STEPS = {
  nextPrompt(plugin, step) {
    /** @type {any[]} */
    const prompts = methodOf(plugin, step).prompts ?? [];
    const index = prompts.findIndex((prompt) => !Object.hasOwn(step.inputs, prompt.key) && applies(prompt, step.inputs));
    return index < 0 ? null : index;
  },

  validate(plugin, step) {
    /** @type {any[]} */
    const prompts = methodOf(plugin, step).prompts ?? [];
    return prompts.find((prompt) => prompt.key === step.key)?.validate?.(step.value);
  },

  async authorize(plugin, step) {
    const method = methodOf(plugin, step);
    if (!method.authorize) return null;
    const started = (await method.authorize(step.inputs)) ?? { type: "failed" };
    objects.set(step.object, started);
    return started;
  },

  callback: (_plugin, { object, code }) => objectAt(object).callback(code ?? undefined),

  async loader(plugin, { hook, provider, object }) {
    const auth = plugin.offers.auth[hook];
    if (!auth.loader) return null;
    const credential = async () => JSON.parse(await ops.op_hookhost_credential(object)) ?? undefined;
    const options = (await auth.loader(credential, provider)) ?? {};
    objects.set(object, options);
    return { options, provider, fetches: typeof options.fetch === "function" };
  },

  async fetch(_plugin, { object, loader, url, method, headers }) {
    const controller = new AbortController();
    /** @type {{ controller: AbortController, reader?: ReadableStreamDefaultReader<any> }} */
    const open = { controller };
    objects.set(object, open);
    const body = requestBody(ops.op_hookhost_take_bytes(object));
    const response = await objectAt(loader).fetch(url, { method, headers, body, signal: controller.signal });
    open.reader = response.body?.getReader();
    return { status: response.status, headers: [...response.headers] };
  },

  async read(_plugin, { object }) {
    const { done, value } = (await objectAt(object).reader?.read()) ?? { done: true };
    if (!done) ops.op_hookhost_give_bytes(object, typeof value === "string" ? new TextEncoder().encode(value) : value);
    return !done;
  },

  async release(_plugin, { object }) {
    const { controller, reader } = objects.get(object) ?? {};
    objects.delete(object);
    controller?.abort();
    await reader?.cancel();
  },

  models: (plugin, { hook, provider, auth }) =>
    plugin.offers.provider[hook].models?.(provider, { auth: auth ?? undefined }),
};
