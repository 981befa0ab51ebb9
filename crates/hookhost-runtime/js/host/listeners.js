// All plugins share the global object, but each one's listeners on it end with that plugin.

import { currentPlugin } from "ext:hookhost/host/owner.js";

export function ownGlobalListeners() {
  const { addEventListener: add, removeEventListener: remove } = globalThis;
  /**
   * For each listener and kind of event, what takes its removal off its owner's cleanups.
   * @type {WeakMap<object, Map<string, () => void>>}
   */
  const known = new WeakMap();

  globalThis.addEventListener = (/** @type {string} */ type, /** @type {any} */ listener, /** @type {any} */ options) => {
    add.call(globalThis, type, listener, options);
    const kinds = known.get(listener) ?? new Map();
    if (!listener || kinds.has(kindOf(type, options))) return;
    const { cleanups } = currentPlugin();
    const release = () => removeOwned(type, listener, options);
    cleanups.add(release);
    kinds.set(kindOf(type, options), () => cleanups.delete(release));
    known.set(listener, kinds);
  };

  /** @type {(type: string, listener: any, options: any) => void} */
  const removeOwned = (type, listener, options) => {
    remove.call(globalThis, type, listener, options);
    const [kinds, kind] = [known.get(listener), kindOf(type, options)];
    kinds?.get(kind)?.();
    kinds?.delete(kind);
  };
  globalThis.removeEventListener = /** @type {any} */ (removeOwned);
}

/**
 * @param {string} type
 * @param {any} options
 */
function kindOf(type, options) {
  return `${Boolean(typeof options === "object" ? options?.capture : options)} ${type}`;
}
