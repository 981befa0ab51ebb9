// Cryptographic digests and UUIDs.

import { concat, toBytes } from "./bytes.js";

/** @typedef {BufferEncoding | ArrayBufferView} Output An encoding for the digest, or the place to put it. */

const nodeCrypto = () => process.getBuiltinModule("node:crypto");

const ALGORITHMS = (
  "blake2b512 blake2s256 md4 md5 ripemd160 sha1 sha224 sha256 sha384 sha512 sha512-224 sha512-256 " +
  "sha3-224 sha3-256 sha3-384 sha3-512 shake128 shake256"
).split(" ");

export class CryptoHasher {
  static algorithms = ALGORITHMS;

  #algorithm;
  #key;
  /** @type {import("node:crypto").Hash} */
  #state;
  /** Node cannot copy an HMAC, so the input of one is kept until the digest. @type {Uint8Array[]} */
  #keyedInput = [];

  /**
   * @param {string} algorithm
   * @param {unknown} [key] Makes it an HMAC.
   */
  constructor(algorithm, key) {
    this.#algorithm = String(algorithm)
      .toLowerCase()
      .replace(/^sha-/, "sha")
      .replace(/[/_]/, "-")
      .replace("rmd160", "ripemd160");
    if (!ALGORITHMS.includes(this.#algorithm)) throw new TypeError(`Unsupported algorithm ${algorithm}`);
    this.#key = key == null ? undefined : toBytes(key).slice();
    this.#state = nodeCrypto().createHash(this.#algorithm);
  }

  /**
   * @param {string} algorithm
   * @param {unknown} data
   * @param {Output} [output]
   */
  static hash(algorithm, data, output) {
    return new CryptoHasher(algorithm).update(data).digest(output);
  }

  get algorithm() {
    return this.#algorithm;
  }

  get byteLength() {
    return this.#state.copy().digest().length;
  }

  /**
   * @param {unknown} data
   * @param {BufferEncoding} [encoding]
   */
  update(data, encoding) {
    const bytes = typeof data === "string" && encoding ? Buffer.from(data, encoding) : toBytes(data);
    if (this.#key) this.#keyedInput.push(Uint8Array.from(bytes));
    else this.#state.update(bytes);
    return this;
  }

  copy() {
    const copy = new CryptoHasher(this.#algorithm, this.#key);
    copy.#state = this.#state.copy();
    copy.#keyedInput = [...this.#keyedInput];
    return copy;
  }

  /**
   * Also starts the hasher afresh.
   * @param {Output} [output]
   */
  digest(output) {
    const digest = this.#key
      ? nodeCrypto()
          .createHmac(this.#algorithm, this.#key)
          .update(concat(this.#keyedInput.splice(0)))
          .digest()
      : this.#state.digest();
    this.#state = nodeCrypto().createHash(this.#algorithm);
    if (!ArrayBuffer.isView(output)) return encode(digest, output ?? "buffer");
    toBytes(output).set(digest);
    return output;
  }
}

/**
 * @param {Uint8Array} bytes
 * @param {BufferEncoding | "buffer"} encoding
 */
function encode(bytes, encoding) {
  return encoding === "buffer" ? Buffer.from(bytes) : Buffer.from(bytes).toString(encoding);
}

/** @param {string} algorithm */
function hasherFor(algorithm) {
  return class extends CryptoHasher {
    constructor() {
      super(algorithm);
    }

    /** @type {(data: unknown, output?: any) => ReturnType<CryptoHasher["digest"]>} */
    static hash = (data, output) => CryptoHasher.hash(algorithm, data, output);

    static get byteLength() {
      return new CryptoHasher(algorithm).byteLength;
    }
  };
}

export const MD4 = hasherFor("md4");
export const MD5 = hasherFor("md5");
export const SHA1 = hasherFor("sha1");
export const SHA224 = hasherFor("sha224");
export const SHA256 = hasherFor("sha256");
export const SHA384 = hasherFor("sha384");
export const SHA512 = hasherFor("sha512");
export const SHA512_256 = hasherFor("sha512-256");
export const sha = SHA512_256.hash;

/**
 * @param {Uint8Array} bytes
 * @param {number} version
 * @param {BufferEncoding | "buffer"} encoding
 */
function uuid(bytes, version, encoding) {
  bytes[6] = (bytes[6] & 0x0f) | (version << 4);
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  const encoded = encode(bytes, encoding);
  return encoding === "hex" ? String(encoded).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-") : encoded;
}

/** The time asked for last, and the time and counter that were given out for it. */
let latest = { asked: -1, time: 0, counter: 0 };

/**
 * Identifiers made in the same millisecond still sort in order.
 * @param {BufferEncoding | "buffer"} [encoding]
 * @param {number | Date} [timestamp]
 */
export function randomUUIDv7(encoding = "hex", timestamp) {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const view = new DataView(bytes.buffer);
  const asked = Math.trunc(Number(timestamp ?? Date.now()));
  if (asked < latest.asked || asked > latest.time) latest = { asked, time: asked, counter: view.getUint16(6) & 0x7ff };
  else if (++latest.counter > 0xfff) latest = { asked, time: latest.time + 1, counter: 0 };
  view.setBigUint64(0, (BigInt(latest.time) << 16n) | BigInt(latest.counter));
  return uuid(bytes, 7, encoding);
}

/** The namespaces of RFC 9562 differ in one digit. @type {Record<string, number>} */
const NAMESPACES = { dns: 0, url: 1, oid: 2, x500: 4 };

/**
 * @param {unknown} name
 * @param {unknown} namespace
 * @param {BufferEncoding | "buffer"} [encoding]
 */
export function randomUUIDv5(name, namespace, encoding = "hex") {
  const digit = NAMESPACES[String(namespace)];
  const given = digit === undefined ? namespace : `6ba7b81${digit}-9dad-11d1-80b4-00c04fd430c8`;
  const space = typeof given === "string" ? Buffer.from(given.replaceAll("-", ""), "hex") : toBytes(given);
  if (space.length !== 16) throw new TypeError("Invalid UUID format for namespace");
  return uuid(
    nodeCrypto().createHash("sha1").update(space).update(toBytes(name)).digest().subarray(0, 16),
    5,
    encoding,
  );
}
