// The plugins' `client` calls, which are OpenCode 1's, on what OpenCode 2 offers a plugin.

import { METHOD_NOT_FOUND } from "../connection.js";
import { flatMessage } from "./history.js";
import { flatModel } from "./names.js";
import { PLACEHOLDER } from "./notices.js";
import { promptOf } from "./prompts.js";
import { flatSession } from "./sessions.js";

/** @typedef {{ sessionID: string, itemID: string, query: any, body: any }} ClientCall */

/** @type {(link: import("./setup.js").Link, call: any) => Promise<object>} */
export async function answerClient(link, { plugin, operation, path, query, body }) {
  const calls = clientCalls(link);
  if (Object.hasOwn(calls, operation)) {
    const [, , sessionID, , itemID] = path.split("/").map(decodeURIComponent);
    return { result: (await calls[operation]({ sessionID, itemID, query: query ?? {}, body: body ?? {} })) ?? null };
  }
  if (!/^(project|path|config|provider)\./.test(operation)) {
    link.limitation(`${plugin} calls client.${operation || path}, which OpenCode 2 does not offer to plugins`);
  }
  return { error: { code: METHOD_NOT_FOUND, message: "left to hookhost" } };
}

/**
 * @param {import("./setup.js").Link} link
 * @returns {Record<string, (call: ClientCall) => Promise<unknown>>}
 */
function clientCalls({ ctx, names, sessions, notices }) {
  /** @param {string} sessionID */
  const get = async (sessionID) => flatSession(await ctx.session.get({ sessionID }));

  /** @param {string} sessionID */
  async function messages(sessionID) {
    const [session, stored] = await Promise.all([ctx.session.get({ sessionID }), ctx.session.context({ sessionID })]);
    return /** @type {any[]} */ (stored)
      .filter((message) => message.text !== PLACEHOLDER)
      .flatMap((message) => flatMessage(names, session, message) ?? []);
  }

  /** @param {ClientCall} call */
  async function send({ sessionID, body: { parts = [], noReply, agent, model } }) {
    const prompt = promptOf(parts);
    // An ignored part is for the user alone.
    const conversation = (await sessions.find(sessionID))?.root ?? sessionID;
    for (const { ignored, text } of parts) if (ignored && text) notices.add(conversation, text, true);
    if (!prompt.text && prompt.files.length === 0) return { type: "synthetic", payload: { text: "" } };
    if (noReply) return await ctx.session.synthetic({ sessionID, text: prompt.text, resume: false });
    if (agent) await ctx.session.switchAgent({ sessionID, agent });
    if (model) await ctx.session.switchModel({ sessionID, model: { providerID: model.providerID, id: model.modelID } });
    return await ctx.session.prompt({ sessionID, ...prompt });
  }

  /** @param {string} sessionID */
  async function reply(sessionID) {
    await ctx.session.wait({ sessionID });
    return (await messages(sessionID)).findLast(({ info }) => info.role === "assistant");
  }

  /** @param {Promise<unknown>} work */
  const done = (work) => work.then(() => true);

  return {
    async "tui.showToast"({ body: { title, message } }) {
      notices.add(sessions.latest, [title, message].filter(Boolean).join(": "), true);
      return true;
    },
    "session.get": ({ sessionID }) => get(sessionID),
    "session.list": async () => (await ctx.session.list({ directory: ctx.location.directory })).data.map(flatSession),
    "session.children": async ({ sessionID }) => (await ctx.session.list({ parentID: sessionID })).data.map(flatSession),
    "session.create": async ({ body: { parentID, title } }) => flatSession(await ctx.session.create({ parentID, title })),
    "session.update": ({ sessionID, body: { title } }) => ctx.session.update({ sessionID, title }).then(() => get(sessionID)),
    "session.delete": ({ sessionID }) => done(ctx.session.remove({ sessionID })),
    "session.abort": ({ sessionID }) => done(ctx.session.interrupt({ sessionID })),
    "session.summarize": ({ sessionID }) => done(ctx.session.compact({ sessionID })),
    async "session.status"() {
      const busy = [...sessions.known].filter(([, { isBusy }]) => isBusy);
      return Object.fromEntries(busy.map(([id]) => [id, { type: "busy" }]));
    },
    "session.messages": async ({ sessionID, query }) => (await messages(sessionID)).slice(-Number(query.limit ?? 0)),
    "session.message": async ({ sessionID, itemID }) => (await messages(sessionID)).find(({ info }) => info.id === itemID),
    "session.promptAsync": async (call) => void (await send(call)),
    async "session.prompt"(call) {
      const { id, type, time, payload } = await send(call);
      if (!call.body.noReply) return await reply(call.sessionID);
      return flatMessage(names, { id: call.sessionID }, { id, type, time, ...payload });
    },
    async "session.command"({ sessionID, body }) {
      await ctx.session.command({ sessionID, name: body.command, text: body.arguments ?? "" });
      return await reply(sessionID);
    },
    postSessionIdPermissionsPermissionId: ({ sessionID, itemID, body }) =>
      done(ctx.permission.reply({ sessionID, requestID: itemID, decision: body.response })),
    async "app.agents"() {
      const { data } = await ctx.agent.list();
      return data.map((/** @type {any} */ agent) => ({ ...agent, name: agent.id, model: flatModel(agent.model) }));
    },
    "command.list": async () => (await ctx.command.list()).data,
    async "mcp.status"() {
      const { data } = await ctx.mcp.list();
      return Object.fromEntries(data.map((/** @type {any} */ { name, status }) => [name, status]));
    },
    "tool.ids": async () => (await ctx.tool.list()).map((/** @type {any} */ { id }) => names.tool(id)),
  };
}
