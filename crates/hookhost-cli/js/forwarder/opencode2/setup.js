// OpenCode 2 refuses flat and nested plugins, so hookhost runs them whole.

import { Plugins } from "../plugins.js";
import { SETTINGS } from "../settings.js";
import { Calls } from "./calls.js";
import { answerClient } from "./client.js";
import { Additions } from "./config.js";
import { forwardEvents } from "./events.js";
import { Names } from "./names.js";
import { isMoot, limitationsOf } from "./native.js";
import { Notices } from "./notices.js";
import { onPrompt } from "./prompts.js";
import { onCompaction, onHeaders, onRequest } from "./requests.js";
import { Sessions } from "./sessions.js";
import { Tools } from "./tools.js";

/** How long OpenCode's start waits for the plugins' commands and agents. A plugin may be waiting for that start. */
const START_PATIENCE = 3000;

/** The locations that have a forwarder. All plugins of one get the same object. */
const claimed = (/** @type {any} */ (globalThis)[Symbol.for("hookhost.claimed")] ??= new WeakSet());

/** What the parts of one location's forwarder share. */
export class Link {
  names = new Names();
  /** @type {Map<string, import("./calls.js").Question>} */
  questions = new Map();
  /** @type {Map<string, Error>} The objection to each denied prompt, by its id. */
  refusals = new Map();
  tools = new Tools(this);
  additions = new Additions(this);
  /** @type {Map<string, boolean>} Whether each limitation has been told. */
  #limitations = new Map();
  #roster = "";
  #syncing = Promise.resolve();

  /** @param {any} ctx */
  constructor(ctx) {
    this.ctx = ctx;
    this.sessions = new Sessions(ctx);
    this.notices = new Notices(ctx, this.sessions);
    const command = [...SETTINGS.command.filter((word) => word !== "--nested-only"), "--skip-setup"];
    this.plugins = new Plugins(command, ctx.location.directory, {
      log: (level, message) => console.error(`hookhost ${level}: ${message}`),
      client: (call) => answerClient(this, call),
      conversation: (sessionID = "") => this.sessions.known.get(sessionID)?.root ?? this.sessions.latest,
      isMoot: (notice) => isMoot(this, notice),
      tell: (conversation, message) => {
        console.error(`hookhost: ${message}`);
        this.notices.add(conversation, message);
      },
    });
  }

  /**
   * Tells the user, once, of something that a plugin cannot do in OpenCode 2.
   * @param {string} [message]
   */
  limitation = (message) => {
    if (message && !this.#limitations.has(message)) this.#limitations.set(message, false);
    for (const [text, isTold] of this.#limitations) {
      if (isTold || !this.sessions.latest) continue;
      this.#limitations.set(text, true);
      this.plugins.tell(text);
    }
  };

  /**
   * Brings the tools, commands and agents in step with the plugins.
   * @param {string} [sessionID] The session that is being prompted.
   */
  sync(sessionID) {
    const work = async () => {
      await this.plugins.look(sessionID);
      await this.tools.sync();
      /** @type {{ plugins: any[] }} */
      const { plugins } = await this.plugins.request("plugins");
      const roster = JSON.stringify([this.plugins.restarts, plugins.map(({ id, version, hooks }) => [id, version, hooks])]);
      if (roster !== this.#roster) await this.additions.sync();
      this.#roster = roster;
      if (!sessionID) return;
      for (const message of await limitationsOf(this.ctx, plugins)) this.limitation(message);
      this.limitation();
    };
    // Whatever stops this stops the prompt's own hook too, which says why.
    return (this.#syncing = this.#syncing.then(work).catch((error) => console.error(`hookhost: ${error.message}`)));
  }
}

/**
 * Keeps a hook behind those of other plugins, so that guards judge what they have rewritten.
 * @type {(domain: any, name: string, handler: (event: any) => Promise<void>) => () => Promise<void>}
 */
function lastHook(domain, name, handler) {
  const handled = new WeakSet();
  /** @type {any} */
  let registration;
  return async () => {
    // For a moment both registrations stand.
    const next = await domain.hook(name, (/** @type {object} */ event) => {
      if (handled.has(event)) return undefined;
      handled.add(event);
      return handler(event);
    });
    const earlier = registration;
    registration = next;
    await earlier?.dispose();
  };
}

/** @param {any} ctx */
export async function setup(ctx) {
  // OpenCode 1 calls this too, with no tool hooks.
  if (!ctx.tool?.hook || claimed.has(ctx.location)) return undefined;
  const link = new Link(ctx);
  const calls = new Calls(link);

  const judges = [
    lastHook(ctx.tool, "execute.before", (event) => calls.before(event)),
    lastHook(ctx.permission, "evaluate", (event) => calls.evaluate(event)),
  ];
  const goLast = () => Promise.all(judges.map((register) => register()));
  await goLast();
  await ctx.tool.hook("execute.after", (/** @type {any} */ event) => calls.after(event));
  await ctx.shell.hook("create.before", (/** @type {any} */ event) => calls.shell(event));
  /** @type {import("./requests.js").Step} */
  const onStep = (_, event) => goLast().then(() => onRequest(link, event));
  const steps = { prompt: onPrompt, context: onStep, generate: onRequest, compaction: onCompaction, "model.request": onHeaders };
  for (const [name, step] of Object.entries(steps)) {
    await ctx.session.hook(name, (/** @type {any} */ event) => step(link, event));
  }

  /** @type {(domain: any, edit: (editor: any) => void) => Promise<unknown>} */
  const transform = (domain, edit) =>
    domain.transform((/** @type {any} */ editor) => {
      try {
        edit(editor);
      } catch (error) {
        // OpenCode would switch us off, and the guards with us.
        link.limitation(`OpenCode 2 refused what a plugin adds: ${error}`);
      }
    });
  await transform(ctx.tool, (editor) => link.tools.addTo(editor));
  await transform(ctx.command, (editor) => link.additions.addCommands(editor));
  await transform(ctx.agent, (editor) => link.additions.addAgents(editor));
  await transform(ctx.mcp, (editor) => link.additions.addServers(editor));

  const stop = new AbortController();
  const events = forwardEvents(link, stop.signal).catch(console.error);
  await Promise.race([link.sync(), new Promise((resolve) => setTimeout(resolve, START_PATIENCE).unref())]);
  claimed.add(ctx.location);
  return async () => {
    claimed.delete(ctx.location);
    stop.abort();
    await events;
    await link.plugins.close();
  };
}
