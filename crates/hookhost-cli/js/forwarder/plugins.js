// The plugins that hookhost runs for one folder, and what the user is told about them.

import { Connection, METHOD_NOT_FOUND } from "./connection.js";

/**
 * @typedef {object} Audience
 * @property {(sessionID?: string) => string} conversation The top-level session where the user will see it.
 * @property {(conversation: string, message: string) => void} tell
 * @property {(notice: string) => Promise<boolean>} [isMoot] Whether a notice is of a plugin that the agent runs itself.
 *
 * @typedef {{ decision: string, by?: string, reason?: string, hint?: string, output: any, notices?: string[] }} Answer
 */

/** Hooks whose action is blocked when hookhost cannot be asked. */
const GUARDED = ["tool.execute.before", "command.execute.before", "chat.message", "permission.ask"];

/** How long after hookhost has ended an event does not start it again, since starting can cause events. */
const REST = 5000;

export class Plugins {
  /**
   * The standing notices that each conversation has had.
   * @type {Map<string, Set<string>>}
   */
  #told = new Map();
  /** @type {string[] | undefined} */
  #heard;
  #closed = false;
  #connect;
  #connection;
  #audience;
  /** How often hookhost has been started again. */
  restarts = 0;

  /**
   * @param {string[]} command
   * @param {string} directory
   * @param {import("./connection.js").Listener & Audience} agent
   */
  constructor(command, directory, agent) {
    this.#audience = agent;
    this.#connect = () => new Connection(command, directory, agent);
    this.#connection = this.#connect();
  }

  /** @type {Connection["request"]} */
  request(method, params, supervisor) {
    if (this.#connection.ended && !this.#closed) {
      this.#connection = this.#connect();
      this.restarts++;
    }
    return this.#connection.request(method, params, supervisor);
  }

  get isRunning() {
    return !this.#connection.ended;
  }

  /**
   * Whether a plugin may hear this hook.
   * @param {string} hook
   */
  hear(hook) {
    return this.#heard?.includes(hook) ?? true;
  }

  /**
   * Passes a hook through the plugins. If they cannot be asked, a guarded action is denied, and any
   * other goes on unchanged.
   *
   * @param {string} hook
   * @param {any} input
   * @param {object} output
   * @returns {Promise<Answer>}
   */
  async dispatch(hook, input, output) {
    try {
      /** @type {Answer} */
      const answer = await this.request("dispatch", { hook, input, output });
      for (const notice of answer.notices ?? []) this.tell(notice, input.sessionID);
      if (GUARDED.includes(hook)) await this.look(input.sessionID);
      return answer;
    } catch (/** @type {any} */ error) {
      this.#failed(error, input.sessionID);
      if (!GUARDED.includes(hook)) return { decision: "none", output };
      return { decision: "deny", reason: `Blocked, because hookhost could not ask the plugins: ${error.message}`, output };
    }
  }

  /**
   * Like `dispatch`, but gives the output and throws an objection.
   * @type {(hook: string, input: any, output: object) => Promise<any>}
   */
  async pass(hook, input, output) {
    return outputOf(await this.dispatch(hook, input, output));
  }

  /** @param {{ type: string, properties?: any }} event */
  async emit(event) {
    const startsSession = event.type === "session.created";
    const sessionID = event.properties?.sessionID ?? event.properties?.info?.id;
    const { ended } = this.#connection;
    if (ended && !startsSession && Date.now() - ended.at < REST) return this.#failed(new Error(ended.cause), sessionID);
    try {
      await this.request("dispatch", { hook: "event", input: { event } });
      if (startsSession) await this.look(sessionID);
    } catch (error) {
      this.#failed(error, sessionID);
    }
  }

  /**
   * Has hookhost pick up edits, and tells the user what is new.
   * @param {string} [sessionID]
   */
  async look(sessionID) {
    const outdated = { notices: ["hookhost is older than its plugin for OpenCode, and cannot report faults; update it"] };
    try {
      const { notices, hooks } = await this.request("status").catch((error) => {
        if (error.code === METHOD_NOT_FOUND) return outdated;
        throw error;
      });
      this.#heard = hooks;
      const conversation = this.#audience.conversation(sessionID);
      for (const notice of notices) {
        if (this.#told.get(conversation)?.has(notice) || (await this.#audience.isMoot?.(notice))) continue;
        this.#tellOnce(notice, sessionID);
      }
      this.#told.set(conversation, new Set(notices));
    } catch (error) {
      this.#failed(error, sessionID);
    }
  }

  /** @type {(message: string, sessionID?: string) => void} */
  tell(message, sessionID) {
    this.#audience.tell(this.#audience.conversation(sessionID), message);
  }

  /** @type {(message: string, sessionID?: string) => void} */
  #tellOnce(message, sessionID) {
    const conversation = this.#audience.conversation(sessionID);
    const told = this.#told.get(conversation) ?? new Set();
    if (told.has(message)) return;
    this.#told.set(conversation, told.add(message));
    this.#audience.tell(conversation, message);
  }

  /** @type {(error: any, sessionID?: string) => void} */
  #failed(error, sessionID) {
    if (!this.#closed) this.#tellOnce(`The plugins could not be asked: ${error.message}`, sessionID);
  }

  async close() {
    this.#closed = true;
    await this.#connection.close();
  }
}

/**
 * Throws if the plugins object.
 * @param {Answer} answer
 */
export function outputOf(answer) {
  if (answer.decision === "deny") throw new Error(reasonOf(answer));
  if (answer.decision === "ask") throw new Error(`${reasonOf(answer)}: OpenCode cannot ask the user here, so it is denied`);
  return answer.output;
}

/** @param {Answer} answer */
export function reasonOf({ decision, by = "a plugin", reason }) {
  return reason || (decision === "ask" ? `${by} wants this confirmed` : `denied by ${by}`);
}
