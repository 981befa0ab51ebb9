// `client._client`: the layer of the SDK that turns options into a request, and a response into a result.

import { createHostFetch } from "ext:hookhost/context/host-fetch.js";

/**
 * @typedef {object} Options
 * @property {string} [url]
 * @property {string} [baseUrl]
 * @property {string} [method]
 * @property {Record<string, unknown>} [path]
 * @property {Record<string, unknown>} [query]
 * @property {unknown} [body]
 * @property {HeadersInit} [headers]
 * @property {AbortSignal} [signal]
 * @property {(request: Request) => Promise<Response>} [fetch]
 * @property {"auto" | "arrayBuffer" | "blob" | "json" | "stream" | "text"} [parseAs]
 * @property {"data" | "fields"} [responseStyle]
 * @property {boolean} [throwOnError]
 * @property {(event: {data: unknown}) => void} [onSseEvent]
 */

const METHODS = ["delete", "get", "head", "options", "patch", "post", "put"];

/**
 * @param {string} plugin
 * @param {{serverOrigin: string, directory: string}} place
 */
export function createTransport(plugin, { serverOrigin, directory }) {
  /** @type {Options} */
  let config = {
    baseUrl: serverOrigin,
    fetch: createHostFetch(plugin),
    headers: new Headers({ "content-type": "application/json", "x-opencode-directory": encodeURIComponent(directory) }),
    parseAs: "auto",
  };
  const interceptors = { request: new Interceptors(), response: new Interceptors(), error: new Interceptors() };

  /** @param {Options} options */
  async function exchange(options) {
    const { method, headers, signal } = options;
    const body = options.body ? JSON.stringify(options.body) : undefined;
    const request = await interceptors.request.pass(new Request(buildUrl(options), { method, headers, signal, body }), options);
    const response = await interceptors.response.pass(await (options.fetch ?? fetch)(request), request, options);
    return { request, response };
  }

  /** @param {Options} given */
  async function request(given) {
    const options = merge(config, given);
    const { request, response } = await exchange(options);
    if (response.ok) {
      const data = await readData(response, options);
      return options.responseStyle === "data" ? data : { data, request, response };
    }
    const error = (await interceptors.error.pass(jsonOrText(await response.text()), response, request, options)) || {};
    if (options.throwOnError) throw toError(error, response);
    return options.responseStyle === "data" ? undefined : { error, request, response };
  }

  /** @param {Options} options */
  async function* events(options) {
    if (options.signal?.aborted) return;
    const { response } = await exchange(options);
    if (!response.ok || !response.body) throw toError(jsonOrText(await response.text()), response);
    let pending = "";
    const decoder = new TextDecoder();
    for await (const chunk of response.body) {
      const blocks = (pending + decoder.decode(chunk, { stream: true })).split("\n\n");
      pending = blocks.pop() ?? "";
      for (const block of blocks) {
        const lines = block.split("\n").filter((line) => line.startsWith("data:"));
        if (lines.length === 0) continue;
        const data = jsonOrText(lines.map((line) => line.slice("data:".length).trim()).join("\n"));
        options.onSseEvent?.({ data });
        yield data;
      }
    }
  }

  /** @param {string} method */
  const shorthand = (method) =>
    Object.assign((/** @type {Options} */ options) => request({ ...options, method }), {
      sse: async (/** @type {Options} */ options) => ({ stream: events(merge(config, { ...options, method })) }),
    });

  return {
    ...Object.fromEntries(METHODS.map((name) => [name, shorthand(name.toUpperCase())])),
    buildUrl,
    getConfig: () => ({ ...config }),
    setConfig: (/** @type {Options} */ changes) => ({ ...(config = merge(config, changes)) }),
    interceptors,
    request,
  };
}

/** Functions that may each replace a request, a response or an error. */
class Interceptors {
  /** @type {(Function | undefined)[]} */
  #steps = [];

  /** @param {Function} step */
  use(step) {
    return this.#steps.push(step) - 1;
  }

  /** @param {Function | number} step The function, or what `use` returned for it. */
  eject(step) {
    this.#steps = this.#steps.map((other, index) => (other === step || index === step ? undefined : other));
  }

  /**
   * @template T
   * @param {T} value
   * @param {unknown[]} details
   */
  async pass(value, ...details) {
    for (const step of this.#steps) if (step) value = await step(value, ...details);
    return value;
  }
}

/**
 * @param {Options} base
 * @param {Options} changes
 * @returns {Options}
 */
function merge(base, changes) {
  const headers = new Headers(base.headers);
  for (const [name, value] of new Headers(changes.headers)) headers.set(name, value);
  return { ...base, ...changes, fetch: changes.fetch ?? base.fetch, headers };
}

/** @param {Options} options */
function buildUrl({ baseUrl = "", url = "", path, query }) {
  const filled = url.replace(/\{(\w+)\}/g, (slot, name) => encodeURIComponent(String(path?.[name] ?? slot)));
  const search = Object.entries(query ?? {})
    .flatMap(([name, value]) => [value ?? []].flat().map((item) => `${name}=${encodeURIComponent(String(item))}`))
    .join("&");
  return baseUrl + filled + (search && `?${search}`);
}

/**
 * @param {Response} response
 * @param {Options} options
 */
async function readData(response, { parseAs = "auto" }) {
  if (!response.body) return {};
  if (parseAs === "stream") return response.body;
  return parseAs === "auto" ? jsonOrText(await response.text()) : response[parseAs]();
}

/** @param {string} text */
function jsonOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/**
 * @param {any} body
 * @param {Response} response
 */
function toError(body, { status }) {
  if (body instanceof Error) return body;
  const message = [body, body?.data?.message, body?.message, body?.name].find((text) => text && typeof text === "string");
  return new Error(message ?? `the agent answered with status ${status}`, { cause: { body, status } });
}
