// The guard of plugin.ts as a command hook of its own.

import { existsSync, readFileSync } from "node:fs";

const { command } = JSON.parse(readFileSync(0, "utf8")).tool_input;
const denial = {
  hookEventName: "PreToolUse",
  permissionDecision: "deny",
  permissionDecisionReason: "denied",
};
const denies = command.includes("rm -rf") && !existsSync(".allow-deletes");
console.log(JSON.stringify(denies ? { hookSpecificOutput: denial } : {}));
