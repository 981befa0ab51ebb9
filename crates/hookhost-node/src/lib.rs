#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod fs;
mod path;

use deno_core::Extension;
use hookhost_modules::embedded::{self, scripts};

deno_core::extension!(
    hookhost_node,
    ops = [
        fs::op_hookhost_real_path,
        fs::op_hookhost_stat,
        path::op_hookhost_normalize_path,
    ],
);

/// Puts the shortcuts in place as each of Node's modules is first loaded.
pub fn extension() -> Extension {
    embedded::attach(
        hookhost_node::init(),
        scripts!["node/main.js"],
        scripts!["node/fs.js"],
    )
}
