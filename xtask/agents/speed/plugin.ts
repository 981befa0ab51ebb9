import { existsSync } from "node:fs";

export default () => ({
  shell: {
    beforeExecute: (command: string) =>
      command.includes("rm -rf") && !existsSync(".allow-deletes") ? "deny" : "allow",
  },
});
