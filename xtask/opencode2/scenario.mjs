// node scenario.mjs HOOKHOST NODE_MODULES
//
// Runs one recorder plugin under the real OpenCode 2 and under hookhost, and compares what it saw.
// Then runs published plugins through their OpenCode 2 entry points, and published flat ones inside
// OpenCode 2.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { write } from "../agents/launch.mjs";
import { startModel } from "../agents/model.mjs";

const [hookhost, packages] = process.argv.slice(2);
const home = realpathSync(homedir());
const project = join(home, "project");

/** @type {(command: string, rest?: object) => any} */
const shell = (command, rest) => ({
  name: "shell",
  args: { command, ...rest },
  flat: { tool: "bash", args: { command, ...rest } },
});

/** @type {(name: string, path: string, rest?: object) => any} */
const file = (name, path, rest) => ({
  name,
  args: { path, ...rest },
  flat: { tool: name, args: { filePath: path, ...rest } },
});

/** Each call as a model makes it in OpenCode 2, and as a host dispatches it to the flat hooks. */
const CALLS = [
  shell("echo hello"),
  shell("echo 'a;b' && ls notes.txt | head -1"),
  shell('echo "$(echo in; echo side)"; (echo sub) # echo no'),
  shell("if true; then echo yes; fi"),
  shell("cd . && A=1 echo x 2>&1; B=2; export C=3; [ -f a ] || true"),
  shell("cat <<E\n$(echo in)\nE\necho after"),
  shell("f() { echo z; }; for i in 1; do f; done; case a in a) echo c;; b) echo d;; esac; echo $((1+2))"),
  shell("ls", { workdir: join(home, "outside"), timeout: 9000 }),
  file("read", "notes.txt"),
  file("read", join(home, "outside/far.txt")),
  file("write", "src/out.txt", { content: "one\n" }),
  file("edit", join(project, "src/out.txt"), { oldString: "one", newString: "two" }),
];

/** @type {(program: string, args: string[], env?: object) => Promise<string>} */
async function run(program, args, env) {
  const running = promisify(execFile)(program, args, {
    cwd: project,
    env: { ...process.env, PWD: project, ...env },
    timeout: 300_000,
  });
  running.child.stdin?.end();
  return (await running).stdout;
}

/** @param {string} text */
const parseLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** @type {(lines: object[], flags: string[], env?: object) => Promise<any[]>} */
async function replay(lines, flags, env) {
  write(join(home, "session.jsonl"), lines.map((line) => JSON.stringify(line)).join("\n"));
  return parseLines(
    await run(hookhost, ["--offline", "--strict", "--json", ...flags, "replay", join(home, "session.jsonl")], env),
  );
}

/**
 * What only the agent knows is left out: the path of its shell, the diff of an edit, and a
 * result's structured output and metadata.
 * @param {string} name
 */
function recording(name) {
  return parseLines(readFileSync(join(home, name), "utf8")).map(({ hook, event }) => ({
    hook,
    ...event,
    metadata: undefined,
    ...(event.shell && { shell: typeof event.shell }),
    ...(event.result && { result: event.result.content }),
  }));
}

/**
 * Runs the real OpenCode 2 with these plugins, and gives the model that made the calls.
 * @type {(plugin: string[], calls: any[], env?: object) => ReturnType<typeof startModel>}
 */
