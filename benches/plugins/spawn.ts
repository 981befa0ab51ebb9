import { execFileSync } from "node:child_process";

export default async () => ({
  "tool.execute.before": async (_input: object, output: { args: { printed?: number } }) => {
    output.args.printed = execFileSync("true").length;
  },
});
