// A prompt, as `chat.message`.

import { flatFile, flatModel, isSame } from "./names.js";
import { PLACEHOLDER } from "./notices.js";
import { announce } from "./sessions.js";

/** @type {(link: import("./setup.js").Link, event: any) => Promise<void>} */
export async function onPrompt(link, event) {
  const { ctx, plugins, sessions, notices } = link;
  const { sessionID, messageID, prompt } = event;
  const session = await sessions.find(sessionID);
  if (session) {
    sessions.latest = session.root;
    // A session with a history was created before we were started.
    if (!session.announced && (await ctx.session.context({ sessionID })).length > 0) session.announced = Promise.resolve();
    await announce(link, session);
  }
  await link.sync(sessionID);

  const info = await ctx.session.get({ sessionID });
  const [agent, model] = [info.agent ?? "build", flatModel(info.model ?? (await defaultModel(ctx)))];
  const message = { id: messageID, sessionID, role: "user", time: { created: Date.now() }, agent, model };
  const parts = [
    { type: "text", text: prompt.text },
    ...(prompt.files ?? []).map(flatFile),
    ...(prompt.agents ?? []).map((/** @type {any} */ { name }) => ({ type: "agent", name })),
  ].map((part, index) => ({ id: `${messageID}_${index}`, sessionID, messageID, ...part }));
  try {
    const output = await plugins.pass("chat.message", { sessionID, messageID, agent, model }, { message, parts });
    if (!isSame(output.parts, parts)) Object.assign(prompt, promptOf(output.parts, prompt));
    if (!isSame(output.message, message)) link.limitation("A plugin changes a prompt's settings, which OpenCode 2 cannot take");
  } catch (/** @type {any} */ error) {
    if (session?.isBusy !== false) {
      plugins.tell(`Your message was not sent: ${error.message}`, sessionID);
      throw error;
    }
    // OpenCode shows a throw here as a bare status 500, and one in the model's request with its reason.
    Object.assign(prompt, { text: PLACEHOLDER, files: [], agents: [], skills: [] });
    link.refusals.set(messageID, error);
  } finally {
    if (!session?.isBusy) await notices.flush(sessionID);
  }
}

/** @param {any} ctx */
const defaultModel = (ctx) =>
  ctx.model.default().then(
    (/** @type {any} */ { data }) => data,
    () => undefined,
  );

/**
 * The prompt for these flat parts. An attachment that the `earlier` one has keeps its details.
 * @type {(parts: any[], earlier?: { files?: any[], agents?: any[] }) => { text: string, files: any[], agents: any[] }}
 */
export function promptOf(parts, { files = [], agents = [] } = {}) {
  const ofType = (/** @type {string} */ type) => parts.filter((part) => part.type === type && !part.ignored);
  const file = (/** @type {any} */ { url, filename }) =>
    files.find(({ uri }) => uri === url) ?? { uri: url, ...(filename && { name: filename }) };
  return {
    text: ofType("text")
      .map(({ text }) => text)
      .join("\n\n"),
    files: ofType("file").map(file),
    agents: ofType("agent").map(({ name }) => agents.find((agent) => agent.name === name) ?? { name }),
  };
}
