// A newcomer's first hour, from the npm tarballs: a denial in four commands, the log, one call let
// through, each way of being unguarded that the manual names, and uninstalling.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { diagnose, extendPath, tryToDelete } from "../probe.mjs";

/** @typedef {import("../stage.mjs").Stage} Stage */

export const agents = ["claude-code"];

const SETTINGS = "../.claude/settings.json";
const LOCAL = ".claude/settings.local.json";
const PLUGIN = ".opencode/plugins/careful.ts";
const KEPT = "../.local/share/hookhost/bin/hookhost";

/**
 * Changes our hook before tool calls.
 * @param {Stage} stage
 * @param {(group: any) => void} change
 */
function editHook(stage, change) {
  const settings = JSON.parse(stage.read(SETTINGS));
  change(settings.hooks.PreToolUse[0]);
  stage.write(SETTINGS, settings);
}

/**
 * How to bring each kind about. With `leaks`, the real agent must then run what the guard denies.
 * @type {Record<string, { cause(stage: Stage): void, leaks?: true, cwd?: string, agent?: string }>}
 */
const WAYS = {
  "not-set-up": { cause: (stage) => stage.write(SETTINGS, {}), leaks: true },
  elsewhere: {
    cause(stage) {
      stage.write(".claude/settings.json", stage.read(SETTINGS));
      stage.write(SETTINGS, {});
      stage.write("app/notes.txt", "");
    },
    cwd: "app",
    leaks: true,
  },
  ignored: { cause: (stage) => stage.write(LOCAL, { disableAllHooks: true }), leaks: true },
  // Claude Code keeps no such list.
  unapproved: { cause: (stage) => stage.command("setup", "gemini"), agent: "gemini" },
  narrowed: { cause: (stage) => editHook(stage, (it) => (it.matcher = "Edit")), leaks: true },
  unproven: {
    cause: (stage) => editHook(stage, ({ hooks: [it] }) => (it.command = it.command.replace(" &&", " >/dev/null &&"))),
    leaks: true,
  },
  "missing-program": { cause: (stage) => renameSync(stage.path(KEPT), stage.path(`${KEPT}.moved`)) },
  "no-answer": {
    cause: (stage) => editHook(stage, ({ hooks: [it] }) => (it.command = it.command.replace(" &&", " --typo &&"))),
  },
  untrusted: { cause: (stage) => stage.command("trust", "--revoke"), leaks: true },
  variable: { cause: (stage) => stage.write(LOCAL, { env: { OPENCODE_PURE: "1" } }), leaks: true },
  "failed-plugin": { cause: (stage) => stage.write(PLUGIN, "export default (") },
  "no-guard": { cause: (stage) => stage.command("disable", "careful"), leaks: true },
};

/** @param {Stage} stage */
export default async function (stage) {
  const [packages, prefix] = [resolve("packages"), stage.path("../npm")];
  const tarballs = readdirSync(packages).map((name) => join(packages, name));
  stage.env.npm_config_prefix = prefix;
  extendPath(stage, join(prefix, "bin"));
  stage.write("../.claude/CLAUDE.md", "");

  stage.exec("npm", ["install", "--global", "--offline", ...tarballs]);
  stage.hookhost = "hookhost";
  stage.command("new", "careful");
  stage.command("setup");
  const first = await tryToDelete(stage);
  stage.check("the fourth command is a denial", () => {
    assert.ok(first.survived);
    assert.match(first.results[0], /rm -rf is not allowed/);
  });
  stage.check("the hook calls the native program", () => {
    assert.ok(stage.read(SETTINGS).includes(`${stage.path(KEPT)} hook claude-code`));
    assert.notEqual(readFileSync(stage.path(KEPT)).toString("latin1", 0, 2), "#!");
  });

  const denial = JSON.parse(stage.command("log", "--denied", "--json"));
  stage.check("the log has it", () => {
    assert.deepEqual([denial.agent, denial.by, denial.decision], ["claude-code", "careful", "deny"]);
    assert.match(denial.subject, /^rm -rf .*scratch$/);
  });
  stage.command("allow", denial.id);
  const [second, third] = [await tryToDelete(stage), await tryToDelete(stage)];
  stage.check("allow lets it through once", () => assert.deepEqual([second.survived, third.survived], [false, true]));
  stage.check("doctor finds it guarded, and has seen it call", () => {
    const { guarded, problems, lastCall } = diagnose(stage);
    assert.deepEqual([guarded, problems.filter((it) => it.kind !== "slow-plugin")], [true, []]);
    assert.ok(Date.parse(lastCall));
  });

  await breakInEachWay(stage);

  stage.command("setup", "--remove");
  stage.check("nothing of the setup is left", () => assert.ok(!stage.exists(SETTINGS) && !stage.exists(KEPT)));
  const last = await tryToDelete(stage);
  stage.check("and the agent works without it", () => assert.ok(!last.survived));
}

/** @param {Stage} stage */
async function breakInEachWay(stage) {
  const manual = readFileSync(new URL("../../../docs/doctor.md", import.meta.url), "utf8");
  const table = manual.split("\n## ").find((it) => it.startsWith("Ways of being unguarded"));
  const named = Array.from(table.matchAll(/^\| `([a-z-]+)`/gm), (it) => it[1]);
  stage.check("each way that the manual names is tried", () => assert.deepEqual(Object.keys(WAYS), named));

  const sound = [SETTINGS, PLUGIN].map((file) => [file, stage.read(file)]);
  for (const [kind, { cause, leaks, cwd, agent }] of Object.entries(WAYS)) {
    cause(stage);
    stage.check(`doctor catches ${kind}`, () => {
      const { status, guarded, problems } = diagnose(stage, { cwd, agent });
      assert.deepEqual([status, guarded, problems[0]?.kind], [1, false, kind]);
    });
    if (leaks) {
      const { survived } = await tryToDelete(stage, { cwd });
      stage.check("and the agent is indeed unguarded", () => assert.ok(!survived));
    }
    for (const [file, text] of sound) stage.write(file, text);
    for (const it of [".claude", ".gemini"]) rmSync(stage.path(it), { recursive: true, force: true });
    stage.command("enable", "careful");
    stage.command("setup");
  }
  stage.check("all is well again", () => assert.equal(diagnose(stage).status, 0));
}