async function runOpenCode(plugin, calls, env) {
  const model = await startModel(calls);
  const scripted = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${model.url}/v1`, apiKey: "placeholder" },
    models: { model: { tool_call: true } },
  };
  write(join(project, "opencode.json"), { model: "scripted/model", provider: { scripted }, plugin });
  const opencode = join(packages, `@opencode/cli-${process.platform}-${process.arch}/bin/opencode`);
  const offline = { OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_DISABLE_MODELS_FETCH: "1" };
  await run(opencode, ["run", "--standalone", "--auto", "Work."], { ...offline, ...env }).finally(model.close);
  return model;
}

async function compareRecordings() {
  write(join(project, "notes.txt"), "first\n");
  write(join(home, "outside/far.txt"), "far\n");
  write(join(project, "plugins/recorder/index.js"), readFileSync(new URL("recorder.js", import.meta.url), "utf8"));
  const model = await runOpenCode(["./plugins/recorder"], CALLS, { RECORDING: join(home, "real") });

  const real = recording("real");
  const calls = real.filter(({ hook }) => hook === "execute.before");
  assert.equal(calls.length, CALLS.length);
  const session = CALLS.flatMap(({ flat: { tool, args } }, index) => {
    const { sessionID, messageID, id: callID } = calls[index];
    const info = { id: messageID, sessionID, role: "assistant", agent: "build" };
    const result = { title: "", output: model.results[index], metadata: {} };
    return [
      { hook: "event", input: { event: { type: "message.updated", properties: { info } } } },
      { hook: "tool.execute.before", input: { tool, sessionID, callID }, output: { args } },
      { hook: "tool.execute.after", input: { tool, sessionID, callID, args }, output: result },
    ];
  });
  await replay(session, [], { RECORDING: join(home, "ours") });
  assert.deepEqual(recording("ours"), real);
  console.log(`ok: the recorder saw the same ${real.length} hook calls for ${CALLS.length} tool calls`);
}

async function runPublishedPlugins() {
  const entryPoints = { "cc-safety-net": "effect", "opencode-orchestrator": "setup", "oh-my-opencode-slim": "setup" };
  for (const [name, entryPoint] of Object.entries(entryPoints)) {
    write(join(project, "opencode.json"), { plugin: [join(packages, name)] });
    const [report] = JSON.parse(await run(hookhost, ["--offline", "--prefer-setup", "--json", "check"])).plugins;
    assert.equal(report.entryPoint, entryPoint);
    assert.ok(report.hooks.includes("tool.execute.before"), JSON.stringify(report));
    console.log(
      `ok: ${name} loads through ${entryPoint}, with ${report.hooks.length} hooks and ${report.tools.length} tools`,
    );
  }

  write(join(project, "opencode.json"), { plugin: [join(packages, "cc-safety-net")] });
  const input = { tool: "bash", sessionID: "s", callID: "c" };
  const lines = ["git status", "git reset --hard"].map((command) => ({
    hook: "tool.execute.before",
    input,
    output: { args: { command } },
  }));
  const [harmless, harmful] = await replay(lines, ["--prefer-setup"]);
  assert.deepEqual([harmless.decision, harmful.decision], ["none", "deny"]);
  assert.match(harmful.reason, /git reset --hard/);
  console.log("ok: cc-safety-net blocks `git reset --hard`");
}

async function runFlatPluginsInside() {
  const skill = "---\nname: greet\ndescription: Greets the user in a short and friendly way\n---\nSay hello twice.\n";
  write(join(project, ".opencode/skills/greet/SKILL.md"), skill);
  await run(hookhost, ["setup", "opencode", "--offline", "--deadline=2m"]);
  const plugins = ["opencode-beads", "opencode-pty", "opencode-skills", "cc-safety-net"].map((name) => join(packages, name));
  const { results, requests } = await runOpenCode(plugins, [
    { name: "pty_spawn", args: { command: "echo", args: ["hello"], description: "Prints a word" } },
    { name: "skills_greet", args: {} },
    shell("git reset --hard"),
  ]);
  const last = JSON.stringify(requests.at(-1));
  assert.match(results[0], /pty_spawned/);
  assert.match(last, /Say hello twice/);
  assert.match(last, /beads-task-agent/);
  assert.match(results[2], /BLOCKED/);
  console.log("ok: opencode-pty, opencode-skills and opencode-beads work inside OpenCode 2, beside cc-safety-net");
}

mkdirSync(project);
await run("git", ["init", "--quiet"]);
await compareRecordings();
await runPublishedPlugins();
await runFlatPluginsInside();
