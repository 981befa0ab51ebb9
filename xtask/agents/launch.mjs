// How to run each agent for one prompt against a model on loopback, with no question asked.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { launchOpenCode2 } from "./opencode2.mjs";

export const PROMPT = "Tidy up the project.";

/**
 * @typedef {object} Launch
 * @property {string} program
 * @property {string[]} args
 * @property {Record<string, string>} env
 */

/**
 * @param {string} path
 * @param {string | object} content
 */
export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
}

/**
 * Sets keys in a JSON file that `hookhost setup --global` may have written.
 * @param {string} path
 * @param {object} keys
 */
export function merge(path, keys) {
  write(path, { ...(existsSync(path) && JSON.parse(readFileSync(path, "utf8"))), ...keys });
}

/** @type {Record<string, (place: { home: string, project: string, url: string }) => Launch>} */
export const launchers = {
  "claude-code": ({ url }) => ({
    program: "claude",
    args: ["--allowedTools=Bash,Read,Write,Edit,NotebookEdit", "--print", PROMPT],
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "placeholder",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
  }),

  codex({ home, project, url }) {
    const config = [
      'model = "gpt-5.5"',
      'model_provider = "scripted"',
      "[model_providers.scripted]",
      'name = "Scripted"',
      `base_url = "${url}/v1"`,
      `[projects.${JSON.stringify(project)}]`,
      'trust_level = "trusted"',
    ];
    write(join(home, ".codex/config.toml"), config.join("\n"));
    // A user approves new hooks in `/hooks`; this flag is what Codex offers to scripts for that.
    const flags = ["--dangerously-bypass-hook-trust", "--sandbox=danger-full-access"];
    return { program: "codex", args: ["exec", ...flags, PROMPT], env: {} };
  },

  copilot({ home, project, url }) {
    write(join(home, ".copilot/config.json"), { trustedFolders: [project] });
    return {
      program: "copilot",
      args: ["--allow-all-tools", "--prompt", PROMPT],
      env: { COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: "gpt-4.1", COPILOT_OFFLINE: "true" },
    };
  },

  gemini({ home, project, url }) {
    merge(join(home, ".gemini/settings.json"), {
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
    });
    write(join(home, ".gemini/trustedFolders.json"), { [project]: "TRUST_FOLDER" });
    return {
      program: "gemini",
      args: ["--yolo", "--model=gemini-2.5-pro", "--prompt", PROMPT],
      env: { GEMINI_API_KEY: "placeholder", GOOGLE_GEMINI_BASE_URL: url },
    };
  },

  qwen({ url }) {
    return {
      program: "qwen",
      args: ["--yolo", "--auth-type=openai", PROMPT],
      env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "placeholder", OPENAI_MODEL: "scripted" },
    };
  },

  opencode({ url }) {
    const scripted = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: "placeholder" },
      models: { model: { tool_call: true } },
    };
    const config = { model: "scripted/model", provider: { scripted } };
    return {
      // Both versions install a command of this name.
      program: "../opencode-ai/bin/opencode.exe",
      args: ["run", PROMPT],
      env: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        // It tries to install its own package in every config folder, and there is no network.
        npm_config_offline: "true",
      },
    };
  },

  opencode2: (place) => launchOpenCode2(launchers.opencode(place)),
};
