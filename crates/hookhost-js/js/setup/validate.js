// Checks a tool's arguments against the shape and bounds in a JSON Schema. Other keywords pass.

/** @typedef {{ path: (string | number)[], message: string }} Issue */

/** @param {unknown} value */
const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

/**
 * @param {any} schema
 * @param {any} value
 * @param {Issue["path"]} [path]
 * @returns {Issue[]}
 */
export function schemaIssues(schema, value, path = []) {
  /** @param {string} message */
  const issue = (message) => [{ path, message }];
  if (typeof schema !== "object" || schema === null) return schema === false ? issue("not expected") : [];
  const type = typeOf(value);

  const types = [schema.type ?? type].flat();
  if (!types.includes(type) && !(types.includes("integer") && Number.isInteger(value)))
    return issue(`expected ${types.join(" or ")}`);

  /** @type {string[] | undefined} */
  const choices = ("const" in schema ? [schema.const] : schema.enum)?.map((/** @type {unknown} */ it) =>
    JSON.stringify(it),
  );
  if (choices && type !== "object" && !choices.includes(JSON.stringify(value)))
    return issue(`expected ${choices.join(" or ")}`);

  /** @type {unknown[] | undefined} */
  const forms = schema.anyOf ?? schema.oneOf;
  if (forms?.every((form) => schemaIssues(form, value).length > 0)) return issue("matches none of the allowed forms");

  const [size, least, most, unit] =
    type === "string"
      ? [[...value].length, schema.minLength, schema.maxLength, " characters"]
      : type === "array"
        ? [value.length, schema.minItems, schema.maxItems, " items"]
        : type === "number"
          ? [value, schema.minimum, schema.maximum, ""]
          : [];
  if (size < least) return issue(`expected at least ${least}${unit}`);
  if (size > most) return issue(`expected at most ${most}${unit}`);

  if (type === "array" && !schema.prefixItems) {
    return value.flatMap((/** @type {unknown} */ item, /** @type {number} */ at) =>
      schemaIssues(schema.items, item, [...path, at]),
    );
  }
  if (type !== "object") return [];
  /** @type {string[]} */
  const required = schema.required ?? [];
  const missing = required
    .filter((key) => !Object.hasOwn(value, key))
    .map((key) => ({ path: [...path, key], message: "is required" }));
  const known = Object.keys(value).filter((key) => Object.hasOwn(schema.properties ?? {}, key));
  return [...missing, ...known.flatMap((key) => schemaIssues(schema.properties[key], value[key], [...path, key]))];
}
