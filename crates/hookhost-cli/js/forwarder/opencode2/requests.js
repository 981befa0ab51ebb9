// A request to the model, as the flat hooks for its messages, system text, tools and parameters.

import { flatToolPart } from "./history.js";
import { flatModel, isSame, resultContent } from "./names.js";
import { PLACEHOLDER } from "./notices.js";

/** @typedef {(link: import("./setup.js").Link, event: any) => Promise<void>} Step */

/** OpenCode 2's name for each generation setting. Any other option is the provider's. */
const GENERATION = { temperature: "temperature", topP: "topP", topK: "topK", maxOutputTokens: "maxTokens" };

/** @type {Step} */
export async function onRequest(link, event) {
  const refusal = link.refusals.get(event.messages.findLast((/** @type {any} */ { role }) => role !== "system")?.id);
  if (refusal) throw refusal;
  event.messages = event.messages.filter((/** @type {any} */ { content }) => content[0]?.text !== PLACEHOLDER);
  if (link.plugins.hear("tool.definition")) await defineTools(link, event);
  if (link.plugins.hear("experimental.chat.messages.transform")) await transformMessages(link, event);
  if (link.plugins.hear("experimental.chat.system.transform")) await transformSystem(link, event);
  if (link.plugins.hear("chat.params")) await setParameters(link, event);
}

/** @type {Step} */
export async function onCompaction(link, event) {
  await onRequest(link, event);
  const hook = "experimental.session.compacting";
  if (!link.plugins.hear(hook)) return;
  const { context = [], prompt } = await link.plugins.pass(hook, { sessionID: event.sessionID }, { context: [] });
  const text = prompt ?? context.join("\n\n");
  if (text) event.messages.push({ role: "user", content: [{ type: "text", text }] });
}

/** @type {Step} */
export async function onHeaders({ plugins }, event) {
  if (!plugins.hear("chat.headers")) return;
  Object.assign(event.headers, (await plugins.pass("chat.headers", requestInput(event), { headers: {} })).headers);
}

/** @param {any} event */
function requestInput({ sessionID, agent, model, baseURL, messages }) {
  const id = messages?.findLast((/** @type {any} */ { role }) => role === "user")?.id;
  const provider = { id: model.providerID, options: { baseURL } };
  return {
    sessionID,
    agent,
    model: { ...model, modelID: model.id, api: { id: model.id } },
    provider: { ...provider, info: provider },
    message: { id, sessionID, role: "user", agent, model: flatModel(model) },
  };
}

/** @type {Step} */
async function defineTools({ plugins, names }, { tools }) {
  const defined = Object.entries(tools).map(async ([name, tool]) => {
    const given = { description: tool.description, parameters: tool.input };
    const { description, parameters } = await plugins.pass("tool.definition", { toolID: names.tool(name) }, given);
    Object.assign(tool, { description, input: parameters });
  });
  await Promise.all(defined);
}

/** @type {Step} */
async function transformSystem({ plugins }, event) {
  /** @type {any[]} */
  const parts = event.system;
  const { sessionID, model } = requestInput(event);
  const given = { system: parts.map(({ text }) => text) };
  const { system } = await plugins.pass("experimental.chat.system.transform", { sessionID, model }, given);
  const partOf = (/** @type {string} */ text) => parts.find((part) => part.text === text) ?? { type: "text", text };
  event.system = system.filter(Boolean).map(String).map(partOf);
}

/** @type {Step} */
async function setParameters({ plugins }, event) {
  const settings = Object.entries(GENERATION);
  const options = Object.entries(event.options).filter(([name]) => !Object.values(GENERATION).includes(name));
  const given = Object.fromEntries(settings.map(([flat, name]) => [flat, event.options[name]]));
  const output = await plugins.pass("chat.params", requestInput(event), { ...given, options: Object.fromEntries(options) });
  const set = settings.filter(([flat]) => output[flat] != null).map(([flat, name]) => [name, output[flat]]);
  event.options = { ...output.options, ...Object.fromEntries(set) };
}

/**
 * What a plugin leaves as it was goes back as OpenCode's own object, with all that flat hooks cannot see.
 * @type {Step}
 */
