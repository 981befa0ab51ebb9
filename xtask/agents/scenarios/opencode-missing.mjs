// A team has committed the forwarder, and one member has no hookhost.

import assert from "node:assert/strict";

export const agents = ["opencode", "opencode2"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  const file = ".opencode/plugins/.hookhost.js";
  stage.command("setup", "opencode");
  stage.write(file, stage.read(file).replace(/"command":\[".*?"/, '"command":["no-such-hookhost"'));
  const { status, said } = await stage.run([stage.tools.shell("touch ran")]);
  stage.check("the agent ends, and nothing has run", () => assert.deepEqual([status, stage.exists("ran")], [1, false]));
  stage.check("the user is told once how to install it", () => assert.equal(said.match(/cargo install/g)?.length, 1));
}
