// What `lsp.onDiagnostics` returns is what the model reads after an edit.

import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";

export const agents = ["opencode"];

const SERVER = fileURLToPath(new URL("../language-server.mjs", import.meta.url));
const PLUGIN = `export default () => ({ lsp: { onDiagnostics: (path, all) =>
  all.filter((it) => it.message !== "noise").map((it) => ({ ...it, message: it.message + " in " + path.split("/").at(-1) })) } })`;

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.write("opencode.json", { lsp: { lines: { command: [process.execPath, SERVER], extensions: [".lines"] } } });
  stage.write(".opencode/plugins/lint.js", PLUGIN);
  stage.command("setup", "opencode");
  const filePath = stage.path("a.lines");
  const { results } = await stage.runAll([
    { name: "write", args: { filePath, content: "noise\nfault" } },
    { name: "edit", args: { filePath, oldString: "fault", newString: "noise" } },
  ]);
  stage.check("a finding is rewritten", () => assert.match(results[0], /ERROR \[2:1\] fault in a\.lines\n<\/diagnostics>$/));
  stage.check("a finding is dropped", () => assert.doesNotMatch(results[0], /noise/));
  stage.check("with none left, the edit is clean", () => assert.equal(results[1], "Edit applied successfully."));
}
