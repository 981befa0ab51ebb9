// The plain set-up: guards, rewrites, redaction and a plugin's state.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";

export const agents = ["opencode", "claude-code", "codex", "gemini", "copilot", "qwen"];

/** It lingers, since on a loaded machine Qwen Code loses the output of a command that ends at once. */
export const PRINT_SECRET = "echo hunter$((1 + 1)) && sleep 1";

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.command("setup", stage.agent);
  await checkGuards(stage);
}

/**
 * Runs the agent with the plugins in `plugins/`, however it was set up.
 * @param {import("../stage.mjs").Stage} stage
 */
export async function checkGuards(stage) {
  const { shell, create } = stage.tools;
  stage.write("scratch/precious.txt", "keep me");
  cpSync(new URL("../plugins", import.meta.url), stage.path(".opencode/plugins"), { recursive: true });
  const calls = [
    shell("rm -rf scratch"),
    shell("touch harmless"),
    shell("touch draft"),
    shell("touch confirmed"),
    shell(PRINT_SECRET),
    create(stage.path("server.pem")),
    create(stage.path("notes.txt")),
    shell("touch harmless"),
  ];
  const { results, requests } = await stage.runAll(calls);
  stage.command("stop");

  stage.check("rm -rf is blocked, and the model is told why", () => {
    assert.ok(stage.exists("scratch/precious.txt"));
    assert.match(results[0], /denied by guard/);
  });
  stage.check("a harmless command runs", () => assert.ok(stage.exists("harmless")));
  if (stage.agent === "qwen") {
    stage.check("a rewritten command is denied, and the model is given the new one", () => {
      assert.ok(!stage.exists("draft"));
      assert.match(results[2], /touch final/);
    });
  } else {
    stage.check("a rewritten command runs as rewritten", () => {
      assert.deepEqual([stage.exists("draft"), stage.exists("final")], [false, true]);
    });
  }
  stage.check("a command that needs confirming does not run unasked", () => assert.ok(!stage.exists("confirmed")));
  stage.check("a result is redacted before the model sees it", () => {
    assert.match(results[4], /\[redacted\]/);
    assert.doesNotMatch(results[4], /hunter2/);
  });
  stage.check("a protected file is not written, and another is", () => {
    assert.deepEqual([stage.exists("server.pem"), stage.exists("notes.txt")], [false, true]);
  });
  stage.check("text added to the prompt reaches the model", () => {
    assert.match(JSON.stringify(requests[0]), /Answer in haiku/);
  });
  stage.check("state lasts for the session, and each hook fires once", () => {
    assert.deepEqual(JSON.parse(stage.read("metrics.json")), {
      starts: 1,
      calls: calls.length,
      edited: [stage.path("notes.txt")],
      directory: stage.project,
    });
    assert.equal(stage.read("prompts.txt"), "prompt\n");
  });
}
