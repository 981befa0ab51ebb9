// The two calls that Deno's own lazily loaded code is patched to make (see builtins.rs).

import { core, internals } from "ext:core/mod.js";
import { ops } from "../ops.js";

const loadRequire = core.createLazyLoader("ext:hookhost/modules/require.js");

internals.runScript = ops.op_hookhost_run_script;

/** @param {unknown} Module */
internals.adoptRequire = (Module) => loadRequire().adopt(Module);
