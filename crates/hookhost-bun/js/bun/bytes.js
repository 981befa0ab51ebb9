import { invalidArgument } from "./errors.js";

/** @typedef {string | ArrayBufferLike | ArrayBufferView} Data */

const encoder = new TextEncoder();

/**
 * @param {unknown} value
 * @returns {value is Data}
 */
export function isData(value) {
  return (
    typeof value === "string" ||
    ArrayBuffer.isView(value) ||
    value instanceof ArrayBuffer ||
    value instanceof SharedArrayBuffer
  );
}

/**
 * Text as UTF-8, or a view of binary data that shares its memory.
 * @param {unknown} data
 * @returns {Uint8Array<any>}
 */
export function toBytes(data) {
  if (!isData(data)) throw invalidArgument("Expected a string, a typed array or an ArrayBuffer");
  if (typeof data === "string") return encoder.encode(data);
  return ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
}

/**
 * Like `toBytes`, for data that is used after the caller has it back.
 * @param {unknown} data
 */
export function copyBytes(data) {
  return typeof data === "string" ? toBytes(data) : toBytes(data).slice();
}

/** @param {Data[]} chunks */
export function concat(chunks) {
  const parts = chunks.map(toBytes);
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/** @param {Uint8Array} bytes */
export function toBuffer(bytes) {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/**
 * Binary data in the form that a socket's `binaryType` asks for.
 * @param {Uint8Array} bytes
 * @param {string | undefined} binaryType
 */
export function asBinaryType(bytes, binaryType) {
  if (binaryType === "arraybuffer") return bytes.slice().buffer;
  return binaryType === "uint8array" ? bytes : toBuffer(bytes);
}
