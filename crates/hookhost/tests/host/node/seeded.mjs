/** Picks the same items in every engine. */
export function seeded(state) {
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 8) % count;
  };
  const pick = (items) => items[below(items.length)];
  const some = (items, most) => Array.from({ length: below(most + 1) }, () => pick(items));
  return { pick, some };
}

/** What `call` returns, or what tells its error from others. */
export function outcome(call, describe = (error) => [error.name, error.code]) {
  try {
    return { returned: call() };
  } catch (error) {
    return { threw: describe(error) };
  }
}
