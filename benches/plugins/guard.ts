const FORBIDDEN = ["rm -rf", "git push --force", "drop table"];

export default () => ({
  shell: {
    beforeExecute: (command: string) => (FORBIDDEN.some((text) => command.includes(text)) ? "deny" : "allow"),
  },
});
