// A tool call's hooks: before it, its shell, its permissions and after it.

import { resolve } from "node:path";
import { reasonOf } from "../plugins.js";
import { titleOf } from "./history.js";
import { flatResult, isSame, resultContent } from "./names.js";

/**
 * @typedef {import("./setup.js").Link} Link
 * @typedef {{ reason: string, shown: PromiseWithResolvers<boolean> }} Question A guard's wish to have a call confirmed.
 */

const EDITORS = ["edit", "write", "patch"];
/** How long the event that a question was shown may trail its answer. */
const EVENT_LAG = 2000;

export class Calls {
  /**
   * The calls that have passed the guards and not ended.
   * @type {Map<string, { sessionID: string, callID: string, command?: string, edited: string[] }>}
   */
  #running = new Map();
  #link;

  /** @param {Link} link */
  constructor(link) {
    this.#link = link;
  }

  /** @param {any} event */
  async before(event) {
    const { plugins, names, notices, sessions } = this.#link;
    const { tool, sessionID, id: callID } = event;
    await sessions.find(sessionID);
    const input = { tool: names.tool(tool), sessionID, callID };
    const answer = await plugins.dispatch("tool.execute.before", input, { args: names.args(tool, event.input) });
    await notices.flush(sessionID);
    if (answer.decision === "deny") throw new Error(reasonOf(answer));
    if (answer.decision === "ask") await this.#confirm(event, answer);
    event.input = names.args(tool, answer.output.args);
    const command = tool === "shell" ? event.input.command : undefined;
    this.#running.set(`${sessionID} ${callID}`, { sessionID, callID, command, edited: [] });
  }

  /**
   * Throws unless the user agrees. OpenCode asks because `evaluate` says so.
   * @type {(event: any, answer: import("../plugins.js").Answer) => Promise<void>}
   */
  async #confirm({ tool, sessionID, agent, messageID, id }, answer) {
    const { ctx, questions } = this.#link;
    const reason = reasonOf(answer);
    /** @type {Question["shown"]} */
    const shown = Promise.withResolvers();
    const key = crypto.randomUUID();
    questions.set(key, { reason, shown });
    try {
      // The action is all that the terminal interface shows of a question.
      const action = `${tool} (${reason.replace(/\s+/g, " ")})`;
      const resources = [titleOf(answer.output.args) || JSON.stringify(answer.output.args)];
      const source = { type: "tool", messageID, id };
      await ctx.permission.assert({ sessionID, agent, action, resources, source, metadata: { hookhost: key } });
      // Where nobody is present, OpenCode lets its own rules answer.
      setTimeout(shown.resolve, EVENT_LAG, false).unref();
      const hint = answer.hint ? ` (${answer.hint})` : "";
      if (!(await shown.promise)) throw new Error(`nobody could be asked, so it is denied${hint}`);
    } catch (/** @type {any} */ error) {
      // OpenCode ends the step on this one, as it does when its own question is declined.
      if (error._tag === "Permission.DeclinedError") throw error;
      throw new Error(`${reason}: ${error.message}`);
    } finally {
      questions.delete(key);
    }
  }

  /** @param {any} event */
  async evaluate(event) {
    const { plugins, names, questions } = this.#link;
    const question = questions.get(event.metadata?.hookhost);
    if (question) {
      if (event.effect !== "deny") Object.assign(event, { effect: "ask", message: question.reason });
      return;
    }
    if (event.action === "edit") this.#running.get(`${event.sessionID} ${event.source?.id}`)?.edited.push(...event.resources);
    if (event.effect !== "ask") return;
    const { permission, patterns, ...request } = flatPermission(names, event);
    const input = { ...request, type: permission, pattern: patterns, permission, patterns, ...request.tool };
    const answer = await plugins.dispatch("permission.ask", input, { status: "ask" });
    if (answer.decision === "deny") Object.assign(event, { effect: "deny", message: reasonOf(answer) });
    else if (answer.decision === "allow" && answer.output.status === "allow") event.effect = "allow";
  }

  /** @param {any} event */
  async shell(event) {
    const { plugins } = this.#link;
    if (!plugins.hear("shell.env")) return;
    // OpenCode does not say whose shell this is.
    const call = [...this.#running.values()].find(({ command }) => command === event.command);
    if (call) call.command = undefined;
    const input = { cwd: event.cwd, sessionID: call?.sessionID, callID: call?.callID };
    Object.assign(event.env, (await plugins.pass("shell.env", input, { env: {} })).env);
  }

  /** @param {any} event */
  async after(event) {
    const { ctx, plugins, notices } = this.#link;
    const key = `${event.sessionID} ${event.id}`;
    const edited = new Set(EDITORS.includes(event.tool) ? this.#running.get(key)?.edited : []);
    this.#running.delete(key);
    if (event.status !== "completed") return;
    for (const file of edited) {
      void plugins.emit({ type: "file.edited", properties: { file: resolve(ctx.location.directory, file) } });
    }
    await this.#passResult(event);
    await notices.flush(event.sessionID);
  }

  /** @param {any} event */
  async #passResult(event) {
    const { plugins, names } = this.#link;
    const { tool, sessionID, id: callID, result } = event;
    const input = { tool: names.tool(tool), sessionID, callID, args: names.args(tool, event.input) };
    const given = { title: titleOf(input.args), ...flatResult(result), metadata: result.metadata ?? {} };
    // A throw here would end the whole turn.
    const withheld = (/** @type {Error} */ { message }) => ({ output: message, metadata: {} });
    const output = await plugins.pass("tool.execute.after", input, given).catch(withheld);
    if (!isSame(output.metadata, given.metadata)) event.result = { ...result, metadata: output.metadata ?? {} };
    const content = resultContent(output);
    // The structured output goes too, or Code Mode would still read what was taken out of the text.
    if (!isSame(content, resultContent(given))) event.result = { content, metadata: event.result.metadata };
  }
}

/** @type {(names: import("./names.js").Names, request: any) => Record<string, any>} */
export function flatPermission(names, { id, sessionID, action, resources, save = [], metadata = {}, source }) {
  const tool = source?.type === "tool" ? { messageID: source.messageID, callID: source.id } : undefined;
  return { id, sessionID, permission: names.tool(action), patterns: resources, always: save, metadata, tool };
}
