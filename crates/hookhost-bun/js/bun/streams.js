// Collecting streams and buffers.

import { concat, copyBytes } from "./bytes.js";

/** @param {AsyncIterable<any>} stream */
export async function readableStreamToArray(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

/** @param {AsyncIterable<any>} stream */
export async function readableStreamToBytes(stream) {
  return concat(await readableStreamToArray(stream));
}

/** @param {AsyncIterable<any>} stream */
export async function readableStreamToArrayBuffer(stream) {
  return (await readableStreamToBytes(stream)).buffer;
}

/** @param {AsyncIterable<any>} stream */
export async function readableStreamToBlob(stream) {
  return new Blob(await readableStreamToArray(stream));
}

/** @param {AsyncIterable<any>} stream */
export async function readableStreamToText(stream) {
  return new TextDecoder().decode(await readableStreamToBytes(stream));
}

/** @param {AsyncIterable<any>} stream */
export async function readableStreamToJSON(stream) {
  return JSON.parse(await readableStreamToText(stream));
}

/**
 * A stream with the methods that Bun gives its own.
 * @extends {ReadableStream<Uint8Array>}
 */
export class BunStream extends ReadableStream {
  text() {
    return readableStreamToText(this);
  }

  json() {
    return readableStreamToJSON(this);
  }

  bytes() {
    return readableStreamToBytes(this);
  }

  blob() {
    return readableStreamToBlob(this);
  }
}

/**
 * @param {import("./bytes.js").Data[]} buffers
 * @param {number} [maxLength]
 * @param {boolean} [asUint8Array]
 */
export function concatArrayBuffers(buffers, maxLength, asUint8Array) {
  const bytes = concat(buffers).slice(0, maxLength);
  return asUint8Array ? bytes : bytes.buffer;
}

/** @param {number} size */
export function allocUnsafe(size) {
  return new Uint8Array(size);
}

export class ArrayBufferSink {
  /** @type {Uint8Array[]} */
  #chunks = [];
  /** @type {{ asUint8Array?: boolean, stream?: boolean }} */
  #options = {};

  /** @param {{ asUint8Array?: boolean, stream?: boolean }} [options] */
  start(options = {}) {
    this.#options = options;
    this.#chunks = [];
  }

  /** @param {unknown} chunk */
  write(chunk) {
    const bytes = copyBytes(chunk);
    this.#chunks.push(bytes);
    return bytes.length;
  }

  flush() {
    return this.#options.stream ? this.end() : 0;
  }

  end() {
    return concatArrayBuffers(this.#chunks.splice(0), undefined, this.#options.asUint8Array);
  }
}
