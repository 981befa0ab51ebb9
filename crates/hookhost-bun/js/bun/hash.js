// `Bun.hash`. Plugins store these values, so they must be Bun's to the bit.

import { toBytes } from "./bytes.js";
import { ops } from "ext:hookhost/ops.js";

/**
 * @param {string} algorithm
 * @returns {(data: unknown, seed?: number | bigint) => bigint}
 */
function wide(algorithm) {
  return (data = "", seed = 0) => {
    const bytes = toBytes(data !== null && typeof data === "object" ? data : String(data));
    return ops.op_bun_hash(
      algorithm,
      bytes,
      BigInt.asUintN(64, typeof seed === "bigint" ? seed : BigInt(Math.trunc(Number(seed)) || 0)),
    );
  };
}

/**
 * @param {string} algorithm
 * @returns {(data: unknown, seed?: number | bigint) => number}
 */
function narrow(algorithm) {
  const compute = wide(algorithm);
  return (data, seed) => Number(compute(data, seed));
}

export const hash = Object.assign(
  wide("wyhash"),
  Object.fromEntries(
    ["wyhash", "rapidhash", "cityHash64", "xxHash64", "xxHash3", "murmur64v2"].map((name) => [name, wide(name)]),
  ),
  Object.fromEntries(
    ["adler32", "crc32", "cityHash32", "xxHash32", "murmur32v2", "murmur32v3"].map((name) => [name, narrow(name)]),
  ),
);
