// A conversation as flat hooks have it, `{info, parts}`, and as OpenCode 2 sends it to a model.

import { argumentTranslator, toolInput, toolName } from "ext:hookhost/setup/names.js";

/** @typedef {{ info: any, parts: any[] }} FlatMessage */

/** The flat part behind a piece of content. It survives `{...part}`, and JSON does not show it. */
const ORIGIN = Symbol("origin");

/**
 * @param {FlatMessage[]} history
 * @returns {any[]}
 */
export function toMessages(history) {
  return history.flatMap(({ info, parts = [] }) => {
    const content = parts.flatMap((part) => {
      const translated = toContent(part);
      return translated ? [{ ...translated, [ORIGIN]: part }] : [];
    });
    const results = parts.filter(hasResult).map(({ callID, tool, state }) => {
      const result =
        state.status === "error" ? { type: "error", value: state.error } : { type: "text", value: state.output };
      return { role: "tool", content: [{ type: "tool-result", id: callID, name: toolName(tool), result }] };
    });
    return [{ id: info?.id, role: info?.role, content }, ...results];
  });
}

/** @param {any} part */
const hasResult = (part) => part.type === "tool" && ["completed", "error"].includes(part.state?.status);

/**
 * Nothing, for a part that the model never sees.
 * @param {any} part
 */
function toContent(part) {
  switch (part.type) {
    case "text":
    case "reasoning":
      return part.ignored ? undefined : { type: part.type, text: part.text };
    case "file":
      return {
        type: "media",
        media: { mediaType: part.mime, source: { type: "url", url: part.url } },
        filename: part.filename,
      };
    case "tool":
      return {
        type: "tool-call",
        id: part.callID,
        name: toolName(part.tool),
        input: toolInput(part.tool, part.state?.input),
      };
    default:
      return undefined;
  }
}

/**
 * The flat history after a plugin's edits. What has no OpenCode 2 form stays with its message.
 *
 * @param {any[]} messages
 * @param {FlatMessage[]} history
 * @returns {FlatMessage[]}
 */
export function applyMessages(messages, history) {
  const originals = new Map(history.map((message) => [message.info?.id, message]));
  const calls = new Map(history.flatMap(({ parts = [] }) => parts).map((part) => [part.callID, part]));
  const results = new Map(
    messages
      .flatMap(contentOf)
      .filter((it) => it.type === "tool-result")
      .map((it) => [it.id, it.result]),
  );
  const template = history.findLast((message) => message.info?.role === "user")?.info;

  return messages
    .filter((message) => message.role !== "tool")
    .map((message) => {
      const original = originals.get(message.id);
      const role = message.role === "assistant" ? "assistant" : "user";
      const info = original?.info ?? { ...template, id: message.id ?? newId("msg"), role };
      const content = contentOf(message).flatMap((piece) => {
        if (piece.type === "tool-call")
          return calls.has(piece.id) ? [editCall(calls.get(piece.id), piece, results.get(piece.id))] : [];
        if (piece.type === "media") {
          return (
            piece[ORIGIN] ??
            original?.parts.find((part) => part.type === "file" && part.url === piece.media?.source?.url) ??
            []
          );
        }
        if (piece.text === undefined) return [];
        const part = piece[ORIGIN] ?? {
          id: newId("prt"),
          sessionID: info?.sessionID,
          messageID: info?.id,
          synthetic: true,
        };
        return [{ ...part, type: piece.type, text: piece.text }];
      });
      const parts = original?.parts ?? [];
      const first = Math.max(0, parts.findIndex(toContent));
      return {
        ...original,
        info,
        parts: [...parts.slice(0, first), ...content, ...parts.slice(first).filter((part) => !toContent(part))],
      };
    });
}

/**
 * @param {any} message
 * @returns {any[]}
 */
function contentOf({ content }) {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

/**
 * @param {any} part
 * @param {any} call
 * @param {{ value: unknown } | undefined} result
 */
function editCall(part, call, result) {
  const state = { ...part.state, input: argumentTranslator(part.tool, part.state?.input)(call.input) };
  if (hasResult(part)) {
    const value = result?.value ?? "";
    state[state.status === "error" ? "error" : "output"] = typeof value === "string" ? value : JSON.stringify(value);
  }
  return { ...part, state };
}

/**
 * The flat part for a file that a prompt attaches.
 * @param {{ uri: string, name?: string }} file
 */
export function filePart({ uri, name }) {
  return { type: "file", url: uri, filename: name, mime: /^data:([^;,]+)/.exec(uri)?.[1] ?? "text/plain" };
}

/** @param {string} prefix */
export const newId = (prefix) => `${prefix}_${crypto.randomUUID().replaceAll("-", "")}`;
