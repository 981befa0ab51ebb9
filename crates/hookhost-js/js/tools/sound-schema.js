// Mends what is no JSON Schema in a tool's parameters. An agent drops such a tool without a word, or
// has every request refused.

/** @typedef {Record<string, any>} Json */
/** @typedef {(problem: string) => void} Warn */

const TYPES = ["array", "boolean", "integer", "null", "number", "object", "string"];
/** The keywords that hold one schema, a list of them, and a table of them. */
const ONE = ["additionalProperties", "contains", "else", "if", "items", "not", "propertyNames", "then"];
const LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const TABLES = ["$defs", "definitions", "patternProperties", "properties"];

/**
 * @param {unknown} value
 * @returns {value is Json}
 */
export const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * A valid schema that says what `schema` most likely meant.
 *
 * @param {unknown} schema
 * @param {Warn} warn
 * @param {string[]} [path] The names that lead to it.
 * @returns {any}
 */
export function soundSchema(schema, warn, path = []) {
  const subject = path.length > 0 ? `the argument \`${path.join(".")}\`` : "its input";
  if (!isRecord(schema)) {
    const written = String(typeof schema === "function" ? schema.name : schema).toLowerCase();
    const type = Array.isArray(schema) ? undefined : TYPES.find((known) => known === written);
    const taken = type && type !== "null" ? { type } : {};
    const example = `tool.schema.${taken.type?.replace("integer", "int") ?? "string"}()`;
    warn(`${subject} is not a schema, and is offered as ${JSON.stringify(taken)}; write one, such as ${example}`);
    return taken;
  }

  const sound = { ...schema };
  /** @type {(keyword: string, isValid: (value: any) => boolean) => void} */
  const check = (keyword, isValid) => {
    if (sound[keyword] === undefined || isValid(sound[keyword])) return;
    warn(`${subject} has a \`${keyword}\` that JSON Schema does not allow, which was left out`);
    delete sound[keyword];
  };
  check("type", (type) => [type].flat().every((one) => TYPES.includes(one)));
  for (const keyword of ["enum", "required", ...LISTS]) check(keyword, Array.isArray);
  for (const keyword of TABLES) check(keyword, isRecord);

  /** @param {unknown} inner */
  const nested = (inner) => (typeof inner === "boolean" ? inner : soundSchema(inner, warn, path));
  for (const keyword of [...ONE, ...LISTS].filter((name) => sound[name] !== undefined)) {
    // Older drafts write a tuple as a list of `items`.
    const isList = Array.isArray(sound[keyword]) && (keyword === "items" || LISTS.includes(keyword));
    sound[keyword] = isList ? sound[keyword].map(nested) : nested(sound[keyword]);
  }
  for (const keyword of TABLES.filter((name) => sound[name] !== undefined)) {
    const entries = Object.entries(sound[keyword]);
    // A boolean is a schema too, but MCP takes only objects as properties.
    sound[keyword] = Object.fromEntries(
      entries.map(([name, inner]) => {
        if (typeof inner === "boolean") return [name, inner ? {} : { not: {} }];
        return [name, soundSchema(inner, warn, [...path, name])];
      }),
    );
  }
  return sound;
}