async function transformMessages({ plugins, names }, event) {
  /** @type {any[]} */
  const messages = event.messages;
  const { sessionID, agent, model } = event;
  const answers = messages.filter(({ role }) => role === "tool").flatMap(({ content }) => content);
  /** @type {Map<string, { flat: any, piece: any, answer?: any }>} */
  const origins = new Map();
  /** @type {Map<string, any>} */
  const owners = new Map();

  const spoken = messages.filter(({ role }) => role !== "tool");
  const history = spoken.map((message, position) => {
    const id = message.id && !owners.has(message.id) ? message.id : `msg_request${position}`;
    owners.set(id, message);
    const parts = /** @type {any[]} */ (message.content).map((piece, index) => {
      // Some providers use a call's id again in a later step.
      const at = piece.type === "tool-call" ? answers.findIndex((it) => it.id === piece.id) : -1;
      const [answer] = at < 0 ? [] : answers.splice(at, 1);
      const flat = { ...flatPiece(names, piece, answer), id: `${id}_${index}`, sessionID, messageID: id };
      origins.set(flat.id, { flat, piece, answer });
      return flat;
    });
    const made = message.role === "user" ? { model: flatModel(model) } : flatModel(model);
    return { info: { id, sessionID, role: message.role, agent, ...made, time: { created: position } }, parts };
  });

  const output = await plugins.pass("experimental.chat.messages.transform", {}, { messages: history });
  if (isSame(output.messages, history)) return;
  event.messages = /** @type {any[]} */ (output.messages).flatMap(({ info, parts }) => {
    const pieces = /** @type {any[]} */ (parts).map((part) => {
      const origin = origins.get(part.id);
      return origin && isSame(part, origin.flat) ? origin : editedPiece(names, part, origin);
    });
    const content = pieces.flatMap(({ piece }) => piece ?? []);
    const results = pieces.flatMap(({ answer }) => (answer ? [{ role: "tool", content: [answer] }] : []));
    return content.length > 0 ? [{ ...owners.get(info.id), role: info.role, content }, ...results] : [];
  });
}

/** @type {(names: import("./names.js").Names, piece: any, answer: any) => object} */
function flatPiece(names, piece, answer) {
  if (piece.type === "media") {
    const { mediaType: mime, source } = piece.media;
    const data = typeof source.data === "string" ? source.data : Buffer.from(source.data ?? []).toString("base64");
    return { type: "file", mime, filename: piece.filename, url: source.url ?? `data:${mime};base64,${data}` };
  }
  if (piece.type !== "tool-call") return { type: piece.type, text: piece.text };
  const { type, value } = answer?.result ?? {};
  const state =
    type === "error"
      ? { status: "error", error: value?.error ?? { message: String(value) } }
      : { status: answer ? "completed" : "running", [type === "content" ? "content" : "output"]: value };
  return flatToolPart(names, { ...piece, state: { ...state, input: piece.input } });
}

/** @type {(names: import("./names.js").Names, part: any, origin: any) => { piece?: any, answer?: any }} */
function editedPiece(names, part, origin) {
  const same = origin?.flat.type === part.type ? origin : undefined;
  if (part.ignored) return {};
  if (part.type === "text" || part.type === "reasoning") {
    return { piece: part.text ? { ...same?.piece, type: part.type, text: part.text } : undefined };
  }
  if (part.type === "file") {
    const [, data] = /^data:[^,]*;base64,(.*)$/s.exec(part.url) ?? [];
    const source = { ...(data ? { type: "base64", data } : { type: "url", url: part.url }), mediaType: part.mime };
    const Asset = same?.piece.media.constructor;
    return { piece: Asset && { ...same.piece, media: new Asset({ source }), filename: part.filename } };
  }
  if (part.type !== "tool") return { piece: same?.piece };
  const { input, error, status, attachments, output = "" } = part.state;
  const call = same?.piece ?? { type: "tool-call", id: part.callID, name: part.tool };
  const value = attachments?.length ? { type: "content", value: resultContent(part.state) } : { type: "text", value: output };
  const result = status === "error" ? { type: "error", value: error } : value;
  const answer = { type: "tool-result", id: call.id, name: call.name, ...same?.answer, result };
  return { piece: { ...call, input: names.args(call.name, input) }, answer: same && !same.answer ? undefined : answer };
}
