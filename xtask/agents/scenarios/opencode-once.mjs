// Every kind of plugin, under a global and a project's forwarder, of this release and of the first.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export const agents = ["opencode", "opencode2"];

const RELEASED = new URL("../../../crates/hookhost-cli/tests/cli/forwarder/released.js", import.meta.url);
const NOTE = 'import fs from "node:fs"; const note = (what) => () => fs.appendFileSync("fired", what + " ");';
const SETUP = (/** @type {string} */ name) => `setup: (ctx) => ctx.tool?.hook("execute.before", note("${name}"))`;
const PLUGINS = {
  flat: 'async () => ({ "tool.execute.before": note("flat") })',
  nested: 'async () => ({ tools: { onCall: note("nested") } })',
  native: `{ id: "native", ${SETUP("native")} }`,
  dual: `{ id: "dual", ${SETUP("dual-setup")}, server: async () => ({ "tool.execute.before": note("dual-server") }) }`,
};

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  for (const [name, plugin] of Object.entries(PLUGINS)) {
    stage.write(`.opencode/plugins/${name}.js`, `${NOTE} export default ${plugin}`);
  }
  const expected = stage.agent === "opencode" ? "dual-server flat nested" : "dual-setup flat native nested";
  /** @param {string} situation */
  async function firesOnce(situation) {
    stage.write("fired", "");
    await stage.runAll([stage.tools.shell("true")]);
    const fired = stage.read("fired").trim().split(" ").sort().join(" ");
    stage.check(`each hook fires once with ${situation}`, () => assert.equal(fired, expected));
  }

  const command = JSON.stringify([stage.hookhost, "serve", "--nested-only", "--remember-guards"]);
  const released = readFileSync(RELEASED, "utf8").replace(/command: \[.*?\]/, () => `command: ${command}`);
  stage.write(`${stage.home}/.config/opencode/plugins/.hookhost.js`, released);
  stage.write(".opencode/plugins/.hookhost.js", released);
  stage.command("setup", "opencode");
  await firesOnce("the released forwarder as the global one");
  stage.command("setup", "opencode", "--global");
  await firesOnce("two forwarders of this release");
}
