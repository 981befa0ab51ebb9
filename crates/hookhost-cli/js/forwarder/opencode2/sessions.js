// The sessions of our folder. One OpenCode 2 serves many folders, and starts a folder's plugins only
// after its first session was created.

/**
 * @typedef {object} Session
 * @property {any} info As OpenCode 2 gives it.
 * @property {string} root The top-level session that it belongs to.
 * @property {boolean} isBusy
 * @property {Promise<void>} [announced] Settles once the plugins know of it.
 */

export class Sessions {
  /** @type {Map<string, Promise<Session | undefined>>} */
  #lookups = new Map();
  /** @type {Map<string, Session>} */
  known = new Map();
  /** The top-level session that was last prompted. */
  latest = "";
  #ctx;

  /** @param {any} ctx */
  constructor(ctx) {
    this.#ctx = ctx;
  }

  /**
   * Nothing for a session that is gone.
   * @param {string} id
   */
  find(id) {
    const lookup = this.#lookups.get(id) ?? this.#look(id).catch(() => void this.#lookups.delete(id));
    this.#lookups.set(id, lookup);
    return lookup;
  }

  /**
   * @param {string} id
   * @returns {Promise<Session>}
   */
  async #look(id) {
    const info = await this.#ctx.session.get({ sessionID: id });
    const parent = info.parentID && (await this.find(info.parentID));
    const session = { info, root: parent?.root ?? id, isBusy: false };
    this.known.set(id, session);
    return session;
  }

  /** @param {string} id */
  forget(id) {
    this.#lookups.delete(id);
    this.known.delete(id);
  }
}

/** @param {any} info */
export function flatSession({ location, ...info }) {
  return { title: "", ...info, directory: location?.directory };
}

/**
 * Emits `session.created` once, whether the event or the first prompt comes first.
 * @param {import("./setup.js").Link} link
 * @param {Session} session
 */
export function announce({ plugins }, session) {
  const properties = { sessionID: session.info.id, info: flatSession(session.info) };
  return (session.announced ??= plugins.emit({ type: "session.created", properties }));
}
