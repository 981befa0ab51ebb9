import { reportingMissing } from "./missing.js";
import { translating } from "./sqlite-error.js";
import { bindings, parameterNames } from "./sqlite-parameters.js";

/** @typedef {{ strict: boolean, safeIntegers: boolean }} Settings */

export class Statement {
  /** @type {any} */
  #native;
  #names;
  #strict;
  #safeIntegers;
  /** A call without arguments reuses the last ones. @type {any[]} */
  #bound = [];
  #rowPrototype = Object.prototype;
  isFinalized = false;

  /**
   * @param {any} native A `StatementSync`.
   * @param {Settings} settings
   * @param {unknown[]} args
   */
  constructor(native, { strict, safeIntegers }, args) {
    this.#native = native;
    this.#names = parameterNames(native.sourceSQL);
    this.#strict = strict;
    this.#safeIntegers = safeIntegers;
    native.setReturnArrays(true);
    native.setAllowBareNamedParameters(false);
    // Otherwise `node:sqlite` throws on an integer past 2^53, which Bun rounds.
    native.setReadBigInts(true);
    if (args.length > 0) this.#bound = bindings(this.#names, args, strict);
  }

  get paramsCount() {
    return this.#names.length;
  }

  /** @returns {string[]} */
  get columnNames() {
    return this.#native.columns().map((/** @type {{ name: string }} */ column) => column.name);
  }

  /** @returns {(string | null)[]} */
  get declaredTypes() {
    return this.#native.columns().map((/** @type {{ type: string | null }} */ column) => column.type);
  }

  /** The storage class of each column of the first row. */
  get columnTypes() {
    /** @type {Record<string, string>} */
    const classes = { bigint: "INTEGER", number: "FLOAT", string: "TEXT", object: "BLOB" };
    const row = this.#call("get", []) ?? this.columnNames.map(() => null);
    return row.map((/** @type {unknown} */ value) => (value === null ? "NULL" : classes[typeof value]));
  }

  get reader() {
    return this.columnNames.length > 0;
  }

  /**
   * @param {string} method
   * @param {unknown[]} args
   */
  #call(method, args) {
    if (this.isFinalized) throw new Error("Statement has finalized");
    if (args.length > 0) this.#bound = bindings(this.#names, args, this.#strict);
    return translating(() => this.#native[method](...this.#bound));
  }

  /** @param {unknown} value */
  #fromSqlite = (value) => (typeof value === "bigint" && !this.#safeIntegers ? Number(value) : value);

  /** Column names are read for each call, since a change of schema can change them. */
  #rowMaker() {
    const names = this.columnNames;
    return (/** @type {unknown[]} */ values) => {
      const row = Object.fromEntries(names.map((name, index) => [name, this.#fromSqlite(values[index])]));
      return Object.setPrototypeOf(row, this.#rowPrototype);
    };
  }

  /** @param {unknown[]} args */
  all(...args) {
    return this.#call("all", args).map(this.#rowMaker());
  }

  /** @param {unknown[]} args */
  get(...args) {
    const values = this.#call("get", args);
    return values ? this.#rowMaker()(values) : null;
  }

  /** @param {unknown[]} args */
  values(...args) {
    return this.#call("all", args).map((/** @type {unknown[]} */ values) => values.map(this.#fromSqlite));
  }

  /** @param {unknown[]} args */
  run(...args) {
    const { changes, lastInsertRowid } = this.#call("run", args);
    return { changes: Number(changes), lastInsertRowid: this.#fromSqlite(lastInsertRowid) };
  }

  /** @param {unknown[]} args */
  *iterate(...args) {
    const rows = this.#call("iterate", args);
    let makeRow;
    try {
      for (let step; !(step = translating(() => rows.next())).done;) yield (makeRow ??= this.#rowMaker())(step.value);
    } finally {
      rows.return();
    }
  }

  [Symbol.iterator]() {
    return this.iterate();
  }

  /** @param {{ prototype: object }} Class Rows get its prototype; its constructor does not run. */
  as(Class) {
    this.#rowPrototype = Class.prototype;
    return this;
  }

  /** @param {boolean} [enabled] */
  safeIntegers(enabled) {
    if (enabled === undefined) return this.#safeIntegers;
    this.#safeIntegers = enabled;
    return this;
  }

  finalize() {
    this.isFinalized = true;
  }

  [Symbol.dispose]() {
    this.finalize();
  }

  /** @returns {string} */
  toString() {
    return this.isFinalized ? "" : this.#native.expandedSQL;
  }
}

Object.setPrototypeOf(Statement.prototype, reportingMissing("Statement"));
