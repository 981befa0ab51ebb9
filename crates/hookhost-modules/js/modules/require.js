// Makes Node's `require` find and load files by the same rules as `import`.

import { core } from "ext:core/mod.js";
import { ops } from "../ops.js";
import { holders, topLevel } from "./main.js";
import { running } from "./runtime.js";

/**
 * @typedef {object} CommonJsModule
 * @property {any} exports
 * @property {string | null} filename
 * @property {string} path
 * @property {(specifier: string) => any} require
 */

/**
 * The version of its file that each module was loaded from.
 * @type {WeakMap<CommonJsModule, number>}
 */
const versions = new WeakMap();

/**
 * By file and version, the modules that had to make way for another version in Node's cache.
 * @type {Map<string, Map<number, CommonJsModule>>}
 */
const displaced = new Map();

/** @param {any} Module The default export of `node:module`. */
export function adopt(Module) {
  const load = Module._load;

  Module._resolveFilename = resolveFilename;
  holders.push(() => forgetReplaced(Module._cache));

  /** @type {(specifier: string, parent?: CommonJsModule, isMain?: boolean) => any} */
  Module._load = (specifier, parent, isMain) => {
    const filename = Module._resolveFilename(specifier, parent, isMain);
    if (isBun(filename)) return requireBun(filename);
    chooseVersion(Module._cache, filename);
    return load.call(Module, filename, parent, isMain);
  };

  /** @type {(module: CommonJsModule, filename: string) => void} */
  const loadFile = (module, filename) => {
    versions.set(module, ops.op_hookhost_version(filename));
    const { kind, value } = ops.op_hookhost_inspect_file(filename);
    if (kind === "json") module.exports = JSON.parse(value);
    else if (kind === "text") module.exports = { default: value };
    else if (kind === "module") module.exports = exportsOf(requireModule(filename));
    else {
      const run = ops.op_hookhost_compile_commonjs(filename);
      if (typeof run !== "function") throw run;
      const require = Object.assign(
        (/** @type {string} */ specifier) => module.require(specifier),
        Module.createRequire(filename),
      );
      const entered = topLevel.enter(ops.op_hookhost_module_url(filename));
      try {
        run.call(module.exports, module.exports, require, module, filename, module.path);
      } finally {
        topLevel.leave(entered);
      }
    }
  };
  for (const extension of [".js", ".cjs", ".mjs", ".json", ".wasm"]) {
    Module._extensions[extension] = loadFile;
  }
}

/**
 * Leaves in the cache the version of a file that the running plugin uses, or none.
 *
 * @param {Record<string, CommonJsModule>} cache
 * @param {string} filename
 */
function chooseVersion(cache, filename) {
  const [cached, wanted] = [versions.get(cache[filename]), ops.op_hookhost_version(filename)];
  const others = displaced.get(filename) ?? new Map();
  if (cached !== undefined && cached !== wanted) {
    displaced.set(filename, others.set(cached, cache[filename]));
    delete cache[filename];
  }
  if (others.has(wanted)) cache[filename] ??= others.get(wanted);
  others.delete(wanted);
}

/**
 * Drops the versions that no plugin uses.
 *
 * @param {Record<string, CommonJsModule>} cache
 */
function forgetReplaced(cache) {
  for (const [filename, module] of Object.entries(cache)) {
    const version = versions.get(module);
    if (version !== undefined && !ops.op_hookhost_is_version_in_use(filename, version)) delete cache[filename];
  }
  for (const [filename, others] of displaced) {
    for (const version of others.keys()) {
      if (!ops.op_hookhost_is_version_in_use(filename, version)) others.delete(version);
    }
    if (others.size === 0) displaced.delete(filename);
  }
}

/**
 * @param {string} specifier
 * @param {CommonJsModule | null | undefined} parent
 * @param {boolean} [_isMain]
 * @param {{ paths?: string[] }} [options]
 * @returns {string} A path, or the specifier itself for a built-in.
 */
function resolveFilename(specifier, parent, _isMain, options) {
  if (typeof specifier !== "string") throw new TypeError("A module's name must be a string");
  const importers = options?.paths?.map(fileIn) ?? [parent?.filename ?? fileIn(".")];
  let failure = `Cannot find module '${specifier}'`;
  for (const importer of importers) {
    try {
      const found = ops.op_hookhost_resolve(specifier, importer);
      const isBuiltin = found.startsWith("ext:") || found === `node:${specifier}`;
      return isBuiltin ? specifier : found;
    } catch (error) {
      failure = /** @type {Error} */ (error).message;
    }
  }
  // Code that probes for an optional package looks for Node's wording and code.
  const message = failure.replace(/^Cannot find package/, "Cannot find module");
  throw Object.assign(new Error(message), { code: "MODULE_NOT_FOUND" });
}

/** @param {string} folder */
function fileIn(folder) {
  return ops.op_require_path_resolve([ops.op_fs_cwd(), folder, "[eval]"]);
}

/** @param {string} filename */
function requireModule(filename) {
  return ops.op_import_sync(ops.op_hookhost_namespace_url(filename, [...running.keys()])).namespace;
}

/** @param {string} name */
function isBun(name) {
  return name === "bun" || name.startsWith("bun:");
}

/** @param {string} name */
function requireBun(name) {
  const namespace = core.createLazyLoader(ops.op_hookhost_resolve(name, "/"))();
  return name === "bun" ? (namespace.default ?? namespace) : exportsOf(namespace);
}

/**
 * What `require` returns for an ES module. Code compiled to CommonJS finds the default export only
 * if it sees `__esModule`.
 * @param {Record<string, unknown>} namespace
 */
function exportsOf(namespace) {
  if ("module.exports" in namespace) return namespace["module.exports"];
  if (!("default" in namespace) || "__esModule" in namespace) return namespace;
  return new Proxy(namespace, {
    get: (target, key) => key === "__esModule" || Reflect.get(target, key),
  });
}
