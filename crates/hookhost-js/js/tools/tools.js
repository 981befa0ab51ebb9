// Custom tools: describing them, checking their arguments and running them.

import { restoringBuiltIns } from "ext:hookhost/host/built-ins.js";
import { ops } from "ext:hookhost/ops.js";
import { isZod, isZodObject, objectSchema, shapeOf } from "ext:hookhost/tools/schema.js";
import { isRecord, soundSchema } from "ext:hookhost/tools/sound-schema.js";

/** @typedef {import("ext:hookhost/plugin.js").Plugin} Plugin */

/**
 * @param {Plugin} plugin
 * @param {string} name
 * @param {any} definition
 * @param {(problem: string) => void} warn
 */
export function defineTool(plugin, name, definition, warn) {
  if (typeof definition?.execute !== "function") throw new TypeError("it has no `execute` function");
  const shape = isZodObject(definition.args) ? shapeOf(definition.args) : (definition.args ?? {});
  if (isZod(shape) || (!isRecord(shape) && Object.keys(shape).length > 0)) {
    throw new TypeError("its `args` must be an object with a schema for each argument");
  }
  const isWholeSchema = shape.type === "object" && isRecord(shape.properties);
  const parameters = soundSchema(isWholeSchema ? shape : objectSchema(shape), warn);
  plugin.tools.set(name, { definition, shape, parameters });
  return { name, description: String(definition.description ?? ""), parameters };
}

/**
 * Checks each argument with its own schema, so the plugin's copy of zod does the work. Arguments
 * that the tool does not declare are passed on, as in OpenCode.
 *
 * @param {Record<string, any>} shape
 * @param {any} given
 * @returns {Promise<{ args: Record<string, unknown>, problems: string[] }>}
 */
export async function checkArguments(shape, given) {
  if (typeof given !== "object" || Array.isArray(given)) return { args: {}, problems: ["expected an object"] };
  const args = { ...given };
  const problems = [];
  for (const [name, schema] of Object.entries(shape)) {
    if (!isZod(schema)) continue;
    const { value, issues } = await validate(schema, Object.hasOwn(args, name) ? args[name] : undefined);
    for (const { path = [], message } of issues ?? []) problems.push(`${[name, ...path].join(".")}: ${message}`);
    if (value !== undefined) args[name] = value;
  }
  return { args, problems };
}

/**
 * @param {any} schema
 * @param {unknown} value
 * @returns {Promise<{ value?: unknown, issues?: { path?: string[], message: string }[] }>}
 */
async function validate(schema, value) {
  if (!schema.safeParseAsync) return await schema["~standard"].validate(value);
  const { data, error } = await schema.safeParseAsync(value);
  return { value: data, issues: error?.issues };
}

/**
 * @param {Plugin} plugin
 * @param {{ request: any, supervisor: number, directory: string, worktree: string }} call
 * @param {AbortSignal} abort
 */
export async function callTool(plugin, { request, supervisor, directory, worktree }, abort) {
  const { tool: name, args: given, ...ids } = request;
  const tool = /** @type {any} */ (plugin.tools.get(name));
  if (!tool) throw new Error(`the plugin no longer has a tool named ${name}`);
  const { args, problems } = await (tool.check?.(given) ?? checkArguments(tool.shape, given));
  if (problems.length > 0) return { invalid: problems.join("; ") };

  /** @type {{ title?: string, metadata?: object }} */
  const reported = {};
  const running = tool.definition.execute(args, {
    ...ids,
    directory,
    worktree,
    abort,
    /** @param {{ title?: string, metadata?: object }} update */
    metadata({ title, metadata } = {}) {
      reported.title = title ?? reported.title;
      reported.metadata = { ...reported.metadata, ...metadata };
      ops.op_hookhost_tool_metadata(supervisor, JSON.stringify({ title, metadata: metadata ?? {} }));
    },
    /** @param {{ permission?: string }} permission */
    async ask(permission) {
      if (!(await ops.op_hookhost_tool_ask(supervisor, JSON.stringify(permission ?? {})))) {
        throw new Error(`the permission \`${permission?.permission}\` was not granted`);
      }
    },
  });

  const returned = await restoringBuiltIns(plugin, running);
  const result = typeof returned === "string" ? { output: returned } : returned;
  if (typeof result?.output !== "string") {
    throw new TypeError("a tool must return a string, or an object whose `output` is one");
  }
  return {
    result: {
      output: result.output,
      title: String(result.title ?? reported.title ?? ""),
      metadata: { ...reported.metadata, ...result.metadata },
      attachments: result.attachments ?? [],
    },
  };
}
