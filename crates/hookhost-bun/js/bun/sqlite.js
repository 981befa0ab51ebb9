// The `bun:sqlite` module, over `node:sqlite`.

import { toBuffer, toBytes } from "./bytes.js";
import { reportingMissing } from "./missing.js";
import { SQLiteError, translating } from "./sqlite-error.js";
import { toSqlite } from "./sqlite-parameters.js";
import { Statement } from "./sqlite-statement.js";

export { SQLiteError, Statement };

export const constants = {
  SQLITE_OPEN_READONLY: 1,
  SQLITE_OPEN_READWRITE: 2,
  SQLITE_OPEN_CREATE: 4,
  SQLITE_OPEN_URI: 64,
};

const CANTOPEN = 14;
/** Blanks, comments and empty statements. */
const FILLER = /^(?:[\s;]+|--[^\n]*|\/\*[^]*?(?:\*\/|$))*/;

/**
 * `sql` from its first statement on, or nothing. Deno crashes on a prepared text that holds no statement.
 * @param {string} sql
 */
const statementsIn = (sql) => sql.split("\0", 1)[0].replace(FILLER, "");

/** @typedef {{ readonly?: boolean, create?: boolean, readwrite?: boolean, strict?: boolean, safeIntegers?: boolean }} Options */

/** @param {Options | number} options */
function normalise(options) {
  if (typeof options !== "number") return { ...options, create: options.create ?? !options.readwrite };
  return {
    readonly: (options & constants.SQLITE_OPEN_READONLY) !== 0,
    create: (options & constants.SQLITE_OPEN_CREATE) !== 0,
  };
}

/**
 * @param {string} path
 * @param {Options} options
 * @returns {any} A `DatabaseSync`.
 */
function connect(path, { readonly = false, create }) {
  const isFile = path !== ":memory:" && !path.startsWith("file:");
  if (isFile && (readonly || !create) && !process.getBuiltinModule("node:fs").existsSync(path)) {
    throw new SQLiteError("unable to open database file", CANTOPEN);
  }
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
  // Bun leaves SQLite's defaults alone, where Node tightens them.
  const settings = { enableForeignKeyConstraints: false, enableDoubleQuotedStringLiterals: true, defensive: false };
  try {
    return translating(() => new DatabaseSync(path, { ...settings, readOnly: readonly, allowExtension: true }));
  } catch (error) {
    throw /unable to open/.test(String(error)) ? new SQLiteError("unable to open database file", CANTOPEN) : error;
  }
}

export class Database {
  static MAX_QUERY_CACHE_SIZE = 20;

  #native;
  #settings;
  /** @type {Map<string, Statement>} */
  #queries = new Map();
  /** @type {Statement | undefined} */
  #counters;

