import { ops } from "ext:hookhost/ops.js";

/** @type {Record<string, string>} */
const ENTITIES = { '"': "&quot;", "&": "&amp;", "'": "&#x27;", "<": "&lt;", ">": "&gt;" };

/** Control sequences, then control strings up to their terminator, then short escapes. */
// oxlint-disable-next-line no-control-regex
const ANSI = /(?:\x1b\[|\x9b)[^@-~]*[@-~]?|\x1b[\]PX^_].*?(?:\x07|\x1b\\|\x9c|$)|\x1b[ -/]*[0-~]?/gs;

/** @param {unknown} value */
export function escapeHTML(value) {
  return String(value).replace(/["&'<>]/g, (character) => ENTITIES[character]);
}

/** @param {unknown} text */
export function stripANSI(text) {
  return String(text).replace(ANSI, "");
}

/**
 * The number of terminal columns that `text` takes.
 * @param {unknown} [text]
 * @param {{ countAnsiEscapeCodes?: boolean, ambiguousIsNarrow?: boolean }} [options]
 * @returns {number}
 */
export function stringWidth(text = "", options) {
  const shown = options?.countAnsiEscapeCodes ? String(text) : stripANSI(text);
  return ops.op_bun_string_width(shown.replace(/\p{Cc}/gu, ""), options?.ambiguousIsNarrow === false);
}
