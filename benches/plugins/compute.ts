export const Compute = async () => ({
  "tool.execute.before": async (_input: object, output: { args: { hash?: number } }) => {
    let hash = 0;
    for (let step = 0; step < 200_000; step++) hash = (Math.imul(hash, 31) + step) | 0;
    output.args.hash = hash;
  },
});
