// Keeps the agent away from files that hold secrets. It uses a flat hook, which throws to block.

import { basename } from "node:path";

const SECRET = /^\.env(\.(?!example$).+)?$|\.pem$/;

export const ProtectSecrets = async () => ({
  "tool.execute.before"(input: { tool: string }, output: { args: { filePath?: string } }) {
    const name = basename(output.args.filePath ?? "");
    if (SECRET.test(name)) {
      throw new Error(`${name} holds secrets, so ${input.tool} may not touch it`);
    }
  },
});
