// Bun's C types in Deno's terms. A pointer is a number in Bun and an opaque object in Deno.

import { toBytes } from "./bytes.js";
import { unsupported } from "./missing.js";

/**
 * @typedef {object} Type
 * @property {string} native Deno's name for it.
 * @property {(value: any) => unknown} toNative
 * @property {(value: any) => unknown} fromNative
 */

/**
 * @param {any} value An address, a buffer, a callback or nothing.
 * @returns {unknown} Deno's pointer.
 */
export function toPointer(value) {
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return Deno.UnsafePointer.of(toBytes(value));
  const address = value?.ptr ?? value ?? 0;
  if (typeof address !== "number" && typeof address !== "bigint") {
    throw new TypeError(
      typeof value === "string"
        ? "To convert a string to a pointer, encode it as a buffer"
        : "Unable to convert the value to a pointer",
    );
  }
  return Deno.UnsafePointer.create(BigInt(address));
}

/** @param {unknown} pointer */
export function toAddress(pointer) {
  return Number(Deno.UnsafePointer.value(pointer));
}

/** @param {unknown} value */
const same = (value) => value;

/** @param {unknown} value */
const toBigInt = (value) => (typeof value === "bigint" ? value : BigInt(Math.trunc(Number(value)) || 0));

/** @param {bigint} value */
const numberIfSafe = (value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

/** @type {(native: string, toNative: Type["toNative"], fromNative?: Type["fromNative"]) => Type} */
const type = (native, toNative, fromNative = same) => ({ native, toNative, fromNative });

/** @type {(native: string) => Type} */
const signed = (native) => type(native, (value) => Number(value) | 0);
/** @type {(native: string) => Type} */
const unsigned = (native) => type(native, (value) => Number(value) >>> 0);

const pointer = type("pointer", toPointer, (value) => toAddress(value) || null);

/** Each type's number is its place here. @type {[string, Type | undefined][]} */
const TYPES = [
  ["char", signed("i8")],
  ["i8 int8_t", signed("i8")],
  ["u8 uint8_t", unsigned("u8")],
  ["i16 int16_t", signed("i16")],
  ["u16 uint16_t", unsigned("u16")],
  ["i32 int32_t int c_int", signed("i32")],
  ["u32 uint32_t c_uint", unsigned("u32")],
  ["i64 int64_t isize", type("i64", toBigInt, BigInt)],
  ["u64 uint64_t usize", type("u64", toBigInt, BigInt)],
  ["f64 double", type("f64", Number)],
  ["f32 float", type("f32", Number)],
  ["bool", type("bool", Boolean)],
  ["ptr pointer void* char*", pointer],
  [
    "void",
    type(
      "void",
      () => undefined,
      () => undefined,
    ),
  ],
  [
    "cstring",
    type("pointer", toPointer, (value) => (value === null ? null : Deno.UnsafePointerView.getCString(value))),
  ],
  ["i64_fast", type("i64", toBigInt, numberIfSafe)],
  ["u64_fast", type("u64", toBigInt, numberIfSafe)],
  ["function callback fn", pointer],
  ["napi_env", undefined],
  ["napi_value", undefined],
  ["buffer", pointer],
  ["buffer_length buffer_bytelength", type("u64", (view) => BigInt(view.byteLength))],
];

/** @type {Record<string, number>} */
export const FFIType = Object.fromEntries(
  TYPES.flatMap(([names], code) => names.split(" ").map((name) => [name, code])),
);

/** @param {string | number} name */
export function typeOf(name) {
  const entry = TYPES[typeof name === "number" ? name : FFIType[name]];
  if (!entry) throw new TypeError(`Unknown type ${name}`);
  if (!entry[1]) throw unsupported(`the bun:ffi type ${entry[0]}`);
  return entry[1];
}
