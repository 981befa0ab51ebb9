// Flat events as OpenCode 2 names and shapes them. Flat events repeat a thing's whole state, and
// those of OpenCode 2 each tell of one change, so a translator remembers what it has told.

import { actionName, toContent, toolInput, toolName } from "ext:hookhost/setup/names.js";
import { modelRef, Recent } from "ext:hookhost/setup/sessions.js";

/** @typedef {[type: string, data: object]} Event */

/** @returns {(type: string, properties: any) => Event[]} */
export function createTranslator() {
  /** @type {Recent<string>} */
  const states = new Recent();

  /**
   * Notes the state of a thing, and returns the one before.
   * @type {(key: string, state: string) => string | undefined}
   */
  const advance = (key, state) => {
    const before = states.get(key);
    states.set(key, state);
    return before;
  };

  /** @type {(key: string, event: Event) => Event[]} */
  const once = (key, event) => (advance(`${event[0]} ${key}`, "told") ? [] : [event]);

  /** @type {(sessionID: string, failure: any) => Event[]} */
  const failed = (sessionID, failure) => {
    advance(`run ${sessionID}`, "failed");
    if (failure?.name === "MessageAbortedError")
      return [["session.execution.interrupted", { sessionID, reason: "user" }]];
    const message = failure?.data?.message ?? failure?.message ?? String(failure?.name ?? failure ?? "");
    return [["session.execution.failed", { sessionID, error: { type: "unknown", message } }]];
  };

  /** @type {(part: any, ids: object) => Event[]} */
  const toolEvents = ({ tool, callID, messageID, state = {} }, ids) => {
    const [key, call] = [`${messageID} ${callID}`, { ...ids, id: callID }];
    const events = once(key, ["session.tool.input.started", { ...call, name: toolName(tool) }]);
    if (state.status === "pending") return events;
    const done = { ...call, executed: false };
    events.push(...once(key, ["session.tool.called", { ...done, input: toolInput(tool, state.input) }]));
    if (state.status === "completed") {
      events.push(
        ...once(key, ["session.tool.success", { ...done, content: toContent(state), metadata: state.metadata }]),
      );
    } else if (state.status === "error") {
      events.push(
        ...once(key, ["session.tool.failed", { ...done, error: { type: "tool.execution", message: state.error } }]),
      );
    }
    return events;
  };

  /** @type {Record<string, (properties: any) => Event[]>} */
  const rules = {
    "session.created"({ info = {}, sessionID = info.id }) {
      const { projectID, directory, parentID, slug, title, agent, version } = info;
      advance(`title ${sessionID}`, title);
      const model = modelRef(info.model);
      return [
        [
          "session.created",
          { sessionID, projectID, location: { directory }, parentID, slug, title, agent, model, version },
        ],
      ];
    },
    "session.updated": ({ info = {}, sessionID = info.id }) =>
      advance(`title ${sessionID}`, info.title) === info.title
        ? []
        : [["session.renamed", { sessionID, title: info.title }]],
    "session.deleted": ({ info = {}, sessionID = info.id }) => [["session.deleted", { sessionID }]],
    "session.status": ({ sessionID, status }) =>
      status?.type !== "busy" || advance(`run ${sessionID}`, "busy") === "busy"
        ? []
        : [["session.execution.started", { sessionID }]],
    "session.idle": ({ sessionID }) =>
      advance(`run ${sessionID}`, "idle") === "failed" ? [] : [["session.execution.succeeded", { sessionID }]],
    "session.error": ({ sessionID, error }) => failed(sessionID, error),
    "session.compacted": ({ sessionID }) => [["session.compaction.ended", { sessionID, reason: "auto", text: "" }]],

    "message.updated"({ info = {} }) {
      if (info.role !== "assistant") return [];
      const { id, sessionID, agent, time, finish, cost, tokens } = info;
      const ids = { sessionID, assistantMessageID: id };
      const started = once(id, [
        "session.step.started",
        { ...ids, agent, model: modelRef(info), started: time?.created },
      ]);
      return time?.completed
        ? [...started, ...once(id, ["session.step.ended", { ...ids, finish, cost, tokens }])]
        : started;
    },
    "message.part.updated"({ part = {} }) {
      const ids = { sessionID: part.sessionID, assistantMessageID: part.messageID };
      if (part.type === "tool") return toolEvents(part, ids);
      // A user's text has no times.
      if (!["text", "reasoning"].includes(part.type) || !part.time) return [];
      const started = advance(`part ${part.id}`, part.type)
        ? []
        : [[`session.${part.type}.started`, { ...ids, ordinal: 0 }]];
      const ended = part.time.end
        ? once(part.id, [`session.${part.type}.ended`, { ...ids, ordinal: 0, text: part.text }])
        : [];
      return /** @type {Event[]} */ ([...started, ...ended]);
    },
    "message.part.delta": ({ sessionID, messageID, partID, delta }) => [
      [
        `session.${states.get(`part ${partID}`) ?? "text"}.delta`,
        { sessionID, assistantMessageID: messageID, ordinal: 0, delta },
      ],
    ],

    "permission.asked"({ id, sessionID, permission, patterns, always, metadata, tool }) {
      const source = tool && { type: "tool", messageID: tool.messageID, id: tool.callID };
      return [
        [
          "permission.asked",
          { id, sessionID, action: actionName(permission), resources: patterns, save: always, metadata, source },
        ],
      ];
    },
    "file.watcher.updated": (properties) => [["filesystem.changed", properties]],
  };

  return (type, properties) => (Object.hasOwn(rules, type) ? rules[type](properties) : [[type, properties]]);
}
