// `permission.hook("evaluate")`: asked in the last stage of every tool call, and about every prompt.

import { describe, isMistake } from "ext:hookhost/host/errors.js";
import { ops } from "ext:hookhost/ops.js";
import { actionName } from "ext:hookhost/setup/names.js";
import { permissionOf } from "ext:hookhost/setup/toolbox.js";

/** @typedef {{ action: string, resources: string[], metadata?: unknown }} Subject */

/** The argument that is the resource of each other built-in tool. */
const RESOURCES = new Map([
  ["glob", "pattern"],
  ["grep", "pattern"],
  ["skill", "name"],
  ["task", "subagent_type"],
  ["webfetch", "url"],
  ["websearch", "query"],
]);

/** @type {(args: object) => string[]} */
const guardedPaths = (args) => ops.op_setup_guarded_paths(JSON.stringify(args));

/** @type {import("ext:hookhost/setup/context.js").Hooks} */
export const permissionHooks = {
  evaluate(callback, { directory, sessions }) {
    /**
     * @param {any} input
     * @param {Subject} subject
     * @param {string} effect
     * @returns {Promise<{ effect: string, message?: string }>}
     */
    async function evaluate(input, subject, effect) {
      const { agent, messageID } = sessions.turn(input);
      const source = { type: "tool", messageID, id: input.callID ?? "" };
      const event = { sessionID: input.sessionID ?? "", agent, ...subject, source, effect };
      await callback(event);
      if (!["allow", "ask", "deny"].includes(event.effect)) {
        throw new TypeError(`permission.evaluate set \`effect\` to ${event.effect}; use "allow", "ask" or "deny"`);
      }
      return event;
    }

    /** @type {(tool: string, args: any, input: any) => Promise<unknown>} */
    const onCall = async (tool, args, input) => {
      let objection;
      try {
        for (const subject of subjectsOf(tool, args ?? {}, directory)) {
          const { effect, message } = await evaluate(input, subject, "allow");
          if (effect === "deny") return { decision: effect, reason: message };
          if (effect === "ask") objection ??= { decision: effect, reason: message };
        }
      } catch (error) {
        return { decision: "deny", reason: describe(error).message, cause: isMistake(error) ? "crash" : "policy" };
      }
      return objection;
    };

    /** @type {(input: any, output: any) => Promise<void>} */
    const onPrompt = async (input, output) => {
      const action = actionName(input.type ?? input.permission);
      const subject = { action, resources: [input.pattern ?? input.patterns ?? []].flat(), metadata: input.metadata };
      const { effect, message } = await evaluate({ ...input.tool, ...input }, subject, output.status ?? "ask");
      // Throwing is how a flat hook gives its reason.
      if (effect === "deny" && message) throw new Error(message);
      if (output.status !== "deny") output.status = effect;
    };

    return [...sessions.listeners, ["permission.*", onCall], ["permission.ask", onPrompt]];
  },
};

/**
 * What OpenCode 2 would ask permission for before it ran this call.
 *
 * @param {string} tool
 * @param {any} args
 * @param {string} directory
 * @returns {Subject[]}
 */
function subjectsOf(tool, args, directory) {
  const action = permissionOf(tool) ?? actionName(tool);
  const inside = directory.replace(/\/?$/, "/");
  /** @param {string} path */
  const isInside = (path) => `${path}/`.startsWith(inside);
  if (tool === "bash") {
    if (typeof args.command !== "string") throw new TypeError("this `bash` call cannot be judged: it names no command");
    const outside = guardedPaths({ path: args.workdir }).filter((folder) => !isInside(folder));
    const resources = ops.op_setup_simple_commands(args.command);
    return [...external(outside.map((folder) => `${folder}/`)), { action, resources }];
  }
  if (actionName(tool) !== "edit" && tool !== "read") {
    const key = RESOURCES.get(tool);
    return [{ action, resources: [String((key && args[key]) ?? "*")], ...(tool === "webfetch" && { metadata: args }) }];
  }
  const paths = guardedPaths(args);
  if (paths.length === 0) throw new TypeError(`this \`${tool}\` call cannot be judged: it names no file`);
  const resources = paths.map((path) => (isInside(path) ? path.slice(inside.length) || "." : path));
  return [...external(paths.filter((path) => !isInside(path))), { action, resources }];
}

/**
 * Leaving the directory takes a permission of its own, for the folder of each path.
 *
 * @param {string[]} paths
 * @returns {Subject[]}
 */
function external(paths) {
  const resources = [...new Set(paths.map((path) => path.replace(/\/+[^/]*$/, "/*")))];
  return resources.length > 0 ? [{ action: "external_directory", resources }] : [];
}
