// Facts about the runtime, time, paths and versions.

import { core } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";
import { invalidArgument } from "./errors.js";

export { version } from "./version.js";

export const isMainThread = true;
/** What plugins print goes to a log, never to a terminal. */
export const enableANSIColors = false;

/** @type {typeof globalThis.fetch} */
export const fetch = (input, init) => globalThis.fetch(input, init);

export function nanoseconds() {
  return Math.round(performance.now() * 1e6);
}

/** @param {number | Date} until A number of milliseconds, or the moment to wake. */
export function sleep(until) {
  const delay = until instanceof Date ? until.getTime() - Date.now() : until;
  if (typeof delay !== "number") throw invalidArgument("sleep expects a number (milliseconds)");
  return new Promise((wake) => setTimeout(wake, Math.min(Math.max(0, delay), 2 ** 31 - 1)));
}

/** @param {number} milliseconds */
export function sleepSync(milliseconds) {
  if (typeof milliseconds !== "number" || milliseconds < 0)
    throw invalidArgument("sleepSync expects a number (milliseconds) that is not negative");
  // Short waits, so that a hook's deadline can end a long one.
  const cell = new Int32Array(new SharedArrayBuffer(4));
  const end = performance.now() + milliseconds;
  for (let left = milliseconds; left > 0; left = end - performance.now()) Atomics.wait(cell, 0, 0, Math.min(left, 10));
}

/** @param {string | URL} url */
export function fileURLToPath(url) {
  return process.getBuiltinModule("node:url").fileURLToPath(url);
}

/** @param {string} path */
export function pathToFileURL(path) {
  return process.getBuiltinModule("node:url").pathToFileURL(path);
}

/**
 * @param {string} specifier
 * @param {string} from The folder to resolve from, or a file in it.
 */
export function resolveSync(specifier, from) {
  const { resolve: absolute, join } = process.getBuiltinModule("node:path");
  const { createRequire, isBuiltin } = process.getBuiltinModule("node:module");
  if (isBuiltin(specifier)) return specifier.replace(/^(node:)?/, "node:");
  const place = from.startsWith("file:") ? fileURLToPath(from) : absolute(from);
  const isFile = process.getBuiltinModule("node:fs").statSync(place, { throwIfNoEntry: false })?.isFile();
  return createRequire(isFile ? place : join(place, "index.js")).resolve(specifier);
}

/**
 * @param {string} specifier
 * @param {string} from
 */
export async function resolve(specifier, from) {
  return resolveSync(specifier, from);
}

const STATES = ["pending", "fulfilled", "rejected"];

/** @param {unknown} value */
export function peek(value) {
  if (!(value instanceof Promise)) return value;
  const [state, result] = core.getPromiseDetails(value);
  return STATES[state] === "pending" ? value : result;
}

peek.status = (/** @type {unknown} */ value) =>
  value instanceof Promise ? STATES[core.getPromiseDetails(value)[0]] : "fulfilled";

export const semver = {
  /** @type {(version: unknown, range: unknown) => boolean} */
  satisfies: (candidate, range) => ops.op_bun_semver_satisfies(String(candidate), String(range)),
  /** @type {(left: unknown, right: unknown) => number} */
  order: (left, right) => ops.op_bun_semver_order(String(left), String(right)),
};
