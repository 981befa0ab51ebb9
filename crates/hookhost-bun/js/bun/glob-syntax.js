// Glob patterns as regular expressions.

const MAX_ALTERNATIVES = 10_000;

/** An escape, a character class, a run of stars or one character. */
const TOKEN = /\\.|\[[!^]?\]?(?:\\.|[^\]\\])*\]|\*+|./gsu;

/**
 * The patterns without braces that `pattern` stands for.
 * @param {string} pattern
 * @returns {string[]}
 */
export function expandBraces(pattern) {
  /** The alternatives closed so far and the one being read, for each open brace. @type {{ closed: string[], current: string[] }[]} */
  const open = [];
  let group = { closed: /** @type {string[]} */ ([]), current: [""] };
  const append = (/** @type {string[]} */ endings) => {
    if (group.current.length * endings.length > MAX_ALTERNATIVES) {
      throw new RangeError(`A glob pattern can have at most ${MAX_ALTERNATIVES} alternatives`);
    }
    group.current = group.current.flatMap((start) => endings.map((ending) => start + ending));
  };
  for (const token of pattern.match(TOKEN) ?? []) {
    const outer = open.at(-1);
    if (token === "{") {
      open.push(group);
      group = { closed: [], current: [""] };
    } else if (token === "," && outer) {
      group = { closed: [...group.closed, ...group.current], current: [""] };
    } else if (token === "}" && outer) {
      const alternatives = [...group.closed, ...group.current];
      group = outer;
      open.pop();
      append(alternatives);
    } else {
      append([token]);
    }
  }
  return open.length > 0 ? [] : group.current;
}

/** @param {string} token One character, escaped or not. */
function codePoint(token) {
  return /** @type {number} */ (token.replace(/^\\(?=.)/s, "").codePointAt(0));
}

/** @param {string} token */
function literal(token) {
  return `\\u{${codePoint(token).toString(16)}}`;
}

/** @param {string} token */
function characterClass(token) {
  const negated = /^\[[!^]/.test(token);
  const members = [...token.slice(negated ? 2 : 1, -1).matchAll(/(\\.|.)(?:-(\\.|.))?/gsu)];
  const ranges = members.filter(([, from, to = from]) => codePoint(from) <= codePoint(to));
  return `[${negated ? "^" : ""}${ranges.map(([, from, to = from]) => `${literal(from)}-${literal(to)}`).join("")}]`;
}

/**
 * The expression for a part of a pattern that has no braces and no `**` of its own.
 * @param {string} segment
 */
export function segmentExpression(segment) {
  return segment.replace(TOKEN, (token) => {
    if (token.startsWith("*")) return "[^/]*";
    if (token === "?") return "[^/]";
    return token.length > 1 && token.startsWith("[") ? characterClass(token) : literal(token);
  });
}

/**
 * The expression for a whole pattern that has no braces.
 * @param {string} pattern
 */
export function pathExpression(pattern) {
  const pieces = pattern.split(/(?<=^|\/)(\*\*(?:\/\*\*)*(?:\/|$))/);
  return pieces
    .map((piece, index) => (index % 2 === 0 ? segmentExpression(piece) : piece.endsWith("/") ? "(?:.*/)?" : ".*"))
    .join("");
}
