// The two calls that Deno's own lazily loaded code is patched to make (see builtins.rs).

import { core, internals } from "ext:core/mod.js";
import { ops } from "../ops.js";

const loadRequire = core.createLazyLoader("ext:hookhost/modules/require.js");

/** @param {number} index */
internals.compileScript = (index) => {
  const compiled = ops.op_hookhost_compile_script(index);
  if (typeof compiled !== "function") throw compiled;
  return compiled;
};

/** @param {unknown} Module */
internals.adoptRequire = (Module) => loadRequire().adopt(Module);
