// How to run OpenCode 2, and its tools.

/** @type {(first: import("./launch.mjs").Launch) => import("./launch.mjs").Launch} */
export function launchOpenCode2({ args: [command, ...rest], env }) {
  // Without `--standalone`, it leaves a server running.
  return { program: "opencode2", args: [command, "--standalone", ...rest], env };
}

/** @type {import("./tools.mjs").Tools} */
export const openCode2Tools = {
  shell: (command) => ({ name: "shell", args: { command } }),
  create: (path) => ({ name: "write", args: { path, content: "x" } }),
};
