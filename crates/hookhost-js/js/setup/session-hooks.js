// The hooks of `session.hook` that have a flat counterpart.

import { applyMessages, filePart, newId, toMessages } from "ext:hookhost/setup/messages.js";
import { Recent } from "ext:hookhost/setup/sessions.js";
import { describeTools } from "ext:hookhost/setup/toolbox.js";

/** @typedef {import("ext:hookhost/setup/index.js").Runtime} Runtime */
/** @typedef {(input: any, output: any) => Promise<void>} Handler */

/** The agents whose requests are not part of the conversation. Each is also a request's `kind`. */
const SIDE_TASKS = ["title", "compaction"];

/** The flat name of each generation setting. Any other option is the provider's. */
const SETTINGS = new Map([
  ["temperature", "temperature"],
  ["topP", "topP"],
  ["topK", "topK"],
  ["maxTokens", "maxOutputTokens"],
]);

/** @param {string} text */
const textPart = (text) => ({ type: "text", text });

/** @param {any} part */
const textOf = (part) => (typeof part === "string" ? part : part.text);

/** @param {any} part */
const isWritten = (part) => part.type === "text" && !part.synthetic && !part.ignored;

/**
 * Runs a callback on a request of which only `parts` are known.
 *
 * @param {import("ext:hookhost/setup/context.js").Callback} callback
 * @param {Runtime} runtime
 * @param {string} hook
 * @param {any} input
 * @param {object} parts
 * @returns {Promise<any>}
 */
async function runRequest(callback, { sessions, registrations }, hook, input, parts) {
  const { agent, model } = sessions.turn(input);
  const tools = describeTools();
  const offered = Object.keys(tools).join();
  const event = {
    sessionID: input.sessionID ?? "",
    model,
    system: [],
    messages: [],
    options: {},
    agent,
    tools,
    ...parts,
  };
  await callback(event);
  if (Object.keys(event.tools).join() !== offered) registrations.noteUnserved(`session.${hook}: changing \`tools\``);
  return event;
}

