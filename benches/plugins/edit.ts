export const Edit = async () => ({
  "tool.execute.before": async (input: { tool: string }, output: { args: { command: string } }) => {
    if (input.tool === "bash") output.args.command += " -v";
  },
});
