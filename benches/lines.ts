// How the Bun peers speak: one line of JSON each way, read and written synchronously.

import { readSync, writeSync } from "node:fs";

const buffer = Buffer.allocUnsafe(32 << 20);

/** The next line. The process ends with its input. */
export function receive(): any {
  let length = 0;
  do {
    const read = readSync(0, buffer, length, buffer.length - length, null);
    if (read === 0) process.exit(0);
    length += read;
  } while (buffer[length - 1] !== 10);
  return JSON.parse(buffer.toString("utf8", 0, length));
}

export function send(answer: unknown): void {
  const bytes = Buffer.from(`${JSON.stringify(answer)}\n`);
  for (let written = 0; written < bytes.length; ) written += writeSync(1, bytes, written);
}
