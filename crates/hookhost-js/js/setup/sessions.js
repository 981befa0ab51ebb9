// OpenCode 2 names the agent, model and message in hooks whose flat counterparts do not. This
// remembers them from the messages that pass by.

/** @typedef {{ agent: string, messageID: string, model: { id: string, providerID: string } }} Turn */

const REMEMBERED = 1024;

/**
 * A map that forgets its oldest entries, for things whose end the host may never announce.
 *
 * @template Value
 * @extends {Map<string, Value>}
 */
export class Recent extends Map {
  /**
   * @param {string} key
   * @param {Value} value
   */
  set(key, value) {
    this.delete(key);
    if (this.size >= REMEMBERED) this.delete(/** @type {string} */ (this.keys().next().value));
    return super.set(key, value);
  }

  /** @param {string} key */
  take(key) {
    const value = this.get(key);
    this.delete(key);
    return value;
  }
}

/**
 * OpenCode 2's reference to a model, from any of the flat forms.
 * @param {any} model
 */
export function modelRef(model) {
  const id = model?.modelID ?? model?.id;
  return id === undefined ? undefined : { id, providerID: model.providerID };
}

export class Sessions {
  /** @type {Recent<Turn>} */
  #turns = new Recent();

  /** @type {import("ext:hookhost/setup/registrations.js").Listener[]} */
  listeners = [
    ["chat.message", (input, output) => this.note({ ...output.message, ...input })],
    ["event", ({ event }) => void (event.type === "message.updated" && this.note(event.properties?.info))],
  ];

  /** @param {any} message */
  note(message) {
    if (typeof message?.sessionID !== "string") return;
    const known = this.#turns.get(message.sessionID) ?? this.turn({});
    const isReply = message.role === "assistant";
    this.#turns.set(message.sessionID, {
      agent: message.agent ?? known.agent,
      messageID: isReply ? message.id : known.messageID,
      model: modelRef(isReply ? message : message.model) ?? known.model,
    });
  }

  /**
   * What the hook's own input says comes first.
   *
   * @param {any} input
   * @returns {Turn}
   */
  turn(input) {
    const known = this.#turns.get(input.sessionID);
    return {
      agent: input.agent ?? known?.agent ?? "build",
      messageID: input.messageID ?? known?.messageID ?? "",
      model: modelRef(input.model) ?? { id: "", providerID: "", ...known?.model },
    };
  }
}
