// An OpenCode 2 tool as a flat one, and the other way round.

import { ops } from "ext:hookhost/ops.js";
import { fromResult, toContent } from "ext:hookhost/setup/names.js";
import { schemaIssues } from "ext:hookhost/setup/validate.js";
import { isZodObject, objectSchema, shapeOf } from "ext:hookhost/tools/schema.js";
import { soundSchema } from "ext:hookhost/tools/sound-schema.js";
import { checkArguments } from "ext:hookhost/tools/tools.js";

/** @typedef {import("ext:hookhost/setup/toolbox.js").Info} Info */
/** @typedef {import("ext:hookhost/setup/index.js").Runtime} Runtime */

/** The flat context behind an OpenCode 2 one, for a flat tool that a transform has wrapped. */
const FLAT_CONTEXT = Symbol("flat context");

/** @type {WeakMap<object, Info>} */
const infos = new WeakMap();

/**
 * @param {import("ext:hookhost/plugin.js").Plugin} owner
 * @returns {[string, Info][]}
 */
export function flatTools(owner) {
  return Array.from(/** @type {Map<string, any>} */ (owner.tools), ([name, tool]) => {
    const info = infos.get(tool) ?? toInfo(name, tool);
    infos.set(tool, info);
    return [name, info];
  });
}

/**
 * @param {string} name
 * @param {any} tool
 * @returns {Info}
 */
function toInfo(name, { definition, shape, parameters }) {
  return {
    name,
    description: String(definition.description ?? ""),
    input: parameters,
    /** @type {(input: unknown, context: any) => Promise<unknown>} */
    async execute(input, context = {}) {
      const { args, problems } = await checkArguments(shape, input);
      if (problems.length > 0) throw new TypeError(problems.join("; "));
      const { directory, worktree } = ops.op_context_facts();
      const { sessionID, messageID, agent, id: callID, signal: abort } = context;
      const ask = () => Promise.reject(new Error("nobody is there to grant a permission"));
      const flat = context[FLAT_CONTEXT] ?? {
        sessionID,
        messageID,
        agent,
        callID,
        abort,
        directory,
        worktree,
        ask,
        metadata() {},
      };
      const returned = await definition.execute(args, flat);
      const result = typeof returned === "string" ? { output: returned } : returned;
      if (result.title) flat.metadata({ title: result.title });
      return { content: toContent(result), metadata: result.metadata };
    },
  };
}

/**
 * @param {Info} info
 * @param {Runtime} runtime
 * @param {Set<unknown>} running Holds the flat context while the tool runs.
 */
export async function toFlatTool(info, runtime, running) {
  if (typeof info.execute !== "function") throw new TypeError("it has no `execute` function");
  const { parameters, validate } = await readSchema(info.input ?? { type: "object" }, runtime);

  /** @param {unknown} given */
  const check = async (given) => {
    const { value, issues = [] } = await validate(given ?? {});
    const place = (/** @type {any[]} */ path = []) => path.map((step) => String(step?.key ?? step)).join(".");
    return {
      args: value,
      problems: issues.map(({ path, message }) => [place(path), message].filter(Boolean).join(": ")),
    };
  };

  /** @type {(input: unknown, flat: any) => Promise<unknown>} */
  const execute = async (input, flat) => {
    const { sessionID, agent, messageID, callID: id, abort: signal } = flat;
    const progress = async (/** @type {unknown} */ metadata) => flat.metadata({ metadata });
    running.add(flat);
    try {
      const result = await info.execute(input, {
        sessionID,
        agent,
        messageID,
        id,
        progress,
        signal,
        [FLAT_CONTEXT]: flat,
      });
      if (typeof result !== "object" || result === null)
        throw new TypeError("a tool must return { content } or { output }");
      return { ...fromResult(result), metadata: result.metadata };
    } finally {
      running.delete(flat);
    }
  };

  const warn = (/** @type {string} */ problem) => runtime.registrations.warn(`the tool \`${info.name}\`: ${problem}`);
  // A round trip shows now whether the schema can be published.
  return {
    definition: { description: String(info.description ?? ""), execute },
    parameters: JSON.parse(JSON.stringify(soundSchema(parameters, warn))),
    check,
  };
}

/**
 * @param {any} schema An Effect schema, a Standard Schema such as zod's, or JSON Schema.
 * @param {Runtime} runtime
 * @returns {Promise<{ parameters: unknown, validate: (value: unknown) => Promise<Checked> | Checked }>}
 *
 * @typedef {{ value?: unknown, issues?: { path?: any[], message: string }[] }} Checked
 */
async function readSchema(schema, runtime) {
  if ("~effect/Schema/Schema" in schema) {
    const Schema = await runtime.importOwn("effect/Schema");
    const { schema: root, definitions } = Schema.toJsonSchemaDocument(schema);
    const parameters = Object.keys(definitions).length > 0 ? { ...root, $defs: definitions } : root;
    return { parameters, validate: Schema.toStandardSchemaV1(schema)["~standard"].validate };
  }
  // zod hides a `~standard` in the JSON Schema that it makes, and checking with that does no harm.
  const standard = schema["~standard"];
  if (!standard) return { parameters: schema, validate: (value) => ({ value, issues: schemaIssues(schema, value) }) };
  const validate = (/** @type {unknown} */ value) => standard.validate(value);
  if (isZodObject(schema)) return { parameters: objectSchema(shapeOf(schema)), validate };
  if (Object.getPrototypeOf(schema) === Object.prototype && schema.$schema) return { parameters: schema, validate };
  if (!standard.jsonSchema) throw new TypeError("its `input` cannot be written as JSON Schema");
  return { parameters: standard.jsonSchema.input({ target: "draft-2020-12" }), validate };
}
