// Bun APIs that hookhost lacks read as `undefined`, so that feature detection tells the truth. Using one then
// fails with the engine's bare "not a function". Reads are noted here so that the report can name the API.

/** The files that read a missing API, each with the names it read and their lines. @type {Map<string, Map<string, number>>} */
const reads = new Map();

/** What runtimes, loggers and test libraries look for on any object. */
const PROTOCOL = /^(then|toJSON|inspect|default|length|nodeType|asymmetricMatch|[_$@].*)$/;

/** How engines word the use of `undefined` as a function, a class or an object. */
const USED_UNDEFINED =
  /not a (function|constructor)|of undefined|undefined or null|extends value undefined|must be constructor/;

/**
 * The innermost place in a stack trace that is a plugin's.
 * @param {string | undefined} stack
 */
function placeIn(stack) {
  const found = /^\s+at (?:.*? \()?((?:file:|\/|[A-Za-z]:\\).*?):(\d+):\d+\)?$/m.exec(stack ?? "");
  return found && { file: found[1], line: Number(found[2]) };
}

/**
 * A prototype that adds nothing to `Object.prototype` and notes every name looked up in vain.
 * @param {string} owner How plugins name the object, such as `Bun`.
 * @returns {object}
 */
export function reportingMissing(owner) {
  return new Proxy(
    {},
    {
      get(target, key, receiver) {
        if (typeof key === "string" && !(key in target) && !PROTOCOL.test(key)) {
          const place = placeIn(new Error().stack);
          if (place) reads.set(place.file, (reads.get(place.file) ?? new Map()).set(`${owner}.${key}`, place.line));
        }
        return Reflect.get(target, key, receiver);
      },
    },
  );
}

/**
 * The sentence to add to the report of `error`, if a missing API may have caused it.
 * @param {TypeError} error
 * @returns {string | undefined}
 */
export function missingApiNote(error) {
  if (!USED_UNDEFINED.test(error.message)) return undefined;
  const place = placeIn(error.stack);
  const read = place && reads.get(place.file);
  if (!read) return undefined;
  const here = [...read.keys()].filter((name) => read.get(name) === place.line);
  if (here.length > 0) return `hookhost does not provide ${here.join(", ")}`;
  return `this file reads ${[...read.keys()].join(", ")}, which hookhost does not provide`;
}

/**
 * The error for an option that Bun has and hookhost lacks.
 * @param {string} what
 */
export function unsupported(what) {
  return Object.assign(new Error(`hookhost does not provide ${what}`), { code: "ERR_NOT_IMPLEMENTED" });
}
