// OpenCode 2 gives a plugin no toast, so the user is told through a line in the session.

/** The whole text of a message that is there for the user alone, and is kept from the model. */
export const PLACEHOLDER = "(withheld by hookhost)";
const MOST_WAITING = 20;

export class Notices {
  /** @type {{ conversation: string, message: string, isToast: boolean }[]} */
  #waiting = [];
  #ctx;
  #sessions;

  /**
   * @param {any} ctx
   * @param {import("./sessions.js").Sessions} sessions
   */
  constructor(ctx, sessions) {
    this.#ctx = ctx;
    this.#sessions = sessions;
  }

  /**
   * A line that arrives during a turn's last step would cause another step, so a busy session's
   * lines wait for `flush`.
   * @type {(conversation: string, message: string, isToast?: boolean) => void}
   */
  add(conversation, message, isToast = false) {
    // Before the first prompt there is nowhere to show it, and what still stands is told again then.
    if (!conversation && !isToast) return;
    if (isToast && this.#waiting.length >= MOST_WAITING) return;
    this.#waiting.push({ conversation, message, isToast });
    if (this.#sessions.known.get(conversation)?.isBusy === false) void this.flush(conversation);
  }

  /**
   * Call this when a step is sure to follow, or the session is idle.
   * @param {string} sessionID
   */
  async flush(sessionID) {
    const due = this.#waiting.filter(({ conversation }) => [sessionID, ""].includes(conversation));
    this.#waiting = this.#waiting.filter((line) => !due.includes(line));
    const shown = due.map(({ message, isToast }) => {
      // `opencode run` prints no such line, which leaves the model to pass it on.
      const line = isToast
        ? { text: PLACEHOLDER, description: message }
        : { text: `Tell the user of this notice from hookhost: ${message}`, description: `hookhost: ${message}` };
      return this.#ctx.session.synthetic({ sessionID, ...line, resume: false }).catch(console.error);
    });
    await Promise.all(shown);
  }
}
