// The `bun:ffi` module, over `Deno.dlopen`.

import { host } from "./main.js";
import { toBytes } from "./bytes.js";
import { FFIType, toAddress, toPointer, typeOf } from "./ffi-types.js";
import { reportingMissing } from "./missing.js";

export { FFIType };

/** @typedef {{ args?: (string | number)[], returns?: string | number, ptr?: number, threadsafe?: boolean }} Definition */

export const suffix = Deno.build.os === "windows" ? "dll" : Deno.build.os === "darwin" ? "dylib" : "so";

/** @param {Definition} definition */
function signatureOf({ args = [], returns = "void" }) {
  const [parameters, result] = [args.map(typeOf), typeOf(returns)];
  return { parameters, result, native: { parameters: parameters.map((each) => each.native), result: result.native } };
}

/**
 * @param {ReturnType<typeof signatureOf>} signature
 * @param {(...args: unknown[]) => unknown} call
 */
function bind({ parameters, result }, call) {
  const text = typeOf("cstring");
  return (/** @type {unknown[]} */ ...given) => {
    // This also tells the watchdog whom to name if the call blocks.
    host.stopIfOverdue();
    // `args` keeps the encoded strings alive until the result, which may point into one, has been read.
    const args = given.map((value, index) =>
      parameters[index] === text && typeof value === "string" ? toBytes(`${value}\0`) : value,
    );
    return result.fromNative(call(...parameters.map((parameter, index) => parameter.toNative(args[index]))));
  };
}

/**
 * @template T, U
 * @param {Record<string, T>} record
 * @param {(value: T, name: string) => U} change
 */
function mapValues(record, change) {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));
}

/**
 * @param {string | URL | { name: string }} library
 * @param {Record<string, Definition>} definitions
 */
export function dlopen(library, definitions) {
  const signatures = mapValues(definitions, signatureOf);
  const path = library instanceof Blob && "name" in library ? library.name : String(library);
  let opened;
  try {
    opened = Deno.dlopen(
      String(path).startsWith("file:") ? new URL(path) : path,
      mapValues(signatures, ({ native }) => native),
    );
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    const symbol = /^Failed to register symbol (\S+):/.exec(message)?.[1];
    if (symbol) throw new TypeError(`Symbol "${symbol}" not found in "${path}"`, { cause: error });
    throw Object.assign(new Error(`Failed to open library "${path}": ${message}`), { code: "ERR_DLOPEN_FAILED" });
  }
  let closed = false;
  return {
    symbols: mapValues(signatures, (signature, name) =>
      bind(signature, (...args) => {
        if (closed) throw new Error(`Cannot call ${name}: its library is closed`);
        return opened.symbols[name](...args);
      }),
    ),
    close() {
      if (!closed) opened.close();
      closed = true;
    },
  };
}

/** @param {Definition} definition With the function's address as `ptr`. */
export function CFunction(definition) {
  const pointer = toPointer(definition.ptr);
  if (pointer === null) throw new TypeError('A foreign function needs its address as "ptr"');
  const signature = signatureOf(definition);
  const target = new Deno.UnsafeFnPointer(pointer, signature.native);
  // Bun frees a compiled wrapper in `close`. There is none here.
  return Object.assign(
    bind(signature, (...args) => target.call(...args)),
    { close() {} },
  );
}

/** @param {Record<string, Definition>} definitions */
export function linkSymbols(definitions) {
  return { symbols: mapValues(definitions, CFunction), close() {} };
}

export class JSCallback {
  #callback;

  /**
   * @param {(...args: any[]) => unknown} callback
   * @param {Definition} definition
   */
  constructor(callback, definition) {
    const { parameters, result, native } = signatureOf(definition);
    this.#callback = new Deno.UnsafeCallback(native, (/** @type {unknown[]} */ ...args) =>
      result.toNative(callback(...parameters.map((parameter, index) => parameter.fromNative(args[index])))),
    );
    this.threadsafe = Boolean(definition.threadsafe);
    // Only a referenced callback wakes the event loop when another thread calls it.
    if (this.threadsafe) this.#callback.ref();
    /** @type {number | null} */
    this.ptr = toAddress(this.#callback.pointer);
  }

  close() {
    if (this.ptr !== null) this.#callback.close();
    this.ptr = null;
  }

  [Symbol.dispose]() {
    this.close();
  }
}

/**
 * Buffers whose address was just taken. Plugins write `call(ptr(Buffer.from(text)))` and count on Bun's collector
 * not running meanwhile, but QuickJS frees a value the moment its last reference goes.
 * @type {unknown[]}
 */
const pinned = [];

/** @param {ArrayBufferView | ArrayBuffer} buffer */
export function ptr(buffer, offset = 0) {
  if (pinned.push(buffer) === 1) setTimeout(() => pinned.splice(0), 0);
  return toAddress(toPointer(buffer)) + offset;
}

/**
 * A view of native memory. Without a length, it ends before the first zero byte.
 * @param {number} address
 * @param {number} [offset]
 * @param {number} [length]
 * @returns {ArrayBuffer}
 */
export function toArrayBuffer(address, offset = 0, length) {
  const pointer = toPointer(address);
  if (pointer === null) throw new TypeError("ptr cannot be zero");
  const view = new Deno.UnsafePointerView(pointer);
  let size = length ?? 0;
  if (length === undefined) while (view.getUint8(offset + size) !== 0) size++;
  return view.getArrayBuffer(size, offset);
}

/** @param {Parameters<typeof toArrayBuffer>} args */
export function toBuffer(...args) {
  return Buffer.from(toArrayBuffer(...args));
}

/**
 * The text at an address. `new` cannot give a primitive, so it gives a `String` object.
 * @param {number | null} address
 * @param {number} [offset]
 * @param {number} [length]
 */
export function CString(address, offset, length) {
  const text = address ? new TextDecoder().decode(toArrayBuffer(address, offset, length)) : "";
  return new.target ? Object.assign(Object(text), { ptr: address }) : text;
}

/** @type {(getter: string, convert?: (value: any) => unknown) => (address: number, offset?: number) => unknown} */
const reader =
  (getter, convert) =>
  (address, offset = 0) => {
    const value = new Deno.UnsafePointerView(toPointer(address))[getter](offset);
    return convert ? convert(value) : value;
  };

export const read = {
  i8: reader("getInt8"),
  u8: reader("getUint8"),
  i16: reader("getInt16"),
  u16: reader("getUint16"),
  i32: reader("getInt32"),
  u32: reader("getUint32"),
  i64: reader("getBigInt64"),
  u64: reader("getBigUint64"),
  f32: reader("getFloat32"),
  f64: reader("getFloat64"),
  ptr: reader("getPointer", toAddress),
  intptr: reader("getBigInt64", Number),
};

const members = {
  CFunction,
  CString,
  FFIType,
  JSCallback,
  dlopen,
  linkSymbols,
  ptr,
  read,
  suffix,
  toArrayBuffer,
  toBuffer,
};

export default { __proto__: reportingMissing("bun:ffi"), ...members };
