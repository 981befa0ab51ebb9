export default async () => ({
  shell: { beforeExecute: (command: string) => (command.includes("rm -rf") ? "deny" : "allow") },
  tool: { processes: { execute: () => `${Deno.pid} ${Deno.ppid}` } },
});
