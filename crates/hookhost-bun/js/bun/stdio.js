// The forms that a child's standard streams can take.

import { copyBytes, isData } from "./bytes.js";
import { invalidArgument } from "./errors.js";
import { BunFile } from "./file.js";
import { unsupported } from "./missing.js";

/**
 * @typedef {object} Channel
 * @property {"piped" | "null" | number} mode What Deno is asked for.
 * @property {boolean} [exposed] The plugin holds the other end of the pipe.
 * @property {Uint8Array | Blob | ReadableStream} [source] What to feed the child.
 * @property {() => void} [release] To be called once the child has started.
 */

/**
 * @param {any} option
 * @param {number} index 0, 1 or 2.
 * @returns {Channel}
 */
function channel(option, index) {
  if (option === "pipe") return { mode: "piped", exposed: true };
  if (option === "ignore" || option === null) return { mode: "null" };
  if (option === "inherit") return channel(index, index);
  if (option instanceof BunFile) return channel(BunFile.target(option), index);
  if (typeof option === "number") return { mode: option };
  if (index === 0 && typeof option === "object") {
    if (isData(option)) return { mode: "piped", source: copyBytes(option) };
    if (option instanceof Blob || option instanceof ReadableStream) return { mode: "piped", source: option };
    if (option instanceof Response || option instanceof Request) return channel(option.body, index);
  }
  throw invalidArgument("stdio must be an array of 'inherit', 'pipe', 'ignore', Bun.file(pathOrFd), number, or null");
}

/**
 * @param {string} path
 * @param {number} index
 * @returns {Channel}
 */
function fileChannel(path, index) {
  const fs = process.getBuiltinModule("node:fs");
  const descriptor = fs.openSync(path, index === 0 ? "r" : fs.constants.O_WRONLY | fs.constants.O_CREAT);
  return { mode: descriptor, release: () => fs.closeSync(descriptor) };
}

/**
 * Calls `start` with the three channels that `options` asks for.
 * @template T
 * @param {any} options
 * @param {string[]} defaults
 * @param {(channels: Channel[]) => T} start
 */
export function withChannels(options, defaults, start) {
  if (options.stdio?.slice(3).some((/** @type {unknown} */ extra) => extra != null && extra !== "ignore")) {
    throw unsupported("Bun.spawn with more than three stdio entries");
  }
  /** @type {Channel[]} */
  const channels = [];
  try {
    for (const [index, name] of ["stdin", "stdout", "stderr"].entries()) {
      const given = options.stdio ? options.stdio[index] : options[name];
      const option = given === undefined ? defaults[index] : given;
      const path = option instanceof BunFile ? option.name : undefined;
      channels.push(path === undefined ? channel(option, index) : fileChannel(path, index));
    }
    return start(channels);
  } finally {
    for (const { release } of channels) release?.();
  }
}
