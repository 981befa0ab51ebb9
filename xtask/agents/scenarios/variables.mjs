// What `shell.env` sets reaches a command as text, and the user's rules hold as before.

import assert from "node:assert/strict";

/**
 * How each agent is told to deny `mkdir` and, where it would not run it anyway, to allow `touch`.
 * @type {Record<string, (stage: import("../stage.mjs").Stage, args: string[]) => void>}
 */
const RULES = {
  "claude-code": (_, args) => args.splice(0, 1, "--allowedTools=Bash(touch:*)", "--disallowedTools=Bash(mkdir:*)"),
  codex(stage, args) {
    const rules = ['prefix_rule(pattern=["mkdir"], decision="forbidden")', 'prefix_rule(pattern=["touch"], decision="allow")'];
    stage.write("../.codex/rules/default.rules", rules.join("\n"));
    args[args.indexOf("--sandbox=danger-full-access")] = "--sandbox=read-only";
  },
  gemini(stage, args) {
    const rule = (/** @type {string} */ program, /** @type {string} */ decision) =>
      `[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "${program}"\ndecision = "${decision}"\npriority = 100\n`;
    stage.write("../.gemini/policies/mine.toml", rule("mkdir", "deny") + rule("touch", "allow"));
    args.splice(args.indexOf("--yolo"), 1);
    stage.command("setup", "gemini");
  },
  copilot: (_, args) => args.splice(0, 1, "--allow-tool=shell(touch)", "--deny-tool=shell(mkdir)"),
};

export const agents = Object.keys(RULES);

const VALUE = `secret it's $(touch pwned) "é"`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const { shell } = stage.tools;
  const hook = `async "shell.env"(_, { env }) { env.NOTE = ${JSON.stringify(VALUE)} }`;
  stage.write(".opencode/plugins/env.js", `export default async () => ({ ${hook} })`);
  stage.command("setup", stage.agent, ...(stage.agent === "gemini" ? ["--prefix-commands"] : []));
  const { requests, said } = await stage.runAll([shell("printenv NOTE > seen")]);
  stage.check("the command has the value, as text", () =>
    assert.deepEqual([stage.read("seen"), stage.exists("pwned")], [`${VALUE}\n`, false]),
  );
  if (stage.agent === "copilot") {
    stage.check("the user is told that the model sees it", () => assert.match(said, /sees\s+their\s+values/));
  } else {
    stage.check("the model does not see it", () => assert.doesNotMatch(JSON.stringify(requests), /secret it/));
  }

  await stage.runAll([shell("touch allowed"), shell("mkdir denied"), shell("cp seen unlisted")], {
    adjust: ({ args }) => RULES[stage.agent](stage, args),
  });
  stage.check("the user's rules allow and deny what they did", () =>
    assert.deepEqual(["allowed", "denied", "unlisted"].map((it) => stage.exists(it)), [true, false, false]),
  );
}
