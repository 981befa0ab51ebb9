export default (_: unknown, options?: { deny: string }) => ({
  "tool.execute.before"(_: unknown, { args }: { args: { command: string } }) {
    if (options && args.command.includes(options.deny)) throw new Error("not on a shared branch");
  },
});
