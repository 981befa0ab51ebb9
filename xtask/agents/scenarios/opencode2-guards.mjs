// The plain set-up, in OpenCode 2.

import { checkGuards } from "./guards.mjs";

export const agents = ["opencode2"];

/** @param {import("../stage.mjs").Stage} stage */
export default async function (stage) {
  stage.command("setup", "opencode");
  await checkGuards(stage);
}
