// Runs `[script, cwd, env]` triples from standard input in Bun's shell, and prints what each gave.

import { $ } from "bun";

const results = [];
for (const [raw, cwd, env] of await Bun.stdin.json()) {
  try {
    const { exitCode, stdout, stderr } = await $`${{ raw }}`.cwd(cwd).env(env).nothrow().quiet();
    results.push({ exitCode, stdout: stdout.toString().replaceAll(cwd, "<cwd>"), complains: stderr.length > 0 });
  } catch {
    results.push("syntax error");
  }
}
await Bun.write(Bun.stdout, JSON.stringify(results));
