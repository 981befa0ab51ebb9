// The peer: the same plugins in a Bun process. It has no deadlines, and sends back no more than the caller needs.

import { receive, send } from "./lines.ts";

type Hooks = Record<string, any>;

const plugins: Hooks[] = [];
for (const file of process.argv.slice(2)) {
  for (const factory of Object.values<() => Promise<Hooks>>(await import(file))) plugins.push(await factory());
}
const guards = plugins.flatMap((hooks) => hooks.shell?.beforeExecute ?? []);

for (;;) {
  const [hook, input, output] = receive();
  let answer = output;
  if (guards.length > 0) answer = { decision: guards[0](output.args.command) };
  else for (const hooks of plugins) await hooks[hook](input, output);
  send(answer);
}
