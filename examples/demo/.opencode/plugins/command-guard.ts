// Blocks shell commands that cannot be undone. It uses a nested hook, which returns a verdict.

const IRREVERSIBLE: [pattern: RegExp, reason: string][] = [
  [/\brm\s+(-\S+\s+)*(-[a-z]*r|--recursive)/i, "a recursive delete cannot be undone"],
  [/\bgit\s+push\b.*\s(--force|-f)(\s|$)/, "a forced push rewrites shared history"],
];

export const CommandGuard = async () => ({
  shell: {
    beforeExecute(command: string) {
      const match = IRREVERSIBLE.find(([pattern]) => pattern.test(command));
      return match && { decision: "deny", reason: match[1] };
    },
  },
});
