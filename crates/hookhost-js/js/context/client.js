// `client`. Logging needs nothing more; the HTTP layer is loaded with the first other call.

import { core } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";
import { OPERATIONS } from "ext:hookhost/context/operations.js";

const { op_client_send } = ops;

/** @type {() => typeof import("ext:hookhost/context/http.js")} */
const http = core.createLazyLoader("ext:hookhost/context/http.js");

/** @typedef {import("ext:hookhost/context/http.js").Options} Options */

const LEVELS = ["debug", "info", "warn", "error"];

/**
 * @param {string} plugin
 * @param {{serverOrigin: string, directory: string}} place
 */
export function createClient(plugin, place) {
  /** @type {Record<string, any> | undefined} */
  let loaded;
  /** @returns {Record<string, any>} */
  const transport = () => (loaded ??= http().createTransport(plugin, place));

  // As in the SDK, the client and each of its groups have a `_client`.
  const prototype = Object.defineProperty({}, "_client", { get: transport });
  const client = Object.create(prototype);
  for (const [name, route] of Object.entries(OPERATIONS)) {
    const groups = name.split(".");
    const last = /** @type {string} */ (groups.pop());
    const group = groups.reduce((parent, key) => (parent[key] ??= Object.create(prototype)), client);
    group[last] = (/** @type {Options | undefined} */ options) => {
      const [method, url] = route.split(" ");
      const send = method === "SSE" ? transport().get.sse : transport()[method.toLowerCase()];
      return send({ url, ...options });
    };
  }
  client.app.log = (/** @type {unknown[]} */ ...args) => log(plugin, place.serverOrigin, args);
  return client;
}

/**
 * @param {string} plugin
 * @param {string} origin
 * @param {any[]} args
 */
async function log(plugin, origin, args) {
  const body = toJson({ service: plugin, level: "info", ...logRecord(args) });
  await op_client_send({ plugin, operation: "app.log", method: "POST", path: "/log", query: [], body });
  if (args[0]?.responseStyle === "data") return true;
  // Few callers look at these, and making one loads the whole of `fetch`.
  return {
    data: true,
    get request() {
      return new Request(`${origin}/log`, { method: "POST", body });
    },
    get response() {
      return Response.json(true);
    },
  };
}

/**
 * Accepts `({body})` as the SDK does, and also `(record)`, `(message, extra)` and `(level, message, extra)`.
 * @param {any[]} args
 */
function logRecord(args) {
  const [first, ...rest] = args;
  if (typeof first === "object" && first !== null && !(first instanceof Error)) {
    const record = first.body ?? first;
    if (record.message === undefined) return { message: toText(record) };
    const { service, level, message, extra, ...others } = record;
    return {
      ...(service && { service }),
      ...(level && { level }),
      message: toText(message),
      extra: extra ?? (Object.keys(others).length > 0 ? others : undefined),
    };
  }
  const leveled = LEVELS.includes(first) && rest.length > 0;
  const words = leveled ? rest : args;
  const extra = words.length > 1 && words.at(-1)?.constructor === Object ? words.pop() : undefined;
  return { level: leveled ? first : "info", message: words.map(toText).join(" "), extra };
}

/** @param {unknown} value */
const toText = (value) => (typeof value === "string" ? value.toWellFormed() : Deno.inspect(value));

/**
 * JSON that logging cannot fail on: an `extra` with a cycle or a BigInt is shown as text.
 * @param {{extra?: unknown, [key: string]: unknown}} record
 */
function toJson(record) {
  try {
    return JSON.stringify(record);
  } catch {
    return JSON.stringify({ ...record, extra: { value: Deno.inspect(record.extra) } });
  }
}
