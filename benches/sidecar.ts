// The peer: the same plugins in a Bun process, one line of JSON each way. It reads and writes
// synchronously, has no deadlines and sends back no more than the caller needs.

import { readSync, writeSync } from "node:fs";

type Hooks = Record<string, any>;

const plugins: Hooks[] = [];
for (const file of process.argv.slice(2)) {
  for (const factory of Object.values<() => Promise<Hooks>>(await import(file))) plugins.push(await factory());
}
const guards = plugins.flatMap((hooks) => hooks.shell?.beforeExecute ?? []);

const buffer = Buffer.allocUnsafe(32 << 20);
for (;;) {
  let length = 0;
  do {
    const read = readSync(0, buffer, length, buffer.length - length, null);
    if (read === 0) process.exit(0);
    length += read;
  } while (buffer[length - 1] !== 10);

  const [hook, input, output] = JSON.parse(buffer.toString("utf8", 0, length));
  let answer = output;
  if (guards.length > 0) answer = { decision: guards[0](output.args.command) };
  else for (const hooks of plugins) await hooks[hook](input, output);

  const bytes = Buffer.from(`${JSON.stringify(answer)}\n`);
  for (let written = 0; written < bytes.length; ) written += writeSync(1, bytes, written);
}
