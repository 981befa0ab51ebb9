// `Bun.inspect`: Bun's layout for plain data, and Deno's wording for everything else.

const CUSTOM = Symbol.for("nodejs.util.inspect.custom");

/** @param {string | symbol} key */
function keyText(key) {
  if (typeof key === "symbol") return `[${String(key)}]`;
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key);
}

/**
 * @param {unknown} root
 * @param {{ depth?: number, sorted?: boolean, compact?: boolean }} [options]
 */
export function inspect(root, options) {
  const { depth = 8, sorted = false, compact = false } = options ?? {};

  /** @type {(lines: string[], indent: string) => string} */
  const block = (lines, indent) => {
    if (lines.length === 0) return "{}";
    return compact
      ? `{ ${lines.join(", ")} }`
      : `{\n${lines.map((line) => `${indent}  ${line},\n`).join("")}${indent}}`;
  };

  /** @type {(value: any, parents: unknown[]) => string} */
  function show(value, parents) {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value !== "object" || value === null) return Deno.inspect(value);
    if (parents.includes(value)) return "[Circular]";
    if (typeof value[CUSTOM] === "function") {
      const custom = value[CUSTOM](depth - parents.length, { ...options, stylize: String }, inspect);
      if (custom !== value) return typeof custom === "string" ? custom : show(custom, parents);
    }
    const indent = "  ".repeat(parents.length);
    const inner = (/** @type {unknown} */ item) => show(item, [...parents, value]);
    if (Array.isArray(value)) {
      if (value.length === 0) return "[]";
      const items = value.map(inner).join(", ");
      const spread = !compact && (value.length > 10 || (typeof value[0] === "object" && value[0] !== null));
      return spread ? `[\n${indent}  ${items}\n${indent}]` : `[ ${items} ]`;
    }
    if (value instanceof Map || value instanceof Set) {
      const lines =
        value instanceof Map ? [...value].map((entry) => entry.map(inner).join(": ")) : [...value].map(inner);
      return `${value.constructor.name}${lines.length > 0 ? `(${lines.length})` : ""} ${block(lines, indent)}`;
    }
    if (Object.prototype.toString.call(value) !== "[object Object]") return Deno.inspect(value);
    if (parents.length > depth) return "[Object ...]";
    const name = Object.getPrototypeOf(value) === null ? "[Object: null prototype]" : value.constructor?.name;
    const keys = Reflect.ownKeys({ ...value });
    if (sorted) keys.sort((a, b) => (String(a) < String(b) ? -1 : 1));
    const lines = keys.map((key) => `${keyText(key)}: ${inner(value[key])}`);
    return (name && name !== "Object" ? `${name} ` : "") + block(lines, indent);
  }

  return show(root, []);
}

inspect.custom = CUSTOM;
