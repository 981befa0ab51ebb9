let heard = 0;

export const Listen = async () => ({
  event: async () => void heard++,
  "tool.execute.before": async (_input: object, output: { args: { heard?: number } }) => {
    output.args.heard = heard;
  },
});
