// JSON Schema (draft 2020-12) for the input side of zod schemas.
//
// A plugin may bundle its zod, and versions before 4.2 keep the converter out of reach of a schema
// object. So this reads the schemas' definitions, of zod 4 and of zod 3.

/** @typedef {Record<string, any>} Json */
/** @typedef {(schema: any) => Json} Convert */

/** @param {any} value */
export function isZod(value) {
  return Boolean(value?._zod?.def ?? value?._def?.typeName);
}

/** @param {any} value */
export function isZodObject(value) {
  return isZod(value) && definitionOf(value).type === "object";
}

/**
 * @param {any} schema
 * @returns {Record<string, any>}
 */
export function shapeOf(schema) {
  return definitionOf(schema).shape;
}

/**
 * The schema of a tool's `args`. A value that is not zod is taken as JSON Schema already.
 *
 * @param {Record<string, any>} shape
 * @returns {Json}
 */
export function objectSchema(shape) {
  /** @type {Json} */
  const $defs = {};
  /** Schemas being converted, with the name under `$defs` of those that contain themselves. */
  const open = new Map();

  /** @type {Convert} */
  const convert = (schema) => {
    if (!isZod(schema)) return schema;
    if (open.has(schema)) {
      if (!open.get(schema)) open.set(schema, `__schema${Object.keys($defs).length}`);
      $defs[open.get(schema)] ??= {};
      return { $ref: `#/$defs/${open.get(schema)}` };
    }
    open.set(schema, "");
    const definition = definitionOf(schema);
    const converter = CONVERTERS[definition.type];
    // A type with no JSON form accepts anything here, and zod still checks it on each call.
    const json = { ...converter?.(definition, convert), ...annotationsOf(schema) };
    const name = open.get(schema);
    open.delete(schema);
    if (!name) return json;
    $defs[name] = json;
    return { $ref: `#/$defs/${name}` };
  };

  const json = CONVERTERS.object({ shape }, convert);
  const recursive = Object.keys($defs).length > 0 ? { $defs } : {};
  return { $schema: "https://json-schema.org/draft/2020-12/schema", ...json, ...recursive };
}

/** @param {any} schema */
function annotationsOf(schema) {
  const { id: _id, ...meta } = schema.meta?.() ?? {};
  return schema.description === undefined ? meta : { ...meta, description: schema.description };
}

/**
 * A schema's definition in zod 4's terms, with its constraints under `bag`.
 *
 * @param {any} schema
 * @returns {any}
 */
function definitionOf(schema) {
  if (schema._zod) return Object.create(schema._zod.def, { bag: { value: schema._zod.bag ?? {} } });
  const old = schema._def;
  const type = old.typeName.slice("Zod".length).toLowerCase();
  const base = { ...old, type, bag: bagOfZod3(old) };
  switch (type) {
    case "object":
      return { ...base, shape: old.shape(), catchall: undefined };
    case "array":
      return { ...base, element: old.type };
    case "enum":
    case "nativeenum":
      return { ...base, type: "enum", entries: old.values };
    case "literal":
      return { ...base, values: [old.value] };
    case "default":
      return { ...base, defaultValue: old.defaultValue() };
    case "discriminatedunion":
      return { ...base, type: "union" };
    case "effects":
    case "pipeline":
    case "branded":
      return { ...base, type: "pipe", in: old.schema ?? old.in ?? old.type };
    default:
      return base;
  }
}

/** @param {any} old */
function bagOfZod3(old) {
  /** @type {Json} */
  const bag = { minimum: old.minLength?.value, maximum: old.maxLength?.value };
  for (const { kind, value, inclusive, regex } of old.checks ?? []) {
    if (kind === "min") bag[inclusive === false ? "exclusiveMinimum" : "minimum"] = value;
    else if (kind === "max") bag[inclusive === false ? "exclusiveMaximum" : "maximum"] = value;
    else if (kind === "int" || kind === "url" || kind === "email" || kind === "uuid") bag.format = kind;
    else if (kind === "regex") bag.patterns = [...(bag.patterns ?? []), regex];
  }
  return bag;
}

/**
 * @param {any} schema
 * @returns {boolean}
 */
