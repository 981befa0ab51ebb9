// Announces Bun without loading any of it.

import { core } from "ext:core/mod.js";
import { installIntl } from "../intl/install.js";
import { version } from "./version.js";

const loadGlobal = core.createLazyLoader("ext:hookhost/bun/global.js");

Object.defineProperty(globalThis, "Bun", {
  get: () => loadGlobal().Bun,
  set(value) {
    Object.defineProperty(globalThis, "Bun", { value, writable: true });
  },
  enumerable: true,
  configurable: true,
});

// Published plugins have only ever run on Bun, so their Bun branch is the one that works.
core.loadExtScript("ext:deno_node/_process/process.ts").versions.bun = version;

installIntl();