/** @type {import("ext:hookhost/setup/context.js").Hooks} */
export const sessionHooks = {
  prompt(callback) {
    /** @type {Handler} */
    const onMessage = async (input, output) => {
      /** @type {any[]} */
      const parts = output.parts ?? [];
      const owner = { sessionID: input.sessionID ?? "", messageID: input.messageID ?? output.message?.id ?? "" };
      const text = parts.filter(isWritten).map(textOf).join("\n");
      const files = parts.filter((part) => part.type === "file");
      const agents = parts.filter((part) => part.type === "agent");
      const prompt = {
        text,
        files: files.map(({ url, filename }) => ({ uri: url, name: filename })),
        ...(agents.length > 0 && { agents: agents.map(({ name }) => ({ name })) }),
      };
      const event = { ...owner, prompt, delivery: "steer" };
      await callback(event);

      /** @param {object} fields */
      const newPart = (fields) => ({ id: newId("prt"), ...owner, ...fields });
      const attached = [
        ...(event.prompt.files ?? []).map(
          (file) => files.find((part) => part.url === file.uri) ?? newPart(filePart(file)),
        ),
        ...(event.prompt.agents ?? []).map(
          ({ name }) => agents.find((part) => part.name === name) ?? newPart({ type: "agent", name }),
        ),
      ];
      let kept = parts.filter((part) => attached.includes(part) || !["file", "agent"].includes(part.type));
      if (event.prompt.text !== text) {
        const first = parts.find(isWritten) ?? newPart({ type: "text" });
        first.text = event.prompt.text;
        kept = [...kept.filter((part) => part === first || !isWritten(part)), first];
      }
      output.parts = [...new Set([...kept, ...attached])];
    };
    return [["chat.message", onMessage]];
  },

  // One request is three flat hooks: messages, then system, then parameters. The callback runs at
  // the first, and what it adds to the later two waits here. Only a callback that looks at the
  // system text, which is not known by then, has to run again.
  context(callback, runtime) {
    /** @type {Recent<{ before: string[], after: string[] }>} */
    const additions = new Recent();
    /** @type {Recent<any[]>} */
    const histories = new Recent();
    /** @type {Recent<Record<string, unknown>>} */
    const overrides = new Recent();

    /** @type {(input: any, parts: object) => Promise<any>} */
    const run = (input, parts) => runRequest(callback, runtime, "context", input, parts);

    /** @type {Handler} */
    const onMessages = async (input, output) => {
      /** @type {any[]} */
      const history = output.messages ?? [];
      const {
        sessionID = input.sessionID,
        agent,
        model,
      } = history.findLast((it) => it.info?.role === "user")?.info ?? {};
      let inspected = false;
      const standIn = Object.defineProperty({ type: "text" }, "text", {
        get: () => ((inspected = true), ""),
        set() {
          inspected = true;
        },
        enumerable: true,
      });
      const messages = toMessages(history);
      const shown = JSON.stringify(messages);
      const event = await run({ sessionID, agent, model }, { messages, system: [standIn] });
      if (JSON.stringify(event.messages) !== shown) output.messages = applyMessages(event.messages, history);

      overrides.set(sessionID, event.options);
      histories.clear();
      additions.delete(sessionID);
      const at = event.system.indexOf(standIn);
      if (inspected || at < 0) return void histories.set(sessionID, toMessages(JSON.parse(JSON.stringify(history))));
      additions.set(sessionID, {
        before: event.system.slice(0, at).map(textOf),
        after: event.system.slice(at + 1).map(textOf),
      });
    };

    /** @type {Handler} */
    const onSystem = async (input, output) => {
      const system = output.system ?? [];
      const added = additions.take(input.sessionID);
      if (added) return void (output.system = [...added.before, ...system, ...added.after]);
      const event = await run(input, { system: system.map(textPart), messages: histories.take(input.sessionID) ?? [] });
      output.system = event.system.map(textOf);
      overrides.set(input.sessionID, event.options);
    };

    /** @type {Handler} */
    const onParameters = async (input, output) => {
      if (SIDE_TASKS.includes(input.agent)) return;
      const options = overrides.take(input.sessionID) ?? (await run(input, { system: [textPart("")] })).options;
      for (const [name, value] of Object.entries(options)) {
        const setting = SETTINGS.get(name);
        if (setting) output[setting] = value;
        else output.options = { ...output.options, [name]: value };
      }
    };

    return [
      ...runtime.sessions.listeners,
      ["experimental.chat.messages.transform", onMessages],
      ["experimental.chat.system.transform", onSystem],
      ["chat.params", onParameters],
    ];
  },

  compaction(callback, runtime) {
    /** @type {Handler} */
    const onCompacting = async (input, output) => {
      const event = await runRequest(callback, runtime, "compaction", input, {
        system: (output.context ?? []).map(textPart),
      });
      if (event.result) runtime.registrations.noteUnserved("session.compaction: setting `result`");
      const appended = event.messages.flatMap((/** @type {any} */ message) => message.content).map(textOf);
      output.context = [...event.system.map(textOf), ...appended.filter(Boolean)];
    };
    return [...runtime.sessions.listeners, ["experimental.session.compacting", onCompacting]];
  },

  "model.request"(callback, { sessions, registrations }) {
    /** @type {Handler} */
    const onHeaders = async (input, output) => {
      const { agent, model } = sessions.turn(input);
      const kind = SIDE_TASKS.includes(agent) ? agent : "primary";
      const baseURL = input.provider?.options?.baseURL;
      const event = { sessionID: input.sessionID ?? "", agent, model, kind, baseURL, headers: output.headers ?? {} };
      await callback(event);
      if (event.baseURL !== baseURL) registrations.noteUnserved("session.model.request: changing `baseURL`");
      output.headers = event.headers;
    };
    return [["chat.headers", onHeaders]];
  },
};
