// The calls that need an agent. They go to the embedder's client: as the OpenCode 1 call that does
// the same where there is one, so that one client serves every dialect, and else as `v2.<name>`.

import { ops } from "ext:hookhost/ops.js";
import { OPERATIONS } from "ext:hookhost/context/operations.js";
import { filePart } from "ext:hookhost/setup/messages.js";
import { modelRef } from "ext:hookhost/setup/sessions.js";

/** @typedef {(operation: string, input?: Record<string, any>) => Promise<any>} Send */

/** OpenCode 2's own route for each call that OpenCode 1 lacks. */
const ROUTES = {
  "credential.activate": "POST /api/credential/{credentialID}/activate",
  "experimental.generate.decisions": "POST /api/experimental/generate/decisions",
  "experimental.generate.image": "POST /api/experimental/generate/image",
  "experimental.generate.text": "POST /api/experimental/generate/text",
  "experimental.terminal.read": "GET /api/experimental/session/{sessionID}/terminal/read",
  "generate.text": "POST /api/experimental/generate/text",
  "integration.command.cancel": "DELETE /api/integration/{integrationID}/connect/command/{attemptID}",
  "integration.command.connect": "POST /api/integration/{integrationID}/connect/command",
  "integration.command.status": "GET /api/integration/{integrationID}/connect/command/{attemptID}",
  "integration.connect.external": "POST /api/integration/{integrationID}/connect/external",
  "integration.connect.key": "POST /api/integration/{integrationID}/connect/key",
  "integration.get": "GET /api/integration/{integrationID}",
  "integration.list": "GET /api/integration",
  "integration.oauth.cancel": "DELETE /api/integration/{integrationID}/connect/oauth/{attemptID}",
  "integration.oauth.complete": "POST /api/integration/{integrationID}/connect/oauth/{attemptID}/complete",
  "integration.oauth.connect": "POST /api/integration/{integrationID}/connect/oauth",
  "integration.oauth.status": "GET /api/integration/{integrationID}/connect/oauth/{attemptID}",
  "model.default": "GET /api/model/default",
  "model.list": "GET /api/model",
  "permission.get": "GET /api/session/{sessionID}/permission/{requestID}",
  "permission.list": "GET /api/session/{sessionID}/permission",
  "plugin.list": "GET /api/plugin",
  "provider.get": "GET /api/provider/{providerID}",
  "provider.list": "GET /api/provider",
  "reference.list": "GET /api/reference",
  "session.compact": "POST /api/session/{sessionID}/compact",
  "session.context": "GET /api/session/{sessionID}/context",
  "session.generate": "POST /api/session/{sessionID}/generate",
  "session.instructions.entry.list": "GET /api/experimental/session/{sessionID}/instructions/entries",
  "session.instructions.entry.put": "PUT /api/experimental/session/{sessionID}/instructions/entries/{key}",
  "session.instructions.entry.remove": "DELETE /api/experimental/session/{sessionID}/instructions/entries/{key}",
  "session.move": "POST /api/session/{sessionID}/move",
  "session.switchAgent": "POST /api/session/{sessionID}/agent",
  "session.switchModel": "POST /api/session/{sessionID}/model",
  "session.wait": "POST /api/experimental/session/{sessionID}/wait",
  "skill.list": "GET /api/skill",
  "vcs.base": "GET /api/vcs/base",
  "vcs.branch.list": "GET /api/vcs/branch",
  "vcs.diff": "GET /api/vcs/diff",
  "vcs.get": "GET /api/vcs",
  "vcs.status": "GET /api/vcs/status",
  "websearch.providers": "GET /api/websearch/provider",
  "websearch.query": "POST /api/websearch",
  "worktree.create": "POST /api/worktree",
  "worktree.list": "GET /api/worktree",
  "worktree.refresh": "POST /api/worktree/refresh",
  "worktree.remove": "DELETE /api/worktree",
};

/** Plugins read these while they start. Where the client has no such catalogue, it is empty. */
const CATALOGUES =
  /^(agent|command|integration|mcp|model|plugin|provider|reference|skill)\.list$|^websearch\.providers$/;

/** @param {any} flat */
function sessionInfo({ directory, model, ...info }) {
  return { ...info, model: modelRef(model), location: { directory } };
}

/** @param {any} flat */
const agentInfo = (flat) => ({ id: flat.name, ...flat, model: modelRef(flat.model) });

/**
 * Queues a message without waiting for the reply, as OpenCode 2 does.
 *
 * @param {Send} send
 * @param {any} input
 * @param {"user" | "synthetic"} type
 */
async function enqueue(send, { sessionID, id, text, files = [], agents = [], delivery = "steer", resume }, type) {
  const parts = [
    { type: "text", text, ...(type === "synthetic" && { synthetic: true }) },
    ...files.map(filePart),
    ...agents.map((/** @type {any} */ { name }) => ({ type: "agent", name })),
  ];
  await send("session.promptAsync", {
    id: sessionID,
    messageID: id,
    parts,
    ...(resume === false && { noReply: true }),
  });
  return { id: id ?? "", sessionID, type, payload: { text, files }, delivery };
}

