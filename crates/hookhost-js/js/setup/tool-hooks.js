// `tool.hook` and `shell.hook`.

import { ops } from "ext:hookhost/ops.js";
import { argumentTranslator, fromResult, toContent, toolInput, toolName } from "ext:hookhost/setup/names.js";
import { Recent } from "ext:hookhost/setup/sessions.js";

/** @typedef {import("ext:hookhost/setup/index.js").Runtime} Runtime */
/** @typedef {import("ext:hookhost/setup/context.js").Hooks} Hooks */

/** What OpenCode gives a command that names no timeout, in milliseconds. */
const SHELL_TIMEOUT = 120_000;

/**
 * @param {Runtime} runtime
 * @param {any} input
 */
function callFields({ sessions }, input) {
  const { agent, messageID } = sessions.turn(input);
  return { tool: toolName(input.tool), sessionID: input.sessionID ?? "", agent, messageID, id: input.callID ?? "" };
}

/** @param {any} input */
const callKey = (input) => JSON.stringify([input.sessionID, input.callID]);

/** @type {Hooks} */
export const toolHooks = {
  "execute.before"(callback, runtime) {
    /** @type {(input: any, output: any) => Promise<void>} */
    const before = async (input, output) => {
      const translate = argumentTranslator(input.tool, output.args);
      const event = { ...callFields(runtime, input), input: translate(output.args) };
      await callback(event);
      if (toolName(event.tool) !== toolName(input.tool)) {
        throw new Error(`${runtime.plugin.id} sent this call to the tool \`${event.tool}\`, which this host cannot do`);
      }
      output.args = translate(event.input);
    };
    return [...runtime.sessions.listeners, ["tool.execute.before", before]];
  },

  "execute.after"(callback, runtime) {
    /** @type {(input: any, output: any) => Promise<void>} */
    const completed = async (input, output) => {
      const result = { ...structuredOutput(input.tool, output), content: toContent(output), metadata: output.metadata };
      const shown = JSON.stringify(result.content);
      const event = {
        ...callFields(runtime, input),
        input: toolInput(input.tool, input.args),
        status: "completed",
        result,
      };
      await callback(event);
      if (event.result.metadata !== output.metadata) output.metadata = event.result.metadata ?? {};
      if (JSON.stringify(event.result.content) === shown) return;
      const { output: text, attachments } = fromResult(event.result);
      output.output = text;
      if (attachments.length > 0 || output.attachments) output.attachments = attachments;
    };

    // The flat hook is skipped when a tool fails. Only an event tells of that, too late for edits.
    /** @type {Recent<true>} */
    const reported = new Recent();
    /** @param {{ event: any }} input */
    const failed = ({ event }) => {
      const part = event.type === "message.part.updated" ? event.properties?.part : undefined;
      if (part?.type !== "tool" || part.state?.status !== "error" || reported.has(callKey(part))) return;
      reported.set(callKey(part), true);
      const error = Object.assign(new Error(part.state.error), { _tag: "Tool.Error" });
      return callback({
        ...callFields(runtime, part),
        input: toolInput(part.tool, part.state.input),
        status: "error",
        error,
      });
    };
    return [...runtime.sessions.listeners, ["tool.execute.after", completed], ["event", failed]];
  },
};

/**
 * Of the built-in tools, only the shell has a flat result from which its structured one follows.
 *
 * @param {string} tool
 * @param {any} flat
 */
function structuredOutput(tool, { output, metadata }) {
  if (tool !== "bash") return {};
  return { output: { exit: metadata?.exit, truncated: metadata?.truncated ?? false, output, status: "completed" } };
}

/** @type {Hooks} */
export const shellHooks = {
  // The flat hooks see a command and its environment apart. The callback runs with the command,
  // and what it does to the environment waits here.
  "create.before"(callback, { plugin, directory }) {
    /** @type {Recent<Record<string, string>>} */
    const waiting = new Recent();

    /** @type {(input: any, output: any) => Promise<void>} */
    const onCommand = async (input, { args }) => {
      const cwd = ops.op_setup_join(directory, String(args.workdir ?? ""));
      const given = { command: args.command, cwd, timeout: args.timeout ?? SHELL_TIMEOUT };
      const { event, variables } = await run(given, {});
      args.command = event.command;
      if (event.cwd !== given.cwd) args.workdir = event.cwd;
      if (event.timeout !== given.timeout) args.timeout = event.timeout;
      waiting.set(callKey(input), variables);
    };

    /** @type {(input: any, output: any) => Promise<void>} */
    const onEnvironment = async (input, output) => {
      const given = { command: "", cwd: input.cwd ?? directory, timeout: SHELL_TIMEOUT };
      const variables = waiting.take(callKey(input)) ?? (await run(given, output.env)).variables;
      output.env = { ...output.env, ...variables };
    };

    /**
     * @param {{ command: string, cwd: string, timeout: number }} given
     * @param {Record<string, string>} added
     */
    async function run(given, added) {
      const before = { ...Deno.env.toObject(), ...added };
      const shell = /\/(ba|da|k|z)?sh$/.test(before.SHELL ?? "") ? before.SHELL : "/bin/bash";
      const event = { ...given, shell, env: { ...before } };
      await callback(event);
      if (event.shell !== shell)
        throw new Error(`${plugin.id} chose the shell ${event.shell}, which this host cannot do`);
      const changed = Object.keys({ ...before, ...event.env }).filter((name) => event.env[name] !== before[name]);
      // The flat hook can only add variables, so one that was removed is emptied.
      return { event, variables: Object.fromEntries(changed.map((name) => [name, event.env[name] ?? ""])) };
    }

    return [
      ["shell.*", onCommand],
      ["shell.env", onEnvironment],
    ];
  },
};
