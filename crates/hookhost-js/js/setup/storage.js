// `storage`. The file is described in `src/setup/storage.rs`.

import { ops } from "ext:hookhost/ops.js";

const DEFAULT_PAGE = 100;
const LARGEST_PAGE = 1000;

/**
 * Calls run in the order they were made, awaited or not, and also across a reload.
 * @type {Promise<unknown>}
 */
let last = Promise.resolve();

/**
 * @param {string} what
 * @param {unknown} value
 */
function text(what, value) {
  // Half a surrogate pair would be stored as another key's text.
  if (typeof value !== "string" || !value.isWellFormed())
    throw new TypeError(`a storage ${what} must be well-formed text`);
  return value;
}

/** @param {import("ext:hookhost/setup/index.js").Runtime} runtime */
export function createStorage({ plugin, name, closers }) {
  closers.push(() => last);

  /**
   * @param {object} request
   * @returns {Promise<[key: string, json: string][]>}
   */
  const send = (request) => {
    const answer = last.then(() => ops.op_setup_storage({ plugin: plugin.id, name, request }));
    last = answer.catch(() => {});
    return answer;
  };

  return {
    /** @param {string} key */
    async get(key) {
      const [entry] = await send({ get: { key: text("key", key) } });
      return entry && JSON.parse(entry[1]);
    },

    /**
     * @param {string} key
     * @param {unknown} value
     */
    async set(key, value) {
      const json = JSON.stringify(value);
      if (json === undefined) throw new TypeError(`the value for the storage key \`${key}\` has no JSON form`);
      await send({ set: { key: text("key", key), json } });
    },

    /** @param {string} key */
    async remove(key) {
      await send({ remove: { key: text("key", key) } });
    },

    /** @param {{ prefix?: string, after?: string, limit?: number }} [options] */
    async scan({ prefix = "", after, limit = DEFAULT_PAGE } = {}) {
      const size = Math.min(Math.max(Math.floor(limit) || 1, 1), LARGEST_PAGE);
      const cursor = after === undefined ? null : text("cursor", after);
      const found = await send({ scan: { prefix: text("prefix", prefix), after: cursor, limit: size + 1 } });
      const entries = found.slice(0, size).map(([key, json]) => ({ key, value: JSON.parse(json) }));
      return found.length > size ? { entries, next: entries[size - 1].key } : { entries };
    },
  };
}
