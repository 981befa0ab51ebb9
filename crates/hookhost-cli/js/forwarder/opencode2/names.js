// OpenCode 2's tools, arguments and results, as flat hooks know them.

const FLAT_TOOLS = new Map([
  ["shell", "bash"],
  ["subagent", "task"],
  ["patch", "apply_patch"],
]);

/** @type {Map<string, [string, string][]>} */
const RENAMED_ARGUMENTS = new Map([
  ["read", [["path", "filePath"]]],
  ["write", [["path", "filePath"]]],
  ["edit", [["path", "filePath"]]],
  ["skill", [["id", "name"]]],
  [
    "subagent",
    [
      ["agent", "subagent_type"],
      ["sessionID", "task_id"],
    ],
  ],
]);

export class Names {
  /**
   * The plugins' own name for each custom tool, by the name that OpenCode has.
   * @type {Map<string, string>}
   */
  custom = new Map();

  /** @param {string} tool */
  tool(tool) {
    return this.custom.get(tool) ?? FLAT_TOOLS.get(tool) ?? tool;
  }

  /**
   * Renames arguments, in either direction. The names are swapped, so that a stray `filePath` cannot
   * stand in for the `path` that the tool will use.
   * @type {(tool: string, args: any) => any}
   */
  args(tool, args) {
    const pairs = this.custom.has(tool) ? undefined : RENAMED_ARGUMENTS.get(tool);
    if (!pairs || typeof args !== "object" || args === null) return args;
    const swapped = new Map([...pairs, ...pairs.map(([one, other]) => /** @type {const} */ ([other, one]))]);
    return Object.fromEntries(Object.entries(args).map(([name, value]) => [swapped.get(name) ?? name, value]));
  }
}

/**
 * The flat form of a result. One without content shows its structured output.
 * @param {{ content?: string | any[], output?: unknown }} result
 * @returns {{ output: string, attachments?: any[] }}
 */
export function flatResult({ content, output }) {
  if (typeof content === "string") return { output: content };
  if (!content?.length) return { output: typeof output === "string" ? output : (JSON.stringify(output) ?? "") };
  const texts = content.filter(({ type }) => type === "text").map(({ text }) => text);
  const files = content.filter(({ type }) => type === "file").map(flatFile);
  return { output: texts.join("\n"), ...(files.length > 0 && { attachments: files }) };
}

/** @param {{ uri: string, mime?: string, name?: string }} file */
export function flatFile({ uri, mime = /^data:([^;,]+)/.exec(uri)?.[1] ?? "text/plain", name }) {
  return { type: "file", url: uri, mime, filename: name };
}

/** @param {{ output?: unknown, attachments?: any[] }} flat */
export function resultContent({ output, attachments }) {
  const files = (attachments ?? []).map(({ url, mime, filename }) => ({
    type: "file",
    uri: url,
    mime,
    ...(filename && { name: filename }),
  }));
  return [{ type: "text", text: String(output ?? "") }, ...files];
}

/** @param {{ providerID: string, id: string } | undefined} model */
export const flatModel = (model) => model && { providerID: model.providerID, modelID: model.id };

/** @type {(one: unknown, other: unknown) => boolean} */
export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
