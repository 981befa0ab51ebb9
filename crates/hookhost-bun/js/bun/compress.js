import { toBytes } from "./bytes.js";

/** @typedef {{ level?: number, memLevel?: number, strategy?: number, windowBits?: number }} Options */

const zlib = () => process.getBuiltinModule("node:zlib");

/** @param {Options | undefined} options */
const tuning = (options) => ({ level: options?.level, memLevel: options?.memLevel, strategy: options?.strategy });

/** @type {(data: unknown, options?: Options) => Uint8Array} */
export const gzipSync = (data, options) => new Uint8Array(zlib().gzipSync(toBytes(data), tuning(options)));

/** @type {(data: unknown) => Uint8Array} */
export const gunzipSync = (data) => new Uint8Array(zlib().gunzipSync(toBytes(data)));

/**
 * Bun's deflate is the raw format, without zlib's header.
 * @type {(data: unknown, options?: Options) => Uint8Array}
 */
export const deflateSync = (data, options) => new Uint8Array(zlib().deflateRawSync(toBytes(data), tuning(options)));

/** @type {(data: unknown, options?: Options) => Uint8Array} */
export const inflateSync = (data, options) =>
  new Uint8Array(zlib()[(options?.windowBits ?? -1) < 0 ? "inflateRawSync" : "unzipSync"](toBytes(data)));

/** @type {(data: unknown, options?: Options) => Buffer} */
export const zstdCompressSync = (data, options) =>
  zlib().zstdCompressSync(toBytes(data), {
    params: { [zlib().constants.ZSTD_c_compressionLevel]: options?.level ?? 3 },
  });

/** @type {(data: unknown) => Buffer} */
export const zstdDecompressSync = (data) => zlib().zstdDecompressSync(toBytes(data));

/** @type {(data: unknown, options?: Options) => Promise<Buffer>} */
export const zstdCompress = async (data, options) => zstdCompressSync(data, options);

/** @type {(data: unknown) => Promise<Buffer>} */
export const zstdDecompress = async (data) => zstdDecompressSync(data);
