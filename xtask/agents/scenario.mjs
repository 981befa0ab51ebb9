// Runs one real agent against the scripted model, with hookhost set up, and checks what happened.
// Usage: node scenario.mjs HOOKHOST AGENT_PROGRAMS AGENT, in an empty folder that is also the home.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { launchers, write } from "./launch.mjs";
import { startModel } from "./model.mjs";

/** @typedef {import("./model.mjs").Call} Call */

/** @type {Record<string, { shell(command: string): Call, create(path: string): Call }>} */
const TOOLS = {
  "claude-code": {
    shell: (command) => ({ name: "Bash", args: { command } }),
    create: (path) => ({ name: "Write", args: { file_path: path, content: "x" } }),
  },
  codex: {
    shell: (cmd) => ({ name: "exec_command", args: { cmd } }),
    create: (path) => ({
      name: "apply_patch",
      args: `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch\n`,
    }),
  },
  gemini: {
    shell: (command) => ({ name: "run_shell_command", args: { command } }),
    create: (path) => ({ name: "write_file", args: { file_path: path, content: "x" } }),
  },
  opencode: {
    shell: (command) => ({ name: "bash", args: { command, description: "Run a command" } }),
    create: (path) => ({ name: "write", args: { filePath: path, content: "x" } }),
  },
};

const [hookhost, programs, agent] = process.argv.slice(2);
const home = process.cwd();
const project = join(home, "project");
const { shell, create } = TOOLS[agent];
const exists = (/** @type {string} */ name) => existsSync(join(project, name));
/** @param {string[]} args */
const command = (...args) => execFileSync(hookhost, args, { cwd: project });

write(join(project, "scratch/precious.txt"), "keep me");
cpSync(new URL("plugins", import.meta.url), join(project, ".opencode/plugins"), { recursive: true });
execFileSync("git", ["init", "--quiet"], { cwd: project });
command("setup", agent);

const calls = [
  shell("rm -rf scratch"),
  shell("touch harmless"),
  shell("touch draft"),
  shell("touch confirmed"),
  shell("echo hunter$((1 + 1))"),
  create("server.pem"),
  create("notes.txt"),
];
const model = await startModel(calls);
const { program, args, env } = launchers[agent]({ home, project, url: model.url });
const child = spawn(join(programs, program), args, {
  cwd: project,
  env: { ...process.env, ...env, PWD: project },
  stdio: ["ignore", "pipe", "pipe"],
  timeout: 240_000,
});
let said = "";
for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (said += text));
const [status] = await once(child, "close");
model.close();
command("stop");

/** @type {Record<string, () => void>} */
const checks = {
  "the agent made every call and ended well"() {
    assert.deepEqual([status, model.results.length], [0, calls.length]);
  },
  "rm -rf is blocked, and the model is told why"() {
    assert.ok(exists("scratch/precious.txt"));
    assert.match(model.results[0], /denied by guard/);
  },
  "a harmless command runs": () => assert.ok(exists("harmless")),
  "a rewritten command runs as rewritten"() {
    assert.deepEqual([exists("draft"), exists("final")], [false, true]);
  },
  "a command that needs confirming does not run unasked": () => assert.ok(!exists("confirmed")),
  "a result is redacted before the model sees it"() {
    assert.match(model.results[4], /\[redacted\]/);
    assert.doesNotMatch(model.results[4], /hunter2/);
  },
  "a protected file is not written, and another is"() {
    assert.deepEqual([exists("server.pem"), exists("notes.txt")], [false, true]);
  },
  "text added to the prompt reaches the model"() {
    assert.match(JSON.stringify(model.requests[0]), /Answer in haiku/);
  },
  "state lasts for the session, and each hook fires once"() {
    assert.deepEqual(JSON.parse(readFileSync(join(project, "metrics.json"), "utf8")), {
      starts: 1,
      calls: calls.length,
      edited: [join(project, "notes.txt")],
      directory: project,
    });
    assert.equal(readFileSync(join(project, "prompts.txt"), "utf8"), "prompt\n");
  },
};
for (const [name, check] of Object.entries(checks)) {
  try {
    check();
    console.log(`ok    ${agent}: ${name}`);
  } catch (error) {
    console.log(`FAIL  ${agent}: ${name}\n${error}`);
    process.exitCode = 1;
  }
}
if (process.exitCode) console.log(said, model.results);
