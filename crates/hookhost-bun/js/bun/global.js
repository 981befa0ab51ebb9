// The `Bun` global. Each part is compiled when one of its members is first read.

import { core } from "ext:core/mod.js";
import { reportingMissing } from "./missing.js";

/** The members of `Bun`, by the module that exports them. */
const PARTS = {
  compress:
    "deflateSync gunzipSync gzipSync inflateSync zstdCompress zstdCompressSync zstdDecompress zstdDecompressSync",
  crypto: "CryptoHasher MD4 MD5 SHA1 SHA224 SHA256 SHA384 SHA512 SHA512_256 randomUUIDv5 randomUUIDv7 sha",
  equals: "deepEquals deepMatch",
  file: "file stderr stdin stdout write",
  formats: "JSONC JSONL TOML YAML",
  glob: "Glob",
  hash: "hash",
  inspect: "inspect",
  process: "argv env main",
  runtime:
    "enableANSIColors fetch fileURLToPath isMainThread nanoseconds pathToFileURL peek resolve resolveSync semver " +
    "sleep sleepSync version",
  serve: "serve",
  shell: "$",
  socket: "connect listen",
  spawn: "spawn spawnSync",
  streams:
    "ArrayBufferSink allocUnsafe concatArrayBuffers readableStreamToArray readableStreamToArrayBuffer " +
    "readableStreamToBlob readableStreamToBytes readableStreamToJSON readableStreamToText",
  text: "escapeHTML stringWidth stripANSI",
  which: "which",
};

/** @type {Record<string, any>} */
export const Bun = Object.create(reportingMissing("Bun"), { [Symbol.toStringTag]: { value: "Bun" } });

for (const [part, members] of Object.entries(PARTS)) {
  const load = core.createLazyLoader(`ext:hookhost/bun/${part}.js`);
  for (const name of members.split(" ")) {
    const set = (/** @type {unknown} */ value) => {
      Object.defineProperty(Bun, name, { value, writable: true });
    };
    const get = () => {
      set(load()[name]);
      return Bun[name];
    };
    Object.defineProperty(Bun, name, { get, set, enumerable: true, configurable: true });
  }
}
