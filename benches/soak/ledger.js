/** For each listener, the number of the event that it expects next from each thread. */
export const ledgers = (globalThis.ledgers ??= { reloaded: [], steady: [] });

/** A gap or a repeat spoils the count for good. */
export function record(listener, { properties: { thread, number } }) {
  const next = ledgers[listener];
  next[thread] = number === (next[thread] ?? 0) ? number + 1 : -1;
}
