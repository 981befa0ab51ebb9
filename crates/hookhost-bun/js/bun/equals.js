// `Bun.deepEquals` and `Bun.deepMatch`.

import { toBytes } from "./bytes.js";

/** @type {(value: unknown) => value is Record<PropertyKey, any>} */
const isObject = (value) => typeof value === "object" && value !== null;

/** @param {object} value */
const kind = (value) => Object.prototype.toString.call(value);

/** @param {object} value */
const keysOf = (value) =>
  Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));

/**
 * Unless `strict`, an undefined property equals an absent one, and classes do not matter.
 * @param {unknown} left
 * @param {unknown} right
 */
export function deepEquals(left, right, strict = false) {
  /** The pairs being compared, against cycles. @type {[unknown, unknown][]} */
  const open = [];

  /** @type {(a: any, b: any) => boolean} */
  function equal(a, b) {
    if (Object.is(a, b)) return true;
    if (!isObject(a) || !isObject(b) || kind(a) !== kind(b)) return false;
    if (strict && (a.constructor?.name ?? "Object") !== (b.constructor?.name ?? "Object")) return false;
    const seen = open.find(([first]) => first === a);
    if (seen) return seen[1] === b;
    open.push([a, b]);
    const result = sameContent(a, b);
    open.pop();
    return result;
  }

  /** @type {(a: any, b: any) => boolean} */
  function sameContent(a, b) {
    if (a instanceof Date || a instanceof Number || a instanceof String || a instanceof Boolean)
      return Object.is(a.valueOf(), b.valueOf());
    if (a instanceof RegExp || a instanceof URL) return String(a) === String(b);
    if (a instanceof ArrayBuffer || ArrayBuffer.isView(a)) {
      const [first, second] = [toBytes(a), toBytes(b)];
      return first.length === second.length && first.every((byte, index) => byte === second[index]);
    }
    if (a instanceof Set)
      return a.size === b.size && [...a].every((item) => b.has(item) || [...b].some((other) => equal(item, other)));
    if (a instanceof Map) {
      const hasEqual = (/** @type {[unknown, unknown]} */ entry) =>
        b.has(entry[0]) ? equal(entry[1], b.get(entry[0])) : [...b].some((other) => equal(entry, other));
      return a.size === b.size && [...a].every(hasEqual);
    }
    if (a instanceof Error && (a.name !== b.name || a.message !== b.message || !equal(a.cause, b.cause))) return false;
    if (strict && Array.isArray(a) && a.length !== b.length) return false;
    const [ours, theirs] = [a, b].map((side) => keysOf(side).filter((key) => strict || side[key] !== undefined));
    return ours.length === theirs.length && ours.every((key) => Object.hasOwn(b, key) && equal(a[key], b[key]));
  }

  return equal(left, right);
}

/**
 * Whether everything in `subset` is also in `whole`.
 * @param {unknown} subset
 * @param {unknown} whole
 * @returns {boolean}
 */
export function deepMatch(subset, whole) {
  if (!isObject(subset) || !isObject(whole)) throw new TypeError("Expected 2 objects to match");
  if (Array.isArray(subset) && Array.isArray(whole) && subset.length !== whole.length) return false;
  return keysOf(subset).every((key) => {
    const [part, other] = [Reflect.get(subset, key), Reflect.get(whole, key)];
    return key in whole && (Object.is(part, other) || (isObject(part) && isObject(other) && deepMatch(part, other)));
  });
}
