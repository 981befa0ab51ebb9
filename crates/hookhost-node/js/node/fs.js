// `statSync`, `lstatSync` and `realpathSync` for a path in a string, where the file is there or is plainly missing.

import { core, primordials } from "ext:core/mod.js";
import { ops } from "ext:hookhost/ops.js";

const { Date, Error, Float64Array, ObjectAssign } = primordials;
const { op_hookhost_real_path, op_hookhost_stat } = ops;

// As in `src/fs.rs`.
const FOUND = 0;
const MISSING = 1;

const fields = new Float64Array(14);

/** @param {any} fs The exports of Deno's `fs.ts`. */
export function addShortcuts(fs) {
  const { lstatSync, realpathSync, statSync } = fs;
  const { prototype } = core.createLazyLoader("ext:deno_node/internal/fs/utils.mjs")().Stats;
  const quickStat = statFor(statSync, "stat", prototype);
  const quickLstat = statFor(lstatSync, "lstat", prototype);
  const quickRealPath = realPathFor(realpathSync, "lstat");
  quickRealPath.native = realPathFor(realpathSync.native, "realpath");
  ObjectAssign(fs, { statSync: quickStat, lstatSync: quickLstat, realpathSync: quickRealPath });
}

/**
 * @param {(path: unknown, options: unknown) => unknown} original
 * @param {"stat" | "lstat"} syscall
 * @param {object} prototype
 */
function statFor(original, syscall, prototype) {
  const followsLinks = syscall === "stat";
  return named(original, (/** @type {unknown} */ path, /** @type {any} */ options) => {
    if (typeof path === "string" && path !== "" && options !== null && !options?.bigint) {
      const outcome = op_hookhost_stat(path, followsLinks, fields);
      if (outcome === FOUND) return newStats(prototype);
      if (outcome === MISSING) {
        if (options?.throwIfNoEntry === false) return undefined;
        throw missing(syscall, path);
      }
    }
    return original(path, options);
  });
}

/**
 * @param {(path: unknown, options: unknown) => unknown} original
 * @param {string} syscall
 * @returns {any}
 */
function realPathFor(original, syscall) {
  return named(original, (/** @type {unknown} */ path, /** @type {unknown} */ options) => {
    if (typeof path === "string" && path !== "" && options === undefined) {
      const outcome = op_hookhost_real_path(path);
      if (typeof outcome === "string") return outcome;
      if (outcome === MISSING) throw missing(syscall, path);
    }
    return original(path, options);
  });
}

/**
 * @template {Function} F
 * @param {Function} original
 * @param {F} shortcut
 */
function named({ name, length }, shortcut) {
  return Object.defineProperties(shortcut, { name: { value: name }, length: { value: length } });
}

/** @param {object} prototype */
function newStats(prototype) {
  return {
    __proto__: prototype,
    dev: fields[0],
    mode: fields[1],
    nlink: fields[2],
    uid: fields[3],
    gid: fields[4],
    rdev: fields[5],
    blksize: fields[6],
    ino: fields[7],
    size: fields[8],
    blocks: fields[9],
    atimeMs: fields[10],
    mtimeMs: fields[11],
    ctimeMs: fields[12],
    birthtimeMs: fields[13],
    atime: new Date(fields[10] + 0.5),
    mtime: new Date(fields[11] + 0.5),
    ctime: new Date(fields[12] + 0.5),
  };
}

/**
 * @param {string} syscall
 * @param {string} path
 */
function missing(syscall, path) {
  const error = new Error(`ENOENT: no such file or directory, ${syscall} '${path}'`);
  return ObjectAssign(error, { errno: -2, syscall, code: "ENOENT", path });
}
