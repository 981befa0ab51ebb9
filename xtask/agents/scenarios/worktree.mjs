// A linked worktree of a trusted repository, whose guard is not committed.

import { checkGuarded, commit, GUARD } from "../probe.mjs";

export const agents = ["opencode", "claude-code", "codex"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  commit(stage);
  stage.exec("git", ["worktree", "add", "../linked"]);
  stage.write(".opencode/plugins/guard.js", GUARD);
  stage.exec(stage.hookhost, ["setup", stage.agent], "../linked");
  await checkGuarded(stage, "in a worktree that was set up", { cwd: "../linked" });

  if (stage.agent !== "claude-code") return;
  stage.command("setup", stage.agent, "--global");
  await checkGuarded(stage, "in a worktree that the agent makes", {
    adjust: (launch) => launch.args.unshift("--worktree=topic"),
  });
}
