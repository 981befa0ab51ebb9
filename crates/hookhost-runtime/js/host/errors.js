// Turns whatever a plugin throws into a message and a place, and reports what nobody catches.

import { core } from "ext:core/mod.js";
import { currentPlugin, log } from "ext:hookhost/host/owner.js";
import { ops } from "ext:hookhost/ops.js";

/** @type {(error: TypeError) => string | undefined} */
let explain = () => undefined;

/** @param {typeof explain} explainer Gives a sentence to add to the report of a `TypeError`. */
export function explainTypeErrors(explainer) {
  explain = explainer;
}

const RAISED = /^(Type|Reference|Syntax|Range|URI|Eval|Internal|Abort|Timeout|Shell|SQLite)Error$/;
const FRAME = /^\s+at .*?(file:\/\/\/.*?|(?<=[ (])\/.*?)(?:\?[^:/]*)?:(\d+):(\d+)\)?$/gm;
const LATE_PLACE = /(file:\/\/\/\S*):(\d+):(\d+)/g;

/**
 * A thrown value can be anything, including an object whose getters throw. Its stack is too long for
 * a verdict or a notice, so it goes to whoever listens for it.
 *
 * @param {any} error
 * @param {string} [escapedAs] What the log calls it, if no caller is there to take it.
 * @returns {{ message: string, location: string | undefined }}
 */
export function describe(error, escapedAs) {
  const message = attempt(() => messageOf(error)) ?? "a value that cannot be shown was thrown";
  const given = attempt(() => String(error?.stack ?? "")) ?? "";
  const stack = attempt(() => withLateFramesMapped(error, given)) ?? given;
  const location = attempt(() => locationIn(stack));
  attempt(() => ops.op_hookhost_trace_error(currentPlugin().id, message, location, stack, isMistake(error), escapedAs));
  return { message, location };
}

/**
 * Whether the language or the system raised this error, rather than a plugin that means to say no.
 *
 * @param {any} error
 */
export function isMistake(error) {
  const isRaised = () =>
    RAISED.test(error?.name) || typeof error?.syscall === "string" || `${error?.code}`.endsWith("MODULE_NOT_FOUND");
  return attempt(isRaised) ?? true;
}

/**
 * @template T
 * @param {() => T} read It may rely on a built-in that a plugin has replaced.
 */
function attempt(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** @param {any} error */
function messageOf(error) {
  const note = error instanceof TypeError && attempt(() => explain(error));
  if (note) return `${error.message} (${note})`;
  if (typeof error?.message === "string") return error.message || String(error.name ?? "");
  return typeof error === "object" && error !== null ? Deno.inspect(error) : String(error);
}

/**
 * Frames that the engine adds once a stack has been read, as that of a failed `fetch` always is, miss the source maps.
 *
 * @param {unknown} error
 * @param {string} stack
 */
function withLateFramesMapped(error, stack) {
  const mapped = ops.op_hookhost_mapped_stack(error);
  if (typeof mapped !== "string" || !stack.startsWith(`${mapped}\n    at async `)) return stack;
  const late = stack.slice(mapped.length).replace(LATE_PLACE, (place, url, line, column) => {
    const written = ops.op_hookhost_written_place(url, Number(line), Number(column));
    return written ? decodeURIComponent(written.join(":")) : place;
  });
  return mapped + late;
}

/**
 * The innermost frame in the user's own code, or else in a package.
 *
 * @param {string} stack
 */
function locationIn(stack) {
  const places = [...stack.matchAll(FRAME)].map(([, file, line, column]) => {
    // The engine has already undone the URL's percent-encoding.
    const path = file.replace(/^file:\/\//, "");
    return `${path}:${line}:${column}`;
  });
  return places.find((place) => !place.includes("/node_modules/")) ?? places[0];
}

/**
 * @param {string} what
 * @param {unknown} error
 */
export function report(what, error) {
  const { message, location } = describe(error, what);
  log("error", `${what}: ${message}${location ? ` (at ${location})` : ""}`);
}

/** Deno would end the program on each of these. */
export function reportUncaughtErrors() {
  core.setUnhandledPromiseRejectionHandler((/** @type {unknown} */ _, /** @type {unknown} */ reason) => {
    report("unhandled rejection", reason);
    return true;
  });
  core.setReportExceptionCallback((/** @type {unknown} */ error) => report("uncaught error", error));
  globalThis.addEventListener("error", (/** @type {any} */ event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
    report("uncaught error", event.error);
  });
}
