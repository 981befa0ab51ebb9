// The calls by which a model runs a command or creates a file in each agent.

import { openCode2Tools } from "./opencode2.mjs";

/**
 * @typedef {import("./model.mjs").Call} Call
 * @typedef {{ shell(command: string): Call, create(path: string): Call }} Tools
 */

/** @type {Record<string, Tools>} */
export const tools = {
  "claude-code": {
    shell: (command) => ({ name: "Bash", args: { command } }),
    create: (path) => ({ name: "Write", args: { file_path: path, content: "x" } }),
  },
  codex: {
    shell: (cmd) => ({ name: "exec_command", args: { cmd } }),
    create: (path) => ({
      name: "apply_patch",
      args: `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch\n`,
    }),
  },
  copilot: {
    shell: (command) => ({ name: "bash", args: { command, description: "Run a command" } }),
    create: (path) => ({ name: "create", args: { path, file_text: "x" } }),
  },
  gemini: {
    shell: (command) => ({ name: "run_shell_command", args: { command } }),
    create: (path) => ({ name: "write_file", args: { file_path: path, content: "x" } }),
  },
  qwen: {
    shell: (command) => ({ name: "run_shell_command", args: { command, is_background: false } }),
    create: (path) => ({ name: "write_file", args: { file_path: path, content: "x" } }),
  },
  opencode: {
    shell: (command) => ({ name: "bash", args: { command, description: "Run a command" } }),
    create: (path) => ({ name: "write", args: { filePath: path, content: "x" } }),
  },
  opencode2: openCode2Tools,
};
