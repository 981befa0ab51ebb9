// What the two generations call the built-in tools, their arguments and their results.

/** OpenCode 2's name for each tool that it renamed. */
const TOOLS = new Map([
  ["bash", "shell"],
  ["task", "subagent"],
  ["apply_patch", "patch"],
]);

/**
 * By flat tool, the flat and the OpenCode 2 name of each argument that was renamed.
 * @type {Map<string, [string, string][]>}
 */
const ARGUMENTS = new Map([
  ["read", [["filePath", "path"]]],
  ["write", [["filePath", "path"]]],
  ["edit", [["filePath", "path"]]],
  ["skill", [["name", "id"]]],
  [
    "task",
    [
      ["subagent_type", "agent"],
      ["task_id", "sessionID"],
    ],
  ],
]);

const EDITORS = new Set(["edit", "write", "multiedit", "patch", "apply_patch"]);

/** @param {string} flat */
export const toolName = (flat) => TOOLS.get(flat) ?? flat;

/**
 * The permission that a tool asks for.
 * @param {string} flat
 */
export const actionName = (flat) => (EDITORS.has(flat) ? "edit" : toolName(flat));

/**
 * A function that renames the arguments of this call, in either direction. Names are swapped, so
 * a stray `path` can neither hide the `filePath` that the tool will use nor get lost.
 *
 * @param {string} tool The flat name.
 * @param {any} args The flat arguments.
 * @returns {(args: any) => any}
 */
export function argumentTranslator(tool, args) {
  // A host that already uses the new name keeps it.
  const pairs = ARGUMENTS.get(tool)?.filter(
    ([flat, renamed]) => args?.[flat] !== undefined || args?.[renamed] === undefined,
  );
  if (!pairs?.length) return (given) => given;
  const names = new Map(
    pairs.flatMap(([flat, renamed]) => [
      [flat, renamed],
      [renamed, flat],
    ]),
  );
  return (given) => {
    if (typeof given !== "object" || given === null) return given;
    return Object.fromEntries(Object.entries(given).map(([name, value]) => [names.get(name) ?? name, value]));
  };
}

/**
 * @param {string} tool
 * @param {any} args
 */
export const toolInput = (tool, args) => argumentTranslator(tool, args)(args);

/**
 * The `content` of a result, from a flat one.
 *
 * @param {{ output?: unknown, attachments?: any[] }} flat
 * @returns {any[]}
 */
export function toContent({ output, attachments }) {
  const files = (attachments ?? []).map(({ url, mime, filename }) => ({
    type: "file",
    uri: url,
    mime,
    name: filename,
  }));
  return [{ type: "text", text: output ?? "" }, ...files];
}

/**
 * The flat form of a result. One without content shows its structured output.
 *
 * @param {{ content?: string | any[], output?: unknown }} result
 * @returns {{ output: string, attachments: any[] }}
 */
export function fromResult({ content, output }) {
  if (typeof content === "string") return { output: content, attachments: [] };
  if (!content?.length)
    return { output: typeof output === "string" ? output : (JSON.stringify(output) ?? ""), attachments: [] };
  /** @param {string} type */
  const parts = (type) => content.filter((part) => part.type === type);
  return {
    output: parts("text")
      .map((part) => part.text)
      .join("\n"),
    attachments: parts("file").map(({ uri, mime, name }) => ({ type: "file", mime, url: uri, filename: name })),
  };
}
