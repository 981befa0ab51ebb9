import { copyBytes } from "./bytes.js";

/**
 * Where a sink's bytes go. A promise means that the work is still under way.
 * @typedef {{ write(bytes: Uint8Array): unknown, close(): unknown }} Destination
 */

/** Bun's incremental writer, for files and for a child's standard input. */
export class FileSink {
  #destination;
  #ended = false;
  #unflushed = 0;
  /** @type {Promise<unknown> | undefined} */
  #pending;

  /** @param {Destination} destination */
  constructor(destination) {
    this.#destination = destination;
  }

  /** @param {unknown} chunk */
  write(chunk) {
    const bytes = copyBytes(chunk);
    if (this.#ended) return 0;
    this.#track(this.#destination.write(bytes));
    this.#unflushed += bytes.length;
    return bytes.length;
  }

  flush() {
    const count = this.#unflushed;
    this.#unflushed = 0;
    if (!this.#pending) return count;
    const flushed = this.#pending.then(() => count);
    // Most callers drop the result, and a child that has left is no fault of theirs.
    flushed.catch(() => {});
    return flushed;
  }

  end() {
    if (!this.#ended) this.#track(this.#destination.close());
    this.#ended = true;
    return this.flush();
  }

  close() {
    this.end();
  }

  // Writes are never held back, and a sink does not keep the host running: there is nothing to set.
  start() {}
  ref() {}
  unref() {}

  /** @param {unknown} work */
  #track(work) {
    if (!(work instanceof Promise)) return;
    work.catch(() => {});
    this.#pending = work;
  }
}
