export default () => ({
  shell: {
    beforeExecute: (command: string) =>
      /\brm\s+-\w*r/.test(command) ? { decision: "deny", reason: "no recursive deletes" } : "allow",
  },
});
