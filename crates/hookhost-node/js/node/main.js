// Puts each shortcut in place as Deno's script loads, before any other script has taken the original.

import { core, primordials } from "ext:core/mod.js";
import { adjustBuiltin } from "ext:hookhost/modules/main.js";
import { ops } from "ext:hookhost/ops.js";

const { StringPrototypeIsWellFormed } = primordials;
const { op_hookhost_normalize_path } = ops;

/** @type {() => typeof import("ext:hookhost/node/fs.js")} */
const fs = core.createLazyLoader("ext:hookhost/node/fs.js");

adjustBuiltin("ext:deno_node/fs.ts", (exports) => fs().addShortcuts(exports));

adjustBuiltin("ext:deno_node/path/_util.ts", (exports) => {
  const { normalizeString, isPosixPathSeparator } = exports;
  /** @type {(path: string, mayClimb: boolean, separator: string, isSeparator: unknown) => string} */
  exports.normalizeString = (path, mayClimb, separator, isSeparator) =>
    // Rust's strings cannot hold half of a surrogate pair.
    isSeparator === isPosixPathSeparator && StringPrototypeIsWellFormed(path)
      ? op_hookhost_normalize_path(path, mayClimb)
      : normalizeString(path, mayClimb, separator, isSeparator);
});
