// The peer for published plugins: one plugin in a Bun process, with the lines of `hookhost replay --json`.
// It reads and writes synchronously, has no deadlines, and its client answers at once.

import { readSync, writeSync } from "node:fs";

const answerAtOnce = async () => ({ data: undefined });
const isOperation = (key: string | symbol) => typeof key === "string" && !/^(then|_)/.test(key);
const client: unknown = new Proxy(answerAtOnce, { get: (_, key) => (isOperation(key) ? client : undefined) });
const directory = process.cwd();
const context = {
  client,
  directory,
  worktree: directory,
  project: { id: "global", worktree: directory },
  serverUrl: new URL("http://localhost:4096"),
  $: Bun.$,
};

const { default: main } = await import(process.argv[2]);
const hooks = await (main.server ?? main)(context);

const buffer = Buffer.allocUnsafe(32 << 20);
for (;;) {
  let length = 0;
  do {
    const read = readSync(0, buffer, length, buffer.length - length, null);
    if (read === 0) process.exit(0);
    length += read;
  } while (buffer[length - 1] !== 10);

  const { hook, input, output } = JSON.parse(buffer.toString("utf8", 0, length));
  let verdict = {};
  try {
    await hooks[hook](input, output);
  } catch (error) {
    verdict = { decision: "deny", reason: (error as Error).message };
  }
  const bytes = Buffer.from(`${JSON.stringify({ ...verdict, output })}\n`);
  for (let written = 0; written < bytes.length; ) written += writeSync(1, bytes, written);
}
