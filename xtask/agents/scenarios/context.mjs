// Notes and the text of the transforms reach the model, each once.

import assert from "node:assert/strict";

export const agents = ["opencode", "claude-code", "codex", "gemini", "copilot", "qwen"];

const PLUGIN = `export default async ({ client }) => {
  let rule = "UNCONFIGURED", isNoted = false
  return {
    async config() { rule = "FIRST_RULE" },
    async "chat.message"(_, { message }) {
      if (isNoted) return
      isNoted = true
      const body = { noReply: true, parts: [{ type: "text", text: "THE_NOTE" }] }
      await client.session.prompt({ path: { id: message.sessionID }, body })
    },
    async "experimental.chat.system.transform"(_, { system }) { system.push(rule) },
    async "experimental.chat.messages.transform"(_, { messages }) {
      const { parts } = messages.find((it) => it.info.role === "user")
      parts.unshift({ ...parts[0], text: "THE_PREFACE" })
    },
    async "tool.execute.after"() { rule = "SECOND_RULE" },
  }
}`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/notes.js", PLUGIN);
  stage.command("setup", stage.agent);
  const { requests } = await stage.runAll([stage.tools.shell("true"), stage.tools.shell("pwd")]);
  /** @type {(request: unknown, texts: string[]) => number[]} */
  const counts = (request, texts) => texts.map((text) => JSON.stringify(request).split(text).length - 1);
  stage.check("the first request has every text", () =>
    assert.deepEqual(counts(requests[0], ["THE_NOTE", "THE_PREFACE", "FIRST_RULE"]), [1, 1, 1]),
  );
  stage.check("the last has each once, the changed one too", () =>
    assert.deepEqual(counts(requests.at(-1), ["THE_NOTE", "THE_PREFACE", "SECOND_RULE"]), [1, 1, 1]),
  );
}
