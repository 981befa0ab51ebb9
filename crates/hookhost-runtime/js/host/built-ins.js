// Undoes plugins' changes to the language's built-ins, which they share with each other, with Node's
// API and with all of our own JavaScript. A new method, as a polyfill adds one, stays.
//
// `src/vm/built_ins.rs` notices a change. This file runs while it is in force, so until it is undone
// nothing here may use a method, an iterator or a property that an object inherits.

import { primordials } from "ext:core/mod.js";
import { loadingPlugin } from "ext:hookhost/host/owner.js";
import { ops } from "ext:hookhost/ops.js";

const { ObjectIs, ReflectDefineProperty, ReflectDeleteProperty, ReflectGetOwnPropertyDescriptor } = primordials;
const { ReflectGetPrototypeOf, ReflectOwnKeys, ReflectSetPrototypeOf, SafeMap, SafeSet } = primordials;

/** @typedef {import("ext:hookhost/host/owner.js").Plugin} Plugin */

/**
 * @typedef {object} Original
 * @property {string} name
 * @property {object} object
 * @property {object | null} prototype
 * @property {Map<PropertyKey, PropertyDescriptor>} properties
 * @property {(key: PropertyKey) => boolean} mayGain
 */

const CLASSES = "Array Boolean Function Iterator Map Number Object Promise RegExp Set String Symbol WeakMap WeakSet";
const NAMESPACES = "JSON Math Reflect";
const GLOBALS = `${CLASSES} ${NAMESPACES} Deno Proxy globalThis`.split(" ");

/** Polyfills replace these for good reasons, and nothing relies on the originals. */
const REPLACEABLE = [
  "Function.prototype.toString",
  "Math.random",
  "Number.prototype.toLocaleString",
  "String.prototype.localeCompare",
  // These make HTML tags. Libraries that style text for a terminal take some of the names.
  ..."anchor big blink bold fixed fontcolor fontsize italics link small strike sub sup"
    .split(" ")
    .map((name) => `String.prototype.${name}`),
];

/** The language calls these wherever it finds them. */
const PROTOCOLS = new SafeSet([
  "return",
  "then",
  ...Object.values(Object.getOwnPropertyDescriptors(Symbol))
    .map(({ value }) => value)
    .filter((value) => typeof value === "symbol" && !/dispose|metadata|toStringTag/i.test(String(value))),
]);

/** @type {Set<Original>} */
const originals = new SafeSet();
/** @type {object[]} */
const watched = [];
/** @type {Set<string>} */
const logged = new Set();
/**
 * What was undone of a plugin that is loading, and its one warning of that. The key is the plugin's
 * warnings, which the owners of its modules share.
 * @type {WeakMap<Set<string>, { names: Set<string>, warning: string }>}
 */
const undoneInLoad = new WeakMap();

/** Runs once, after our own additions and before any plugin. */
export function rememberBuiltIns() {
  const global = /** @type {any} */ (globalThis);
  const { getPrototypeOf } = Object;
  const [generators, asyncGenerators] = [function* () {}, async function* () {}].map(getPrototypeOf);
  /** @type {Record<string, object>} */
  const objects = {
    "Error.prototype": Error.prototype,
    "ArrayIterator.prototype": getPrototypeOf([].values()),
    "MapIterator.prototype": getPrototypeOf(new Map().values()),
    "SetIterator.prototype": getPrototypeOf(new Set().values()),
    "StringIterator.prototype": getPrototypeOf(""[Symbol.iterator]()),
    "RegExpStringIterator.prototype": getPrototypeOf("".matchAll(/a/g)),
    "Generator.prototype": generators.prototype,
    "AsyncGenerator.prototype": asyncGenerators.prototype,
    "AsyncIterator.prototype": getPrototypeOf(asyncGenerators.prototype),
    "AsyncFunction.prototype": getPrototypeOf(async () => {}),
  };
  for (const name of NAMESPACES.split(" ")) objects[name] = global[name];
  for (const name of CLASSES.split(" ")) {
    objects[name] = global[name];
    objects[`${name}.prototype`] = global[name].prototype;
  }
  for (const [name, object] of Object.entries(objects)) {
    const keys = Reflect.ownKeys(object).filter((key) => !REPLACEABLE.includes(`${name}.${String(key)}`));
    remember(name, object, keys, additionsTo(name));
    watched.push(object);
  }
  remember("globalThis", global, GLOBALS, () => true);
  ops.op_hookhost_watch_built_ins(watched, GLOBALS);
}

/**
 * @param {string} name
 * @param {object} object
 * @param {PropertyKey[]} keys
 * @param {(key: PropertyKey) => boolean} mayAdd
 */
