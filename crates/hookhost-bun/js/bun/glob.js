// `Bun.Glob`: matching paths, and walking a folder for them.

import { fromDeno, invalidArgument } from "./errors.js";
import { expandBraces, pathExpression, segmentExpression } from "./glob-syntax.js";
import { isAbsolute } from "./which.js";

/**
 * @typedef {{ name: string, isDirectory: boolean, isSymlink: boolean }} Entry
 * @typedef {{ cwd?: string, dot?: boolean, absolute?: boolean, followSymlinks?: boolean, onlyFiles?: boolean,
 *   throwErrorOnBrokenSymlink?: boolean }} ScanOptions
 * @typedef {Generator<string | { list: string }, void, Entry[]>} Steps Matches, and requests to list a folder.
 */

/** @type {(folder: string, name: string) => string} */
const join = (folder, name) => (folder === "" || folder.endsWith("/") ? folder + name : `${folder}/${name}`);

/** One scan. It does no listing itself, so the blocking and the asynchronous scan share it. */
class Walk {
  #options;
  #root;
  /** @type {Set<string>} */
  #found = new Set();
  /** The real paths of the links being followed, against cycles. @type {Set<string>} */
  #following = new Set();
  /** @type {Map<string, RegExp>} */
  #expressions = new Map();

  /** @param {ScanOptions | string | undefined} options */
  constructor(options) {
    this.#options = typeof options === "string" ? { cwd: options } : (options ?? {});
    this.#root = process.getBuiltinModule("node:path").resolve(process.cwd(), this.#options.cwd ?? "");
    try {
      Deno.statSync(this.#root);
    } catch (error) {
      throw fromDeno(error, "open", this.#root);
    }
  }

  /**
   * @param {string[]} patterns
   * @returns {Steps}
   */
  *run(patterns) {
    for (const pattern of patterns) {
      const segments = pattern.split("/").filter(Boolean);
      if (segments.length > 0) yield* this.#visit(pattern.startsWith("/") ? "/" : "", segments, pattern.endsWith("/"));
    }
  }

  /** @param {string} path */
  #locate(path) {
    return isAbsolute(path) ? path : join(this.#root, path);
  }

  /**
   * @param {string} folder
   * @param {string[]} segments
   * @param {boolean} foldersOnly
   * @param {Entry[]} [listed] The folder's entries, if they are known.
   * @returns {Steps}
   */
  *#visit(folder, segments, foldersOnly, listed) {
    const [segment, ...rest] = segments;
    if (!/[*?[\\]/.test(segment)) {
      const path = join(folder, segment);
      const target = this.#stat(path);
      if (target && rest.length === 0) yield* this.#report(path, target.isDirectory, foldersOnly);
      else if (target?.isDirectory) yield* this.#visit(path, rest, foldersOnly);
      return;
    }
    const entries = listed ?? (yield { list: this.#locate(folder) });
    const deep = segment === "**";
    if (deep && rest.length > 0) yield* this.#visit(folder, rest, foldersOnly, entries);
    const next = deep ? segments : rest;
    for (const entry of entries) {
      if (!this.#accepts(segment, entry.name)) continue;
      const path = join(folder, entry.name);
      const followed = entry.isSymlink && this.#options.followSymlinks ? this.#follow(path) : undefined;
      const isDirectory = followed?.isDirectory ?? entry.isDirectory;
      if (rest.length === 0) {
        if (!entry.isSymlink || followed || this.#options.onlyFiles === false)
          yield* this.#report(path, isDirectory, foldersOnly);
      }
      if (!isDirectory || next.length === 0) continue;
      const real = followed ? Deno.realPathSync(this.#locate(path)) : "";
      if (this.#following.has(real)) continue;
      if (real) this.#following.add(real);
      yield* this.#visit(path, next, foldersOnly);
      this.#following.delete(real);
    }
  }

  /**
   * @param {string} segment
   * @param {string} name
   */
  #accepts(segment, name) {
    if (name.startsWith(".") && !this.#options.dot && !segment.startsWith(".")) return false;
    let expression = this.#expressions.get(segment);
    if (!expression) this.#expressions.set(segment, (expression = new RegExp(`^${segmentExpression(segment)}$`, "su")));
    return expression.test(name);
  }

  /** @param {string} path */
  #stat(path) {
    try {
      return Deno.statSync(this.#locate(path));
    } catch {
      return undefined;
    }
  }

  /** @param {string} path */
  #follow(path) {
    const target = this.#stat(path);
    if (!target && this.#options.throwErrorOnBrokenSymlink) throw fromDeno({ code: "ENOENT" }, "open", path);
    return target;
  }

  /**
   * @param {string} path
   * @param {boolean} isDirectory
   * @param {boolean} foldersOnly
   * @returns {Steps}
   */
  *#report(path, isDirectory, foldersOnly) {
    const wanted = isDirectory ? this.#options.onlyFiles === false : !foldersOnly;
    if (!wanted || this.#found.has(path)) return;
    this.#found.add(path);
    yield this.#options.absolute ? process.getBuiltinModule("node:path").resolve(this.#root, path) : path;
  }
}

/**
 * A folder may vanish between being seen and being listed.
 * @param {any} error
 * @param {string} folder
 * @returns {Entry[]}
 */
function unlisted(error, folder) {
  if (error.code === "ENOENT") return [];
  throw fromDeno(error, "open", folder);
}

/** @param {Steps} steps */
function* runSync(steps) {
  for (let step = steps.next(); !step.done;) {
    const { value } = step;
    /** @type {Entry[]} */
    let entries = [];
    if (typeof value === "string") yield value;
    else {
      try {
        entries = [...Deno.readDirSync(value.list)];
      } catch (error) {
        entries = unlisted(error, value.list);
      }
    }
    step = steps.next(entries);
  }
}

export class Glob {
  #negated;
  #patterns;
  /** @type {RegExp | undefined} */
  #expression;

  /** @param {string} pattern */
  constructor(pattern) {
    if (typeof pattern !== "string") throw invalidArgument("Glob.constructor: first argument is not a string");
    const plain = pattern.replace(/^!+/, "");
    this.#negated = (pattern.length - plain.length) % 2 === 1;
    this.#patterns = expandBraces(plain);
  }

  /** @param {string} path */
  match(path) {
    if (typeof path !== "string") throw invalidArgument("Glob.matchString: first argument is not a string");
    this.#expression ??= new RegExp(`^(?:${this.#patterns.map(pathExpression).join("|")})$`, "su");
    return this.#expression.test(path) !== this.#negated;
  }

  /** @param {ScanOptions | string} [options] */
  scanSync(options) {
    return runSync(new Walk(options).run(this.#patterns));
  }

  /** @param {ScanOptions | string} [options] */
  async *scan(options) {
    const steps = new Walk(options).run(this.#patterns);
    for (let step = steps.next(); !step.done;) {
      const { value } = step;
      if (typeof value === "string") {
        yield value;
        step = steps.next();
      } else {
        step = steps.next(
          await Array.fromAsync(Deno.readDir(value.list)).catch((error) => unlisted(error, value.list)),
        );
      }
    }
  }
}
