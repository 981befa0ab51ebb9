// A guard is added, broken and deleted during a session, and a redactor fails.

import assert from "node:assert/strict";

export const agents = ["opencode", "opencode2"];

const GUARD = 'export default () => ({ shell: { beforeExecute: (it) => (it.startsWith("rm -rf") ? "deny" : "allow") } })';
const REDACTOR = `export default () => ({
  tools: { onResult(_, result) { if (result.includes("odd")) throw new Error("no pattern fits") } },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const { shell } = stage.tools;
  const guard = ".opencode/plugins/careful.js";
  stage.write("scratch/precious.txt", "keep me");
  // The model stands in for the user who edits the guard.
  stage.write("../.config/opencode/hookhost.jsonc", { protect: false });
  stage.write("draft.js", GUARD);
  stage.write(".opencode/plugins/redactor.js", REDACTOR);
  stage.command("setup", "opencode");
  const danger = shell("rm -rf scratch");
  const { said, requests } = await stage.runAll([
    shell(`cp draft.js ${guard}`),
    danger,
    shell(`echo '((' >> ${guard}`),
    danger,
    shell("touch while-broken"),
    shell(`rm ${guard}`),
    danger,
    shell("touch while-deleted && echo odd"),
  ]);
  stage.check("the guard holds throughout", () => assert.ok(stage.exists("scratch/precious.txt")));
  stage.check("harmless work goes on", () => assert.ok(stage.exists("while-broken") && stage.exists("while-deleted")));

  const told = stage.agent === "opencode" ? said : JSON.stringify(requests.at(-1).messages, null, 1);
  const notices = told.match(/hookhost: .*/g) ?? [];
  stage.check("the user is told once of the break, the deletion and the redactor", () => {
    assert.deepEqual(
      notices.map((notice) => /careful|no pattern fits/.exec(notice)?.[0]),
      ["careful", "careful", "no pattern fits"],
    );
    assert.notEqual(notices[0], notices[1]);
  });

  await stage.runAll([danger]);
  stage.check("the deleted guard is gone in the next session", () => assert.ok(!stage.exists("scratch")));
}