  /**
   * @param {string | ArrayBufferView} [source] A path, or the result of `serialize`.
   * @param {Options | number} [options]
   */
  constructor(source, options) {
    /** @type {Options} */
    const given = normalise(options ?? {});
    const isImage = ArrayBuffer.isView(source);
    if (!isImage && source !== undefined && typeof source !== "string")
      throw new TypeError(`Expected 'filename' to be a string, got '${typeof source}'`);
    this.filename = (!isImage && source?.trim()) || ":memory:";
    this.#settings = { strict: Boolean(given.strict), safeIntegers: Boolean(given.safeIntegers) };
    this.#native = connect(this.filename, isImage ? {} : given);
    if (isImage) translating(() => this.#native.deserialize(toBytes(source), { readOnly: Boolean(given.readonly) }));
  }

  /**
   * @param {string} [path]
   * @param {Options | number} [options]
   */
  static open(path, options) {
    return new Database(path, options);
  }

  /**
   * @param {unknown} image
   * @param {Options | boolean} [options] Options, or whether it is read-only.
   */
  static deserialize(image, options) {
    return new Database(toBytes(image), typeof options === "boolean" ? { readonly: options } : options);
  }

  get #open() {
    if (!this.#native.isOpen) throw new RangeError("Cannot use a closed database");
    return this.#native;
  }

  /** @returns {boolean} */
  get inTransaction() {
    return this.#open.isTransaction;
  }

  /**
   * @param {string} sql
   * @param {unknown} [parameters]
   */
  prepare(sql, parameters) {
    const text = statementsIn(sql);
    if (!text) throw new RangeError("Invalid SQL statement");
    return new Statement(
      translating(() => this.#open.prepare(text)),
      this.#settings,
      parameters === undefined ? [] : [parameters],
    );
  }

  /**
   * Like `prepare`, remembering the statements used most recently.
   * @param {string} sql
   */
  query(sql) {
    const known = this.#queries.get(sql);
    const statement = known && !known.isFinalized ? known : this.prepare(sql);
    this.#queries.delete(sql);
    this.#queries.set(sql, statement);
    if (this.#queries.size > Database.MAX_QUERY_CACHE_SIZE)
      this.#queries.delete(String(this.#queries.keys().next().value));
    return statement;
  }

  clearQueryCache() {
    for (const statement of this.#queries.values()) statement.finalize();
    this.#queries.clear();
  }

  /**
   * Runs every statement in `sql`. The arguments are bound to the first.
   * @param {string} sql
   * @param {unknown[]} args
   */
  run(sql, ...args) {
    if (!this.#native.isOpen) throw new Error("Database has closed");
    let rest = statementsIn(sql);
    if (!rest) throw new Error("Query contained no valid SQL statement; likely empty query.");
    const counters = (this.#counters ??= this.prepare("SELECT total_changes(), last_insert_rowid()"));
    const [[before]] = counters.values();
    // One at a time, because the errors of Deno's `exec` have no result code.
    for (let bound = args; rest; bound = []) {
      const native = translating(() => this.#native.prepare(rest));
      new Statement(native, this.#settings, bound).values();
      rest = statementsIn(rest.slice(native.sourceSQL.length));
    }
    const [[after, lastInsertRowid]] = counters.values();
    return { changes: Number(after - before), lastInsertRowid };
  }

  /**
   * @param {string} sql
   * @param {unknown[]} args
   */
  exec(sql, ...args) {
    return this.run(sql, ...args);
  }

  /**
   * Wraps `work` so that it commits when it returns and rolls back when it throws. Nested calls use savepoints.
   * @param {(...args: unknown[]) => unknown} work
   */
  transaction(work) {
    if (typeof work !== "function") throw new TypeError("Expected first argument to be a function");
    const exec = (/** @type {string} */ sql) => this.run(sql);
    const isActive = () => this.inTransaction;
    const wrap = (/** @type {string} */ begin) =>
      /** @type {(this: unknown, ...args: unknown[]) => unknown} */
      function (...args) {
        const [start, commit, undo] = isActive()
          ? ["SAVEPOINT hookhost", "RELEASE hookhost", "ROLLBACK TO hookhost; RELEASE hookhost"]
          : [begin, "COMMIT", "ROLLBACK"];
        exec(start);
        try {
          const result = work.apply(this, args);
          exec(commit);
          return result;
        } catch (error) {
          if (isActive()) exec(undo);
          throw error;
        }
      };
    const modes = {
      deferred: wrap("BEGIN DEFERRED"),
      immediate: wrap("BEGIN IMMEDIATE"),
      exclusive: wrap("BEGIN EXCLUSIVE"),
    };
    return Object.assign(wrap("BEGIN"), modes, { database: this });
  }

  /**
   * Defines a function that SQL can call.
   * @param {string} name
   * @param {any[]} rest Options, if any, then the function.
   */
  function(name, ...rest) {
    const body = rest.pop();
    const { safeIntegers = this.#settings.safeIntegers, ...options } = rest[0] ?? {};
    const call = (/** @type {unknown[]} */ ...args) => toSqlite(body(...args));
    this.#open.function(
      name,
      { ...options, useBigIntArguments: safeIntegers },
      Object.defineProperty(call, "length", { value: body.length }),
    );
    return this;
  }

  /**
   * @param {string} name
   * @param {any} options
   */
  aggregate(name, { start = null, safeIntegers = this.#settings.safeIntegers, ...options }) {
    this.#open.aggregate(name, { ...options, start, useBigIntArguments: safeIntegers });
    return this;
  }

  serialize(name = "main") {
    return toBuffer(translating(() => this.#open.serialize(name)));
  }

  /**
   * @param {string} path
   * @param {string} [entryPoint]
   */
  loadExtension(path, entryPoint) {
    this.#open.loadExtension(...(entryPoint === undefined ? [path] : [path, entryPoint]));
  }

  close() {
    this.clearQueryCache();
    if (this.#native.isOpen) this.#native.close();
  }

  [Symbol.dispose]() {
    this.close();
  }
}

Object.setPrototypeOf(Database.prototype, reportingMissing("Database"));

export default Database;