/**
 * @param {Send} send
 * @param {(data: unknown) => unknown} located
 * @returns {Record<string, (input: any) => Promise<unknown>>}
 */
const translatedCalls = (send, located) => ({
  "agent.list": async () => located((await send("app.agents")).map(agentInfo)),
  async "agent.get"({ agentID }) {
    const found = (await send("app.agents")).find((/** @type {any} */ agent) => agent.name === agentID);
    if (!found) throw new Error(`there is no agent \`${agentID}\``);
    return located(agentInfo(found));
  },
  "command.list": async () => located(await send("command.list")),
  "mcp.list": async () => located(Object.entries(await send("mcp.status")).map(([name, status]) => ({ name, status }))),
  "permission.reply": async ({ sessionID, requestID, decision }) =>
    void (await send("postSessionIdPermissionsPermissionId", {
      id: sessionID,
      permissionID: requestID,
      response: decision,
    })),
  async "session.list"({ parentID, limit }) {
    /** @type {any[]} */
    const sessions = await send("session.list");
    const wanted = sessions.filter((session) => parentID === undefined || (session.parentID ?? null) === parentID);
    return { data: wanted.slice(0, limit).map(sessionInfo), cursor: {} };
  },
  "session.create": async ({ parentID, title, agent }) =>
    sessionInfo(await send("session.create", { parentID, title, agent })),
  "session.get": async ({ sessionID }) => sessionInfo(await send("session.get", { id: sessionID })),
  "session.update": async ({ sessionID, title }) => void (await send("session.update", { id: sessionID, title })),
  "session.remove": async ({ sessionID }) => void (await send("session.delete", { id: sessionID })),
  "session.interrupt": async ({ sessionID }) => ({
    interrupted: Boolean(await send("session.abort", { id: sessionID })),
  }),
  "session.command": async ({ sessionID, name, text = "" }) =>
    void (await send("session.command", { id: sessionID, command: name, arguments: text })),
  "session.prompt": (input) => enqueue(send, input, "user"),
  "session.synthetic": (input) => enqueue(send, input, "synthetic"),
});

/**
 * @param {Record<string, any>} context
 * @param {import("ext:hookhost/setup/index.js").Runtime} runtime
 */
export function addAgentCalls(context, { plugin, directory }) {
  /** @param {unknown} data */
  const located = (data) => ({ location: { directory }, data });
  const calls = translatedCalls(
    (operation, input) => request(plugin.id, operation, OPERATIONS[operation], input),
    located,
  );
  for (const [name, route] of Object.entries(ROUTES)) {
    calls[name] = async (input) => {
      const body = await request(plugin.id, `v2.${name}`, route, input);
      return Object.keys(body ?? {}).join() === "data" ? body.data : body;
    };
  }

  for (const [name, call] of Object.entries(calls)) {
    const groups = name.split(".");
    const method = /** @type {string} */ (groups.pop());
    groups.reduce((parent, key) => (parent[key] ??= {}), context)[method] = async (input = {}) => {
      try {
        return await call(input);
      } catch (/** @type {any} */ error) {
        if (CATALOGUES.test(name) && [404, 501].includes(error.status)) return located([]);
        throw error;
      }
    };
  }
  // Credentials stay with the agent, and no route gives them out.
  context.integration.connection = { active: async () => {}, resolve: async () => {}, status: async () => {} };
}

/**
 * The fields that the route names go in its path, and the rest in the query or the body.
 *
 * @param {string} plugin
 * @param {string} operation
 * @param {string} route
 * @param {Record<string, any>} [input]
 */
async function request(plugin, operation, route, input) {
  const fields = { ...input };
  const [method, template] = route.split(" ");
  const path = template.replace(/\{(\w+)\}/g, (_, name) => {
    const value = fields[name];
    // A URL would read dots as a step to another route.
    if (typeof value !== "string" || /^\.{0,2}$/.test(value))
      throw new TypeError(`${operation} needs a valid \`${name}\``);
    delete fields[name];
    return encodeURIComponent(value);
  });
  const query = method === "GET" ? Object.entries(fields).flatMap(([name, value]) => queryPairs(name, value)) : [];
  const body = method === "GET" ? undefined : JSON.stringify(fields);
  const reply = await ops.op_client_send({ plugin, operation, method, path, query, body });
  const answer = reply.status === 204 || reply.body === null ? undefined : JSON.parse(reply.body);
  if (reply.status >= 200 && reply.status < 300) return answer;
  const message = answer?.data?.message ?? answer?.message ?? `${operation} failed with status ${reply.status}`;
  throw Object.assign(new Error(message, { cause: answer }), { status: reply.status });
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {[string, string][]}
 */
function queryPairs(name, value) {
  if (value === undefined) return [];
  if (Array.isArray(value)) return value.flatMap((item) => queryPairs(name, item));
  if (typeof value !== "object" || value === null) return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, item]) => queryPairs(`${name}[${key}]`, item));
}