function mayBeAbsent(schema) {
  if (!isZod(schema)) return false;
  return schema._zod ? schema._zod.optin !== undefined : schema.isOptional();
}

/** @type {Record<string, string | undefined>} */
const STRING_FORMATS = { url: "uri", guid: "uuid", datetime: "date-time", json_string: "json-string", regex: undefined };

/** @param {unknown[]} values */
function choices(values) {
  const types = new Set(values.map((value) => (value === null ? "null" : typeof value)));
  return { type: types.size === 1 ? [...types][0] : undefined, enum: values };
}

/**
 * Of an inclusive and an exclusive bound, only the tighter one.
 *
 * @param {Json} bag
 */
function numberBounds({ minimum, maximum, exclusiveMinimum, exclusiveMaximum }) {
  const lower = exclusiveMinimum >= (minimum ?? -Infinity) ? { exclusiveMinimum } : { minimum };
  const upper = exclusiveMaximum <= (maximum ?? Infinity) ? { exclusiveMaximum } : { maximum };
  return { ...lower, ...upper };
}

/** @type {(definition: any, convert: Convert) => Json} */
const inner = ({ innerType }, convert) => convert(innerType);

/** @type {Record<string, (definition: any, convert: Convert) => Json>} */
const CONVERTERS = {
  string({ bag }) {
    const patterns = [...(bag.patterns ?? [])].map((pattern) => ({ pattern: pattern.source }));
    const format = bag.format in STRING_FORMATS ? STRING_FORMATS[bag.format] : bag.format;
    const matching = patterns.length > 1 ? { allOf: patterns } : patterns[0];
    return { type: "string", minLength: bag.minimum, maxLength: bag.maximum, format, ...matching };
  },
  number: ({ bag }) => ({
    type: bag.format?.includes("int") ? "integer" : "number",
    ...numberBounds(bag),
    multipleOf: bag.multipleOf,
  }),
  boolean: () => ({ type: "boolean" }),
  null: () => ({ type: "null" }),
  never: () => ({ not: {} }),
  template_literal: () => ({ type: "string" }),
  array: ({ element, bag }, convert) => ({
    type: "array",
    items: convert(element),
    minItems: bag.minimum,
    maxItems: bag.maximum,
  }),
  tuple: ({ items, rest }, convert) => ({
    type: "array",
    prefixItems: items.map(convert),
    items: rest ? convert(rest) : undefined,
  }),
  object({ shape, catchall }, convert) {
    const required = Object.keys(shape).filter((name) => !mayBeAbsent(shape[name]));
    return {
      type: "object",
      properties: Object.fromEntries(Object.keys(shape).map((name) => [name, convert(shape[name])])),
      required: required.length > 0 ? required : undefined,
      additionalProperties: catchall && definitionOf(catchall).type !== "never" && convert(catchall),
    };
  },
  record: ({ keyType, valueType }, convert) => ({
    type: "object",
    propertyNames: convert(keyType),
    additionalProperties: convert(valueType),
  }),
  union: ({ options }, convert) => ({ anyOf: options.map(convert) }),
  intersection: ({ left, right }, convert) => ({ allOf: [convert(left), convert(right)] }),
  enum({ entries }) {
    // A numeric TypeScript enum also maps its numbers back to its names.
    const values = Object.values(entries);
    const isReverse = (/** @type {string} */ key) => !Array.isArray(entries) && values.includes(Number(key));
    return choices(Object.keys(entries).filter((key) => !isReverse(key)).map((key) => entries[key]));
  },
  literal({ values }) {
    const json = choices(values);
    return values.length === 1 ? { type: json.type, const: values[0] } : json;
  },
  nullable: ({ innerType }, convert) => ({ anyOf: [convert(innerType), { type: "null" }] }),
  default: ({ innerType, defaultValue }, convert) => ({ ...convert(innerType), default: defaultValue }),
  prefault: (definition, convert) => CONVERTERS.default(definition, convert),
  readonly: ({ innerType }, convert) => ({ ...convert(innerType), readOnly: true }),
  optional: inner,
  nonoptional: inner,
  catch: inner,
  lazy: ({ getter }, convert) => convert(getter()),
  pipe: (definition, convert) =>
    convert(definitionOf(definition.in).type === "transform" ? definition.out : definition.in),
};
