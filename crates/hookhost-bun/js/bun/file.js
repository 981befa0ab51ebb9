// `Bun.file`, `Bun.write` and the standard streams.

import { ops } from "ext:hookhost/ops.js";
import { isData, toBytes } from "./bytes.js";
import { fromDeno, invalidArgument } from "./errors.js";
import { fileURLToPath } from "./runtime.js";
import { FileSink } from "./sink.js";
import { BunStream, readableStreamToBytes } from "./streams.js";

const CHUNK_SIZE = 256 * 1024;
/** Bun's `lastModified` for a file that does not exist. */
const NEVER = 2 ** 52 - 1;

const nodeFs = () => process.getBuiltinModule("node:fs");

/** A file that is read when asked, never before. It is a `Blob`, so it serves as a body or a form field. */
export class BunFile extends Blob {
  #target;
  #type;
  #start;
  #end;

  /**
   * @param {string | number} target A path or a file descriptor.
   * @param {string} type
   */
  constructor(target, type, start = 0, end = Infinity) {
    super();
    this.#target = target;
    this.#type = type;
    this.#start = start;
    this.#end = end;
  }

  /**
   * The path or the descriptor behind `file`.
   * @param {BunFile} file
   */
  static target(file) {
    return file.#target;
  }

  get #path() {
    return typeof this.#target === "number" ? `/dev/fd/${this.#target}` : this.#target;
  }

  /** The host's standard streams are not a plugin's: they read as empty, and what is written to them is logged. */
  get #isStandard() {
    return typeof this.#target === "number" && this.#target <= 2;
  }

  #info() {
    try {
      return this.#isStandard ? undefined : Deno.statSync(this.#path);
    } catch {
      return undefined;
    }
  }

  get name() {
    return typeof this.#target === "string" ? this.#target : undefined;
  }

  get type() {
    return this.#type;
  }

  get size() {
    return Math.max(0, Math.min(this.#info()?.size ?? 0, this.#end) - this.#start);
  }

  get lastModified() {
    return this.#info()?.mtime?.getTime() ?? NEVER;
  }

  async exists() {
    return this.#info()?.isDirectory === false;
  }

  stat() {
    return nodeFs().promises.stat(this.#path);
  }

  delete() {
    return nodeFs().promises.unlink(this.#path);
  }

  unlink() {
    return this.delete();
  }

  /** @returns {Promise<Uint8Array<ArrayBuffer>>} */
  async bytes() {
    if (this.#isStandard || this.#start > 0 || this.#end < Infinity) return readableStreamToBytes(this.#chunks());
    try {
      return await Deno.readFile(this.#path);
    } catch (error) {
      throw fromDeno(error, "open", this.#path);
    }
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async text() {
    return new TextDecoder().decode(await this.bytes());
  }

  async json() {
    return JSON.parse(await this.text());
  }

  formData() {
    return new Response(this).formData();
  }

  /** @returns {any} */
  stream() {
    const chunks = this.#chunks();
    /** @type {UnderlyingDefaultSource<Uint8Array>} */
    const source = {
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      async cancel() {
        await chunks.return();
      },
    };
    // Without read-ahead, a stream that nobody reads opens nothing.
    return new BunStream(source, { highWaterMark: 0 });
  }

  async *#chunks() {
    if (this.#isStandard) return;
    let handle;
    try {
      handle = await Deno.open(this.#path);
      if (this.#start > 0) handle.seekSync(this.#start, Deno.SeekMode.Start);
      for (let left = this.#end - this.#start; left > 0;) {
        const chunk = new Uint8Array(Math.min(left, CHUNK_SIZE));
        const count = await handle.read(chunk);
        if (count === null) return;
        left -= count;
        yield chunk.subarray(0, count);
      }
    } catch (error) {
      throw fromDeno(error, "open", this.#path);
    } finally {
      handle?.close();
    }
  }

  /** @param {(number | string | undefined)[]} args A start, an end and a media type, each optional. */
  slice(...args) {
    const type = args.find((arg) => typeof arg === "string") ?? this.#type;
    const [from = 0, to = Infinity] = args.filter((arg) => typeof arg !== "string");
    const place = (/** @type {number} */ offset) =>
      Math.min(this.#start + (offset < 0 ? Math.max(0, this.size + offset) : offset), this.#end);
    return new BunFile(this.#target, type, place(from), place(to));
  }

  /**
   * @param {unknown} data
   * @param {WriteOptions} [options]
   */
  write(data, options) {
    return write(this, data, options);
  }

  writer() {
    const target = this.#target;
    if (typeof target === "number")
      return new FileSink({ write: (bytes) => writeDescriptor(target, bytes), close() {} });
    let handle;
    try {
      // As in Bun, it writes over what is there without truncating.
      handle = Deno.openSync(target, { write: true, create: true });
    } catch (error) {
      throw fromDeno(error, "open", target);
    }
    return new FileSink({
      write(bytes) {
        for (let done = 0; done < bytes.length;) done += handle.writeSync(bytes.subarray(done));
      },
      close: () => handle.close(),
    });
  }
}

/**
 * @param {unknown} target
 * @param {{ type?: string }} [options]
 */
export function file(target, options) {
  if (typeof target === "number") return new BunFile(target, options?.type ?? ops.op_bun_media_type(""));
  const path = toPath(target);
  return new BunFile(path, options?.type ?? ops.op_bun_media_type(path));
}

export const stdin = file(0);
export const stdout = file(1);
export const stderr = file(2);

/** @param {unknown} target */
function toPath(target) {
  if (target instanceof URL) return fileURLToPath(target);
  if (typeof target === "string") return target;
  if (isData(target)) return new TextDecoder().decode(toBytes(target));
  throw invalidArgument("Expected file path string or file descriptor");
}

/** @typedef {{ createPath?: boolean, mode?: number }} WriteOptions */

/**
 * Text and buffers are on disk when the call returns, as in Bun, where plugins get away with not awaiting it.
 * @param {unknown} destination
 * @param {unknown} data
 * @param {WriteOptions} [options]
 */
export async function write(destination, data, options) {
  if (data == null) throw invalidArgument("Bun.write(pathOrFdOrBlob, blob) expects a Blob-y thing to write");
  const target = BunFile.target(destination instanceof BunFile ? destination : file(destination));
  const content = isData(data) ? toBytes(data) : contentOf(data);
  const bytes = content instanceof Promise ? await content : content;
  if (typeof target === "number") writeDescriptor(target, bytes);
  else writePath(target, bytes, options ?? {});
  return bytes.length;
}

/**
 * @param {any} data
 * @returns {Uint8Array | Promise<Uint8Array>}
 */
function contentOf(data) {
  if (Array.isArray(data)) return new Blob(data).bytes();
  if (data instanceof Blob || data instanceof Response || data instanceof Request) return data.bytes();
  return data[Symbol.asyncIterator] ? readableStreamToBytes(data) : toBytes(String(data));
}

/**
 * @param {string} path
 * @param {Uint8Array} bytes
 * @param {WriteOptions} options
 */
function writePath(path, bytes, { createPath = true, mode }) {
  try {
    const folder = path.replace(/[^/\\]*$/, "");
    if (createPath && folder) Deno.mkdirSync(folder, { recursive: true });
    Deno.writeFileSync(path, bytes, { mode });
  } catch (error) {
    throw fromDeno(error, "open", path);
  }
}

/**
 * @param {number} descriptor
 * @param {Uint8Array} bytes
 */
function writeDescriptor(descriptor, bytes) {
  if (descriptor === 1) process.stdout.write(bytes);
  else if (descriptor === 2) process.stderr.write(bytes);
  else nodeFs().writeFileSync(descriptor, bytes);
}
