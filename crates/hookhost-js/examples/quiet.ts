export default () => ({
  shell: {
    beforeExecute: (command: string) => (command.startsWith("cargo ") ? { command: `${command} --quiet` } : "allow"),
  },
});
