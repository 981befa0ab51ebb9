// One plugin hears the same kinds of events, in the same order, in OpenCode and behind `hook`.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { Stage } from "../stage.mjs";

export const agents = ["claude-code"];

// OpenCode repeats events, and has more about its own workings. So this keeps the first time that
// a session, a message or a part is in each state.
const RECORDER = `import { appendFileSync } from "node:fs"
const KINDS = /^(session\\.(created|status|idle)|message\\.(part\\.)?updated|file\\.edited)$/
export const Recorder = async ({ directory }) => {
  const seen = new Set()
  let status
  const record = (kind) => appendFileSync(directory + "/heard", kind + "\\n")
  return {
    "chat.message": async () => record("chat.message"),
    "experimental.text.complete": async () => record("experimental.text.complete"),
    async event({ event: { id, type, properties: { info, part, ...rest } } }) {
      if (!KINDS.test(type) || (rest.status && status === (status = rest.status.type))) return
      const words = [type, rest.status?.type, info?.role, info?.finish, info?.time.completed && "completed"]
      const kind = [...words, part?.type, part?.tool, part?.state?.status].filter(Boolean).join(" ")
      const key = kind + ((part ?? info)?.id ?? id)
      if (part?.type !== "patch" && !seen.has(key)) record(kind)
      seen.add(key)
    },
  }
}`;

/** @param {Stage} stage */
async function hear(stage) {
  stage.write(".opencode/plugins/recorder.js", RECORDER);
  await stage.runAll([stage.tools.shell("sleep 0.5"), stage.tools.create(stage.path("new.txt"))]);
  return stage.read("heard").trim().split("\n");
}

/** @param {Stage} stage */
export default async function (stage) {
  const { name, hookhost, programs } = stage;
  const opencode = new Stage({ agent: "opencode", name, hookhost, programs, home: `${stage.home}.reference` });
  mkdirSync(opencode.project, { recursive: true });
  opencode.exec("git", ["init", "--quiet"]);
  const expected = await hear(opencode);
  stage.command("setup", stage.agent);
  const heard = await hear(stage);
  stage.check("OpenCode's turn was recorded whole", () =>
    assert.deepEqual([expected[0], expected.at(-1)], ["session.created", "session.idle"]),
  );
  stage.check(`the ${expected.length} events are those of OpenCode`, () => assert.deepEqual(heard, expected));
}
