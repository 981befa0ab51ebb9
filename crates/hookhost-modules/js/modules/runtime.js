// What the loader's generated code calls (see glue.rs). Node's module system is costly to start,
// so nothing here loads it before a `require` is really made.

import { core } from "ext:core/mod.js";
import { holders, topLevel } from "./main.js";

const loadNodeModule = core.createLazyLoader("node:module");

/**
 * The URLs of the modules whose code has started and not reached its end (see cycles.rs), each with
 * what `topLevel.enter` returned.
 * @type {Map<string, unknown>}
 */
export const running = new Map();
/** Bound now, since a module may have broken `Map` until `topLevel.leave` has run. */
const enteredAt = running.get.bind(running);

/**
 * Node's `require` for each file that has used one. It holds all that it has loaded, so it is not kept
 * on `import.meta`, which is never freed.
 * @type {Record<string, any>}
 */
let requires = { __proto__: null };

holders.push((urls) => {
  // One that threw has never reached its end.
  for (const url of urls) running.delete(url);
  requires = { __proto__: null };
});

/** @param {string} url */
export function begin(url) {
  running.set(url, topLevel.enter(url));
}

/** @param {string} url */
export function end(url) {
  topLevel.leave(enteredAt(url));
  running.delete(url);
}

/**
 * Gives an `import.meta` the properties that it has in Bun.
 * @param {Record<string, any>} meta
 */
export function completeMeta(meta) {
  if (meta.filename !== undefined) {
    meta.url = meta.url.split("#")[0];
    meta.path = meta.filename;
    meta.dir = meta.dirname;
    meta.file = meta.filename.slice(meta.dirname.length).replace(/^[\\/]/, "");
  }
  meta.require = lazyRequire(meta.filename);
  meta.resolveSync = (/** @type {string} */ specifier) => meta.require.resolve(specifier);
  Object.defineProperty(meta, "env", { get: () => process.env, enumerable: true, configurable: true });
}

/**
 * The values that `import { ...names }` takes from a CommonJS module.
 * @param {ImportMeta} meta
 * @param {boolean} keepWhole Whether the default is `module.exports` despite `__esModule`.
 * @param {string[]} names
 */
export function commonJsExports(meta, keepWhole, names) {
  const exports = requireFile(meta);
  return names.map((name) => exportOf(exports, keepWhole, name));
}

/**
 * What `import()` yields for a CommonJS module.
 * @param {ImportMeta} meta
 * @param {boolean} keepWhole
 */
export function commonJsNamespace(meta, keepWhole) {
  const exports = requireFile(meta);
  const keys = Object(exports) === exports ? Object.keys(exports) : [];
  const names = new Set([...keys.filter((key) => key !== "__esModule"), "default"]);
  const namespace = Object.create(null, { [Symbol.toStringTag]: { value: "Module" } });
  for (const name of [...names].toSorted()) namespace[name] = exportOf(exports, keepWhole, name);
  return Object.freeze(namespace);
}

/**
 * @param {any} exports
 * @param {boolean} keepWhole
 * @param {string} name
 */
function exportOf(exports, keepWhole, name) {
  if (name === "default") {
    return !keepWhole && exports?.__esModule && "default" in exports ? exports.default : exports;
  }
  try {
    return exports[name];
  } catch {
    // A getter that throws, often for want of an optional package, must not fail the import.
    return undefined;
  }
}

/** @param {ImportMeta} meta */
function requireFile({ url, filename }) {
  running.set(url, undefined);
  try {
    return loadNodeModule().default._load(filename, undefined, false);
  } finally {
    running.delete(url);
  }
}

/** @param {string | undefined} filename */
function lazyRequire(filename) {
  const real = (from = filename ?? `${process.cwd()}/`) => (requires[from] ??= loadNodeModule().createRequire(from));
  const require = (/** @type {string} */ specifier) => real()(specifier);
  for (const name of ["cache", "extensions", "main", "resolve"]) {
    Object.defineProperty(require, name, { get: () => real()[name], enumerable: true });
  }
  return require;
}
