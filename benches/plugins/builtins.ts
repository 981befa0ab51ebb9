import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

export const Edit = async () => ({
  "tool.execute.before": async (input: { tool: string }, output: { args: { command: string } }) => {
    if (input.tool === "bash") output.args.command += " -v";
    else if (existsSync(join(homedir(), createHash("sha1").update(input.tool).digest("hex")))) spawnSync("true");
  },
});
