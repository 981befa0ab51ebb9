// Turns a tagged template into the parts of a script. Values stay values: nothing is quoted here.

/** @typedef {{source: string} | {text: string} | {input: Uint8Array} | {buffer: Uint8Array}} Part */
/** @typedef {Blob | Response | ReadableStream} Body */
/** @typedef {Part | {body: Body}} PendingPart */

/**
 * @param {TemplateStringsArray} strings
 * @param {unknown[]} values
 * @returns {PendingPart[]}
 */
export function templateParts(strings, values) {
  if (!Array.isArray(strings?.raw)) {
    throw new Error("Please use '$' as a tagged template function: $`cmd arg1 arg2`");
  }
  return strings.raw.flatMap((source, index) => [
    { source },
    ...(index < values.length ? valueParts(values[index]) : []),
  ]);
}

/**
 * @param {any} value
 * @returns {PendingPart[]}
 */
function valueParts(value) {
  if (typeof value !== "object" || value === null) return [textPart(`${value}`)];
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => [...(index > 0 ? [{ source: " " }] : []), ...valueParts(item)]);
  }
  if (ArrayBuffer.isView(value)) return [{ buffer: new Uint8Array(value.buffer, value.byteOffset, value.byteLength) }];
  if (value instanceof ArrayBuffer) return [{ buffer: new Uint8Array(value) }];
  if (typeof value.raw === "string") return [{ source: value.raw }];
  if (value instanceof Blob && "exists" in value) {
    // A `Bun.file` stands for its path.
    const target = /** @type {any} */ (value.constructor).target(value);
    return [textPart(typeof target === "number" ? `/dev/fd/${target}` : target)];
  }
  if (value instanceof Blob || value instanceof Response || value instanceof ReadableStream) return [{ body: value }];
  if (typeof value.toString !== "function" || value.toString === Object.prototype.toString) {
    throw new Error("Invalid JS object used in shell: [object Object], you might need to call `.toString()` on it");
  }
  return [textPart(String(value))];
}

/** @param {string} text */
function textPart(text) {
  if (text.includes("\0")) throw new TypeError("The shell argument must be a string without null bytes");
  return { text };
}

/**
 * Reads the bodies among `parts`. Without any, the result is not a promise, so the command starts at once.
 * @param {PendingPart[]} parts
 * @returns {Part[] | Promise<Part[]>}
 */
export function readBodies(parts) {
  if (!parts.some((part) => "body" in part)) return /** @type {Part[]} */ (parts);
  return Promise.all(
    parts.map(async (part) => {
      if (!("body" in part)) return part;
      const body = part.body instanceof ReadableStream ? new Response(part.body) : part.body;
      return { input: new Uint8Array(await body.arrayBuffer()) };
    }),
  );
}