function remember(name, object, keys, mayAdd) {
  const properties = new SafeMap();
  for (const key of keys) properties.set(key, ReflectGetOwnPropertyDescriptor(object, key));
  const present = new SafeSet(object === globalThis ? [] : Reflect.ownKeys(object));
  const mayGain = (/** @type {PropertyKey} */ key) => present.has(key) || mayAdd(key);
  originals.add({ name, object, prototype: ReflectGetPrototypeOf(object), properties, mayGain });
}

/**
 * Which new keys do no harm on a built-in.
 *
 * @param {string} name
 * @returns {(key: PropertyKey) => boolean}
 */
function additionsTo(name) {
  const isInert = (/** @type {PropertyKey} */ key) => !PROTOCOLS.has(key);
  switch (name) {
    // Any name on these shows on options, descriptors, hooks and exports.
    case "Object.prototype":
    case "Function.prototype":
    case "AsyncFunction.prototype":
      return (key) => typeof key === "symbol" && isInert(key);
    case "Array.prototype":
      return (key) => isInert(key) && key !== "toJSON" && (typeof key === "symbol" || !(+key >= 0));
    default:
      return isInert;
  }
}

/**
 * Call it where a plugin's code has just run. It costs little unless something has changed.
 *
 * @param {Plugin} [culprit] Whose code that was. If it is unknown, a plugin that is loading is the likeliest.
 */
export function restoreBuiltIns(culprit) {
  if (!ops.op_hookhost_have_built_ins_changed()) return;
  /** @type {Set<[string, PropertyKey]>} */
  const undone = new SafeSet();
  originals.forEach((original) => restore(original, (key) => undone.add([original.name, key])));
  ops.op_hookhost_watch_built_ins(watched, GLOBALS);
  if (undone.size > 0) tell([...undone], culprit ?? loadingPlugin());
}

/**
 * Awaits what a plugin's function has returned.
 *
 * @template T
 * @param {Plugin} plugin
 * @param {T} returned
 * @returns {Promise<Awaited<T>>}
 */
export async function restoringBuiltIns(plugin, returned) {
  restoreBuiltIns(plugin);
  try {
    return await returned;
  } finally {
    restoreBuiltIns(plugin);
  }
}

/**
 * @param {Original} original
 * @param {(key: PropertyKey) => void} note
 */
function restore({ object, prototype, properties, mayGain }, note) {
  /** @type {(key: PropertyKey, undo: () => boolean) => void} */
  const force = (key, undo) => {
    if (undo() || (ops.op_hookhost_unlock_built_in(object, key), undo())) note(key);
  };
  if (ReflectGetPrototypeOf(object) !== prototype) {
    force("[[Prototype]]", () => ReflectSetPrototypeOf(object, prototype));
  }
  properties.forEach((before, key) => {
    ReflectSetPrototypeOf(before, null);
    if (!before.configurable || isSame(before, ReflectGetOwnPropertyDescriptor(object, key))) return;
    force(key, () => ReflectDefineProperty(object, key, before));
  });
  const keys = ReflectOwnKeys(object);
  for (let at = 0; at < keys.length; at++) {
    if (!mayGain(keys[at])) force(keys[at], () => ReflectDeleteProperty(object, keys[at]));
  }
}

/**
 * @param {PropertyDescriptor} before
 * @param {PropertyDescriptor | undefined} now
 */
function isSame(before, now) {
  if (now === undefined) return false;
  ReflectSetPrototypeOf(now, null);
  const hasSameFlags = now.configurable && now.enumerable === before.enumerable && now.writable === before.writable;
  return hasSameFlags && ObjectIs(now.value, before.value) && now.get === before.get && now.set === before.set;
}

/**
 * @param {[string, PropertyKey][]} undone
 * @param {Plugin} [culprit]
 */
function tell(undone, culprit) {
  const names = undone.map(([name, key]) => name + (typeof key === "symbol" ? `[${key.description}]` : `.${key}`));
  if (culprit?.instance && !culprit.loaded) {
    // A library of polyfills makes its changes in hundreds of modules.
    const before = undoneInLoad.get(culprit.warnings);
    const all = new Set([...(before?.names ?? []), ...names]);
    const warning = warningOf([...all]);
    if (before) culprit.warnings.delete(before.warning);
    culprit.warnings.add(warning);
    undoneInLoad.set(culprit.warnings, { names: all, warning });
    return;
  }
  const [id, warning] = [culprit?.id ?? "a plugin", warningOf(names)];
  if (logged.has(id + warning)) return;
  logged.add(id + warning);
  ops.op_hookhost_log(id, "warn", warning);
}

/** @param {string[]} names */
function warningOf(names) {
  const listed = names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
  return `its change to ${listed} was undone, since all plugins share the built-ins`;
}
