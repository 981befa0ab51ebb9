// OpenCode 2's events as flat ones. Each of the former tells of one change, and the latter repeat a
// thing's whole state.

import { flatError, flatMessage, flatToolPart } from "./history.js";
import { flatPermission } from "./calls.js";
import { announce, flatSession } from "./sessions.js";

/** @typedef {[type: string, properties: object]} FlatEvent */

/**
 * Passes on the events of our folder until the subscription ends.
 * @type {(link: import("./setup.js").Link, signal: AbortSignal) => Promise<void>}
 */
export async function forwardEvents(link, signal) {
  const { ctx, plugins, sessions, notices } = link;
  const rules = eventRules(link);
  for await (const { type, data, location, created } of ctx.event.subscribe({ signal })) {
    try {
      if (type === "session.moved") sessions.forget(data.sessionID);
      if (location && location.directory !== ctx.location.directory) continue;
      const session = data.sessionID && (await sessions.find(data.sessionID));
      if (data.sessionID && session?.info.location.directory !== ctx.location.directory) continue;

      if (type === "session.created") void announce(link, session);
      if (type === "session.deleted") sessions.forget(data.sessionID);
      if (type === "permission.asked") link.questions.get(data.metadata?.hookhost)?.shown.resolve(true);
      if (type.startsWith("session.execution.")) session.isBusy = type.endsWith(".started");
      if (session?.isBusy === false) void notices.flush(data.sessionID);

      const unchanged = type.startsWith("session.") ? [] : [[type, data]];
      const events = Object.hasOwn(rules, type) ? rules[type](data, session?.info, created) : unchanged;
      if (plugins.hear("event")) for (const [type, properties] of events) void plugins.emit({ type, properties });
      if (type === "session.text.ended") void completeText(link, data);
    } catch (error) {
      console.error(`hookhost: the event ${type} was not passed on:`, error);
    }
  }
}

/** @type {(link: import("./setup.js").Link, data: any) => Promise<void>} */
async function completeText({ plugins }, { sessionID, assistantMessageID: messageID, ordinal, text }) {
  const hook = "experimental.text.complete";
  if (!plugins.hear(hook)) return;
  const { output } = await plugins.dispatch(hook, { sessionID, messageID, partID: `${messageID}_text${ordinal}` }, { text });
  if (output.text !== text.toWellFormed()) plugins.tell("A plugin changed this reply, which OpenCode 2 cannot take", sessionID);
}

/**
 * @param {import("./setup.js").Link} link
 * @returns {Record<string, (data: any, session: any, now: number) => FlatEvent[]>}
 */
function eventRules({ names }) {
  /**
   * The replies and tool calls that are under way.
   * @type {Map<string, any>}
   */
  const running = new Map();

  /** @type {(key: string, change: any, now: number, isOver?: boolean) => any} */
  const advance = (key, change, now, isOver) => {
    const before = running.get(key) ?? { time: { created: now } };
    const state = { ...before, ...change, time: { ...before.time, ...(isOver && { completed: now }) } };
    if (isOver) running.delete(key);
    else running.set(key, state);
    return state;
  };

  /** @type {(data: any, part: object) => FlatEvent} */
  const partUpdated = ({ sessionID, assistantMessageID: messageID }, part) => [
    "message.part.updated",
    { sessionID, part: { sessionID, messageID, ...part } },
  ];

  /** @type {(isOver: boolean) => (data: any, session: any, now: number) => FlatEvent[]} */
  const step = (isOver) => (data, session, now) => {
    const reply = advance(data.assistantMessageID, { ...data, id: data.assistantMessageID, type: "assistant" }, now, isOver);
    return [["message.updated", { sessionID: data.sessionID, info: flatMessage(names, session, reply)?.info }]];
  };

  /** @type {(status: string) => (data: any, session: any, now: number) => FlatEvent[]} */
  const tool = (status) => (data, _, now) => {
    const call = advance(`${data.assistantMessageID} ${data.id}`, data, now, ["completed", "error"].includes(status));
    return [partUpdated(data, flatToolPart(names, { ...call, state: { ...call, status } }))];
  };

  /** @type {(type: string) => Record<string, (data: any, session: any, now: number) => FlatEvent[]>} */
  const written = (type) => {
    const idOf = (/** @type {any} */ data) => `${data.assistantMessageID}_${type}${data.ordinal}`;
    /** @type {(isOver: boolean) => (data: any, session: any, now: number) => FlatEvent[]} */
    const updated = (isOver) => (data, _, now) => {
      const { created: start, completed: end } = advance(idOf(data), {}, now, isOver).time;
      return [partUpdated(data, { id: idOf(data), type, text: data.text ?? "", time: { start, end } })];
    };
    return {
      [`session.${type}.started`]: updated(false),
      [`session.${type}.ended`]: updated(true),
      [`session.${type}.delta`](data) {
        const { sessionID, assistantMessageID: messageID, delta } = data;
        return [["message.part.delta", { sessionID, messageID, partID: idOf(data), field: "text", delta }]];
      },
    };
  };

  /** @type {(sessionID: string, error?: object) => FlatEvent[]} */
  const idle = (sessionID, error) => [
    .../** @type {FlatEvent[]} */ (error ? [["session.error", { sessionID, error }]] : []),
    ["session.status", { sessionID, status: { type: "idle" } }],
    ["session.idle", { sessionID }],
  ];

  return {
    "session.renamed"({ sessionID, title }, session) {
      session.title = title;
      return [["session.updated", { sessionID, info: flatSession(session) }]];
    },
    "session.deleted": ({ sessionID }, session) => [["session.deleted", { sessionID, info: flatSession(session) }]],
    "session.execution.started": ({ sessionID }) => [["session.status", { sessionID, status: { type: "busy" } }]],
    "session.execution.succeeded": ({ sessionID }) => idle(sessionID),
    "session.execution.failed": ({ sessionID, error }) => idle(sessionID, flatError(error)),
    "session.execution.interrupted": ({ sessionID, reason }) =>
      idle(sessionID, { name: "MessageAbortedError", data: { message: reason } }),
    "session.compaction.ended": ({ sessionID }) => [["session.compacted", { sessionID }]],
    "session.inbox.enqueued"({ sessionID, inboxID: id, item }, session, created) {
      const message = item.type === "user" && flatMessage(names, session, { ...item.payload, id, type: "user", time: { created } });
      if (!message) return [];
      const parts = message.parts.map((part) => partUpdated({ sessionID }, part));
      return [["message.updated", { sessionID, info: message.info }], ...parts];
    },
    "session.step.started": step(false),
    "session.step.ended": step(true),
    "session.step.failed": step(true),
    ...written("text"),
    ...written("reasoning"),
    "session.tool.input.started": tool("streaming"),
    "session.tool.called": tool("running"),
    "session.tool.success": tool("completed"),
    "session.tool.failed": tool("error"),
    "permission.asked": (data) => [["permission.asked", flatPermission(names, data)]],
    "filesystem.changed": (data) => [["file.watcher.updated", data]],
  };
}
