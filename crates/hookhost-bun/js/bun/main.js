// Announces Bun without loading any of it.

import { core } from "ext:core/mod.js";
import { adjustBuiltin } from "ext:hookhost/modules/main.js";
import { installIntl } from "../intl/install.js";
import { version } from "./version.js";

const loadGlobal = core.createLazyLoader("ext:hookhost/bun/global.js");
/** @type {() => typeof import("./missing.js")} */
const loadMissing = core.createLazyLoader("ext:hookhost/bun/missing.js");

/**
 * What Bun's APIs need from their host, which fills this in before any plugin runs.
 *
 * @typedef {object} Host
 * @property {() => unknown} createShell Makes `Bun.$`.
 * @property {() => void} stopIfOverdue Does not return if the running code is out of time.
 * @property {(address: unknown) => boolean} takeOverAddress Frees a port or path for the running code.
 * @property {(address: unknown, close: (isTakenOver: boolean) => unknown) => () => void} holdAddress
 *   Has a server closed when its owner ends, unless the function that this returns is called first.
 */
export const host = /** @type {Host} */ ({});

/**
 * The sentence to add to the report of `error`, if an API that is missing here may have caused it.
 * @param {TypeError} error
 */
export function missingApiNote(error) {
  return loadMissing().missingApiNote(error);
}

Object.defineProperty(globalThis, "Bun", {
  get: () => loadGlobal().Bun,
  set(value) {
    Object.defineProperty(globalThis, "Bun", { value, writable: true });
  },
  enumerable: true,
  configurable: true,
});

// Published plugins have only ever run on Bun, so their Bun branch is the one that works.
adjustBuiltin("ext:deno_node/_process/process.ts", ({ versions }) => (versions.bun = version));

installIntl();
