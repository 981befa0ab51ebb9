// What OpenCode loads: version 1 calls `server`, and version 2 `setup`.

import { server } from "./opencode1.js";
import { setup } from "./opencode2/setup.js";

export const Hookhost = server;

// OpenCode 2 reports two plugins with one id as a fault, and there may be a global and a project's.
const isGlobal = !import.meta.url.includes("/.opencode/");
export default { id: isGlobal ? "hookhost" : "hookhost.project", server, setup };
