import fs from "node:fs";
import { failure } from "./observe.js";

const sh = (script) => ["sh", "-c", script];
const state = (child) => [child.exitCode, child.signalCode, child.killed];
const summary = ({ pid, resourceUsage: _usage, ...rest }) => ({ ...rest, pid: pid > 0 });

export default {
  async defaults() {
    const child = Bun.spawn(sh("echo out; exit 3"));
    return [
      state(child),
      child.pid > 0,
      child.stdin,
      child.stderr,
      await child.stdout.text(),
      await child.exited,
      state(child),
    ];
  },
  async "output in every form"() {
    const output = () => Bun.spawn({ cmd: ["echo", "[1]"] }).stdout;
    return [
      await new Response(output()).text(),
      await output().json(),
      await output().bytes(),
      await Bun.readableStreamToText(output()),
      (await output().blob()).size,
    ];
  },
  async "more output than a pipe holds can be read after the exit"() {
    const child = Bun.spawn(sh("head -c 300000 /dev/zero; head -c 200000 /dev/zero >&2"), { stderr: "pipe" });
    await child.exited;
    return [(await child.stdout.bytes()).length, (await child.stderr.bytes()).length];
  },
  async "input in every form"() {
    await Bun.write("input", "file");
    const inputs = [
      Buffer.from("bytes"),
      new Blob(["blob"]),
      new Response("response"),
      new Blob(["stream"]).stream(),
      Bun.file("input"),
      null,
      "ignore",
    ];
    return Promise.all(inputs.map((stdin) => Bun.spawn(["cat"], { stdin }).stdout.text()));
  },
  async "a conversation over pipes"() {
    const child = Bun.spawn(["cat"], { stdio: ["pipe", "pipe", "ignore"] });
    const reader = child.stdout.getReader();
    const count = child.stdin.write("ping");
    await child.stdin.flush();
    const { value } = await reader.read();
    child.stdin.end();
    return [count, value, (await reader.read()).done, await child.exited];
  },
  async "a child that ignores its input"() {
    return Bun.spawn(["true"], { stdin: new Uint8Array(1_000_000) }).exited;
  },
  async "output to a file and to a descriptor"() {
    const descriptor = fs.openSync("errors", "w");
    await Bun.spawn(sh("echo out; echo err >&2"), { stdout: Bun.file("output"), stderr: descriptor }).exited;
    fs.closeSync(descriptor);
    return ["output", "errors"].map((name) => fs.readFileSync(name, "utf8"));
  },
  async "environment and folder"() {
    process.env.SET_BY_PLUGIN = "inherited";
    fs.mkdirSync("a folder");
    fs.writeFileSync("a folder/tool", "#!/bin/sh\necho tool", { mode: 0o755 });
    const echo = sh('echo "$SET_BY_PLUGIN|$OWN|${PWD##*/}"');
    return Promise.all([
      Bun.spawn(echo, { cwd: "a folder", env: { ...process.env, OWN: 1, NONE: undefined } }).stdout.text(),
      Bun.spawn(echo, { cwd: "a folder", env: { OWN: "only" } }).stdout.text(),
      Bun.spawn(["./tool"], { cwd: "a folder" }).stdout.text(),
      Bun.spawn(["tool"], { env: { PATH: fs.realpathSync("a folder") } }).stdout.text(),
      Bun.spawn(sh("echo $0"), { argv0: "renamed" }).stdout.text(),
    ]);
  },
  "every way to be killed"() {
    const endings = [
      [{}, (child) => child.kill()],
      [{}, (child) => child.kill(9)],
      [{}, (child) => child.kill("SIGALRM")],
      [{ timeout: 20 }],
      [{ timeout: 20, killSignal: "SIGKILL" }],
      [{ signal: AbortSignal.timeout(20) }],
    ];
    return Promise.all(
      endings.map(async ([options, end]) => {
        const child = Bun.spawn(["sleep", "60"], options);
        end?.(child);
        const code = await child.exited;
        child.kill();
        return [code, state(child)];
      }),
    );
  },
  onExit: () =>
    new Promise((done) => Bun.spawn(sh("exit 7"), { onExit: (child, ...rest) => done([child.exitCode, ...rest]) })),
  async "what cannot start"() {
    fs.writeFileSync("plain", "");
    const calls = [[["no-such-program"]], [["./no-such-program"]], [["./plain"]], [["ls"], { cwd: "nowhere" }], [[]]];
    return Promise.all(
      calls.flatMap((args) => [failure(() => Bun.spawn(...args)), failure(() => Bun.spawnSync(...args))]),
    );
  },
  blocking: () =>
    [
      Bun.spawnSync(sh("echo out; echo err >&2; exit 2")),
      Bun.spawnSync({ cmd: ["cat"], stdin: Buffer.from("input"), stderr: "ignore" }),
      Bun.spawnSync(sh("kill -9 $$")),
      Bun.spawnSync(["sleep", "60"], { timeout: 20 }),
      Bun.spawnSync(["true"], { timeout: 60_000 }),
    ].map(summary),
  "too much output": () => Bun.spawnSync(["yes"], { maxBuffer: 1000 }).exitedDueToMaxBuffer,
  which() {
    fs.mkdirSync("bin/folder", { recursive: true });
    fs.writeFileSync("bin/program", "", { mode: 0o755 });
    fs.writeFileSync("bin/data", "");
    const PATH = `/nowhere:${fs.realpathSync("bin")}`;
    const found = [
      ...["program", "data", "folder", "absent", "", "bin/program", "./bin/program"].map((name) =>
        Bun.which(name, { PATH }),
      ),
      Bun.which("sh"),
      Bun.which("/bin/sh"),
    ];
    return found.map((path) => path?.replace(process.cwd(), "<cwd>") ?? path);
  },
};
