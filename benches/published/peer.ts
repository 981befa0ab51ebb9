// The peer for published plugins: one plugin in a Bun process, with the lines of `hookhost replay --json`.
// It has no deadlines, and its client answers at once.

import { receive, send } from "../lines.ts";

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

for (;;) {
  const { hook, input, output } = receive();
  let verdict = {};
  try {
    await hooks[hook](input, output);
  } catch (error) {
    verdict = { decision: "deny", reason: (error as Error).message };
  }
  send({ ...verdict, output });
}
