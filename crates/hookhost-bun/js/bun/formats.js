// `Bun.JSONC`, `Bun.JSONL`, `Bun.TOML` and `Bun.YAML`.

import { toBytes } from "./bytes.js";
import { reportingMissing } from "./missing.js";
import { ops } from "ext:hookhost/ops.js";

/**
 * Decoding also drops a byte order mark.
 * @param {unknown} input
 */
const textOf = (input) => new TextDecoder().decode(toBytes(input));

export const JSONC = {
  __proto__: reportingMissing("Bun.JSONC"),
  parse: (/** @type {unknown} */ input) => JSON.parse(ops.op_bun_jsonc_to_json(textOf(input))),
};

export const JSONL = {
  __proto__: reportingMissing("Bun.JSONL"),
  /**
   * A bad line ends the list, so that a log whose last line is half written can be read.
   * @param {unknown} input
   */
  parse(input) {
    const values = [];
    for (const line of textOf(input).split("\n")) {
      try {
        if (line.trim()) values.push(JSON.parse(line));
      } catch (error) {
        if (values.length === 0) throw error;
        break;
      }
    }
    return values;
  },
};

export const TOML = {
  __proto__: reportingMissing("Bun.TOML"),
  parse: (/** @type {unknown} */ input) => ops.op_bun_parse_toml(textOf(input)),
  stringify: (/** @type {unknown} */ value) => ops.op_bun_stringify_toml(JSON.stringify(value)),
};

export const YAML = {
  __proto__: reportingMissing("Bun.YAML"),
  /** @param {unknown} input */
  parse(input) {
    const documents = ops.op_bun_parse_yaml(textOf(input));
    return documents.length > 1 ? documents : (documents[0] ?? null);
  },
  /**
   * Flow style on one line, or block style when given an indent.
   * @param {unknown} value
   * @param {null} [_replacer]
   * @param {number | string} [space]
   */
  stringify(value, _replacer, space) {
    if (value === undefined) return undefined;
    const step = typeof space === "number" ? " ".repeat(Math.min(Math.max(space, 0), 10)) : space;
    return step ? blockYaml(value, step) : flowYaml(value);
  },
};

/** Text that would read as another type, or as syntax, without quotes. */
const NEEDS_QUOTES =
  /^$|^[\s&*?|\-<>=!%@:#]|[\s:]$|: | #|[{}[\],`'"\p{Cc}]|^(~|null|true|false|yes|no|on|off|y|n|\.nan|[+-]?\.inf|\.\.\..*)$|^[+.]?\.?\d[\w.+-]*$/iu;

/** @param {unknown} value */
function scalarYaml(value) {
  if (typeof value === "string") return NEEDS_QUOTES.test(value) ? JSON.stringify(value) : value;
  if (typeof value === "number" && !Number.isFinite(value))
    return Number.isNaN(value) ? ".nan" : value > 0 ? ".inf" : "-.inf";
  return String(value);
}

/** @param {unknown} value */
const isWritten = (value) => value !== undefined && typeof value !== "function" && typeof value !== "symbol";

/** @param {object} value */
const entriesOf = (value) => Object.entries(value).filter(([, item]) => isWritten(item));

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function hasItems(value) {
  return typeof value === "object" && value !== null && entriesOf(value).length > 0;
}

/** @type {(value: unknown) => string} */
function flowYaml(value) {
  if (typeof value !== "object" || value === null) return scalarYaml(value);
  if (Array.isArray(value)) return `[${value.filter(isWritten).map(flowYaml).join(",")}]`;
  return `{${entriesOf(value)
    .map(([key, item]) => `${scalarYaml(key)}: ${flowYaml(item)}`)
    .join(",")}}`;
}

/** @type {(value: unknown, step: string) => string} */
function blockYaml(value, step) {
  if (!hasItems(value)) return flowYaml(value);
  const lines = entriesOf(value).map(([key, item]) => {
    const text = blockYaml(item, step);
    if (Array.isArray(value)) return `- ${text.replaceAll("\n", "\n  ")}`;
    return `${scalarYaml(key)}:${hasItems(item) ? `\n${text}`.replaceAll("\n", `\n${step}`) : ` ${text}`}`;
  });
  return lines.join("\n");
}
