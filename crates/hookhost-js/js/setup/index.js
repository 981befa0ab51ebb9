// Runs an OpenCode 2 plugin: a default export `{id, setup}` or `{id, effect}`.

import { core } from "ext:core/mod.js";
import { restoringBuiltIns } from "ext:hookhost/host/built-ins.js";
import { register } from "ext:hookhost/hooks/hooks.js";
import { ops } from "ext:hookhost/ops.js";
import { createContext } from "ext:hookhost/setup/context.js";
import { Registrations } from "ext:hookhost/setup/registrations.js";
import { Sessions } from "ext:hookhost/setup/sessions.js";

/** @type {() => typeof import("ext:hookhost/setup/effect.js")} */
const effect = core.createLazyLoader("ext:hookhost/setup/effect.js");
const nodeModule = core.createLazyLoader("node:module");

/**
 * What the domains of one plugin's context share.
 *
 * @typedef {object} Runtime
 * @property {import("ext:hookhost/plugin.js").Plugin} plugin
 * @property {string} name The id that the plugin gives itself.
 * @property {string} directory
 * @property {Registrations} registrations
 * @property {Sessions} sessions
 * @property {(() => unknown)[]} closers They run after the plugin's own cleanup.
 * @property {(specifier: string) => Promise<any>} importOwn Imports a package as the plugin would.
 * @property {(specifier: string) => any} requireOwn The same without waiting, at the price of Node's module system.
 */

/**
 * @param {import("ext:hookhost/plugin.js").Plugin} plugin
 * @param {any} definition
 * @param {"setup" | "effect"} entryPoint
 * @param {{ url: string, options: unknown }} request
 */
export async function start(plugin, definition, entryPoint, request) {
  if (typeof definition.id !== "string" || definition.id === "") {
    throw new TypeError(
      `its default export has \`${entryPoint}\` but no \`id\`; export { id: "a-name", ${entryPoint} }`,
    );
  }
  const registrations = new Registrations(plugin, entryPoint);
  const entry = decodeURIComponent(request.url.replace(/^file:\/\/|[?#].*/g, ""));
  /** @type {Runtime} */
  const runtime = {
    plugin,
    name: definition.id,
    directory: ops.op_context_facts().directory,
    registrations,
    sessions: new Sessions(),
    closers: [],
    importOwn: (specifier) => import(ops.op_hookhost_resolve(specifier, entry)),
    requireOwn: (specifier) => nodeModule().createRequire(entry)(specifier),
  };
  const context = createContext(runtime, request.options ?? {});
  const starting = entryPoint === "setup" ? definition.setup(context) : effect().run(runtime, definition, context);
  const cleanup = await restoringBuiltIns(plugin, starting);

  register(plugin, "dispose", async () => {
    registrations.freezeSummary();
    try {
      if (typeof cleanup === "function") await cleanup();
    } finally {
      registrations.clear();
      await Promise.all(runtime.closers.map((close) => close()));
    }
  });
  return await registrations.loaded();
}
