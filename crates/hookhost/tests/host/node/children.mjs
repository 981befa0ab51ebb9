import { spawnSync } from "node:child_process";
import { seeded } from "./seeded.mjs";

const WORDS = ["a", "two words", "", "'", '"', "$HOME", "*", "é😀", "\n", "--", "="];

export default function rows(folder) {
  const { pick, some } = seeded(19);
  const PATH = `${folder}/bin:/usr/bin:/bin`;
  const sh = (script, options) => ["sh", ["-c", script], options];
  const echo = 'printf "<%s>" "$@" "$WORD" "${PWD##*/}"; cat >&2; exit $#';
  const calls = Array.from({ length: 30 }, () => [
    "sh",
    ["-c", echo, "sh", ...some(WORDS, 4)],
    { env: { PATH, WORD: pick(WORDS) }, cwd: pick([folder, `${folder}/bin`]), input: some(WORDS, 3).join("") },
  ]);
  calls.push(
    ["greet", ["you"], { env: { PATH } }],
    ["./bin/greet", [], { cwd: folder }],
    ["bare", [], { env: { PATH } }],
    ["gone", [], { env: { PATH } }],
    ["sh", [], { cwd: `${folder}/gone` }],
    ["sh", ["-c", "echo $0"], { argv0: "another" }],
    sh("echo out; echo err >&2", { stdio: ["ignore", "ignore", "pipe"] }),
    sh("exit 4", { stdio: "ignore" }),
    sh("cat; cat /dev/null", { input: "x".repeat(700_000) }),
    sh("tee /dev/null | wc -c | tr -d ' ' >&2; head -c 3000000 /dev/zero | tr '\\0' y", { input: "x".repeat(300_000), maxBuffer: 4e6 }),
    sh("exec >&- 2>&-; sleep 0.05; exit 5"),
    sh("(sleep 0.05; echo late) & echo early"),
    sh("kill -PIPE $$; echo survived"),
    sh("printf 12345", { maxBuffer: 5 }),
    sh("cat", { input: new Uint8Array(new ArrayBuffer(2, { maxByteLength: 4 })).fill(97) }),
    // The reader outlives the child, and has neither of its outputs.
    sh("exec 3<&0; (sleep 0.05; wc -c <&3 >new; mv new count) >/dev/null 2>&1 &", { cwd: folder, input: "x".repeat(1e6) }),
    sh("until test -e count; do sleep 0.01; done; cat count; rm count", { cwd: folder }),
    sh("exec sleep 60", { timeout: 20, killSignal: "SIGKILL" }),
  );
  const brief = (text) => (text?.length > 200 ? [text.length, text.slice(-20)] : text);
  return calls.map(([program, args, options]) => {
    const { status, signal, stdout, stderr, error } = spawnSync(program, args, { encoding: "utf8", ...options });
    return [program, args, status ?? null, signal ?? null, brief(stdout) ?? null, brief(stderr) ?? null, error?.code];
  });
}
