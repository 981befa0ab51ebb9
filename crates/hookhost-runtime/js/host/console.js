// `console` writes log records in the plugin's name, never to the host's output.

import { core } from "ext:core/mod.js";
import { log } from "ext:hookhost/host/owner.js";

/** By the level numbers of Deno's `Console`. */
const LEVELS = /** @type {const} */ (["debug", "info", "warn", "error"]);

export function redirectConsole() {
  const { Console } = core.loadExtScript("ext:deno_web/01_console.js");
  globalThis.console = new Console((/** @type {string} */ text, /** @type {number} */ level) =>
    log(LEVELS[level] ?? "info", text.replace(/\n$/, "")),
  );
}
