import { isDangerous } from "../lib/rules";

export default () => ({
  shell: { beforeExecute: (command: string) => (isDangerous(command) ? "deny" : "allow") },
});
