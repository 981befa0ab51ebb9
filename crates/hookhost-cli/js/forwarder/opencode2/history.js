// OpenCode 2's stored messages as flat ones, `{info, parts}`.

import { flatFile, flatModel, flatResult } from "./names.js";

/** @typedef {import("./names.js").Names} Names */

/**
 * Nothing for an entry that is no part of the conversation, such as a change of model.
 * @type {(names: Names, session: any, message: any) => { info: any, parts: any[] } | undefined}
 */
export function flatMessage(names, session, message) {
  const { id, type, time } = message;
  const [sessionID, agent] = [session.id, message.agent ?? session.agent ?? "build"];
  /** @type {(part: object, index: number) => object} */
  const placed = (part, index) => ({ id: `${id}_${index}`, sessionID, messageID: id, ...part });
  if (type === "user" || type === "synthetic") {
    const text = { type: "text", text: message.text, ...(type === "synthetic" && { synthetic: true }) };
    const files = (message.files ?? []).map((/** @type {any} */ file) =>
      flatFile({ uri: `data:${file.mime};base64,${file.data}`, ...file }),
    );
    const info = { id, sessionID, role: "user", time, agent, model: flatModel(session.model) };
    return { info, parts: [text, ...files].map(placed) };
  }
  if (type !== "assistant") return undefined;
  const { finish, cost = 0, tokens = NO_TOKENS, error } = message;
  const info = { id, sessionID, role: type, time, agent, mode: agent, ...flatModel(message.model), finish, cost, tokens };
  const parts = (message.content ?? []).map((/** @type {any} */ part) =>
    part.type === "tool" ? flatToolPart(names, part) : { type: part.type, text: part.text, time: flatTimes(time) },
  );
  return { info: { ...info, error: error && flatError(error) }, parts: parts.map(placed) };
}

const NO_TOKENS = { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } };

/** @param {any} time */
const flatTimes = (time) => ({ start: time?.created, end: time?.completed });

/** @param {{ message?: string }} error */
export const flatError = ({ message }) => ({ name: "UnknownError", data: { message } });

/** @type {(names: Names, call: { id: string, name: string, state: any, time?: any }) => object} */
export function flatToolPart(names, { id, name, state, time }) {
  const isPending = state.status === "streaming";
  const input = isPending ? {} : names.args(name, state.input);
  const flat = {
    status: isPending ? "pending" : state.status,
    input,
    title: titleOf(input),
    metadata: flatMetadata(name, input, state.metadata),
    time: flatTimes(time),
    ...(state.status === "completed" && flatResult(state)),
    ...(state.status === "error" && { error: state.error?.message }),
  };
  return { id: `prt_${id}`, type: "tool", callID: id, tool: names.tool(name), state: flat };
}

/** @param {any} args */
export const titleOf = (args) => String(args?.filePath ?? args?.command ?? args?.pattern ?? args?.url ?? "");

/**
 * Adds what plugins read to learn which file has changed.
 * @type {(tool: string, args: any, metadata: any) => object}
 */
function flatMetadata(tool, args, metadata) {
  if (tool === "write") return { filepath: args?.filePath, ...metadata };
  if (tool === "edit") return { filediff: { ...metadata?.files?.[0], file: args?.filePath }, ...metadata };
  return metadata ?? {};
}
