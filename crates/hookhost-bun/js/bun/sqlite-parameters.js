// Bun binds any parameter by position or by name. `node:sqlite` does neither freely, and hides their names.

/** What can hide a parameter (strings, quoted names, comments, words), then a parameter. */
const TOKEN =
  /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|\/\*[^]*?(?:\*\/|$)|[\w\x80-\uffff][\w$\x80-\uffff]*|(\?\d*|[:@$][\w$\x80-\uffff]+)/g;

/** Bun binds whole numbers below this as integers. */
const INTEGER_LIMIT = 2 ** 51;

/**
 * The name of each parameter of one statement, in SQLite's numbering. Those that have none are `?`.
 * @param {string} sql
 */
export function parameterNames(sql) {
  /** @type {string[]} */
  const names = [];
  for (const [, name] of sql.matchAll(TOKEN)) {
    if (!name) continue;
    if (/^\?\d/.test(name)) names[Number(name.slice(1)) - 1] ??= "?";
    else if (name === "?" || !names.includes(name)) names.push(name);
  }
  return Array.from(names, (name) => name ?? "?");
}

/** @param {unknown} value */
export function toSqlite(value) {
  if (value === undefined || value === null) return null;
  if (typeof value === "boolean") return BigInt(value);
  if (typeof value === "number")
    return Number.isInteger(value) && Math.abs(value) < INTEGER_LIMIT ? BigInt(value) : value;
  if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value)
    throw new RangeError(`BigInt value '${value}' is out of range`);
  if (typeof value === "string" || typeof value === "bigint" || ArrayBuffer.isView(value)) return value;
  throw new TypeError("Binding expected string, TypedArray, boolean, number, bigint or null");
}

/**
 * @param {string[]} names
 * @param {any[]} args What the caller passed: values, one array of them, or one object.
 * @param {boolean} strict Keys have no prefix, and none may be missing.
 * @returns {unknown[]} One value for each name.
 */
function valuesFor(names, args, strict) {
  const [first] = args;
  const isCollection =
    typeof first === "object" && first !== null && !ArrayBuffer.isView(first) && !(first instanceof Date);
  if (isCollection && !Array.isArray(first)) {
    return names.map((name, index) => {
      const full = name === "?" ? `?${index + 1}` : name;
      const bare = name === "?" ? index : name.slice(1);
      const key = !strict && full in first ? full : bare;
      if (strict && !(key in first)) throw new Error(`Missing parameter "${full.slice(1)}"`);
      return first[key];
    });
  }
  const values = isCollection ? first : args;
  if (values.length !== names.length && values.length > 0) {
    throw new Error(`SQLite query expected ${names.length} values, received ${values.length}`);
  }
  return values;
}

/**
 * The arguments that make `node:sqlite` bind what Bun would.
 * @param {string[]} names
 * @param {any[]} args
 * @param {boolean} strict
 * @returns {any[]}
 */
export function bindings(names, args, strict) {
  const values = valuesFor(names, args, strict);
  /** @type {Record<string, unknown>} */
  const named = {};
  /** @type {unknown[]} */
  const positional = [];
  for (const [index, name] of names.entries()) {
    if (name === "?") positional.push(toSqlite(values[index]));
    else named[name] = toSqlite(values[index]);
  }
  return [named, ...positional];
}
