// A plugin that prompts from `session.idle` keeps the agent going, up to the cap.

import assert from "node:assert/strict";

export const agents = ["claude-code", "codex", "gemini", "copilot", "qwen"];

const PLUGIN = `import { appendFileSync } from "node:fs"
export default async ({ client }) => ({
  message: {
    onSend: (text) => void appendFileSync("heard", \`user: \${text}\\n\`),
    onReceive: (text) => void appendFileSync("heard", \`model: \${text}\\n\`),
  },
  async event({ event }) {
    if (event.type === "session.deleted") appendFileSync("heard", "end\\n")
    if (event.type !== "session.idle") return
    const body = { parts: [{ type: "text", text: "TESTS_FAIL" }] }
    await client.session.prompt({ path: { id: event.properties.sessionID }, body })
  },
})`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write(".opencode/plugins/loop.js", PLUGIN);
  stage.command("setup", stage.agent, "--max-continuations=3");
  const { requests } = await stage.runAll([], { prompt: "Go." });
  stage.command("stop");
  stage.check("the model is asked three more times, with the plugin's text", () =>
    assert.deepEqual(requests.map((it) => JSON.stringify(it).includes("TESTS_FAIL")), [false, true, true, true]),
  );
  stage.check("plugins hear each prompt and reply once, and the end", () => {
    const again = "user: TESTS_FAIL\nmodel: All done.\n";
    // Qwen Code does not tell of the end of a headless run.
    const end = stage.agent === "qwen" ? "" : "end\n";
    assert.equal(stage.read("heard"), `user: Go.\nmodel: All done.\n${again.repeat(3)}${end}`);
  });
}
