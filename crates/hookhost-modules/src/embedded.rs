//! A crate's own JavaScript, embedded in the binary and added to an extension.
//!
//! The file `js/a/b.js` of any crate is the ES module `ext:hookhost/a/b.js`. It must be ASCII.
//! Files import each other by that name, or within a crate by relative path.
//!
//! ```text
//! deno_core::extension!(hookhost_modules, ops = [op_hookhost_resolve]);
//!
//! embedded::attach(
//!     hookhost_modules::init(),
//!     scripts!["modules/main.js", "ops.js"],  // eager; the first is the entry point
//!     scripts!["modules/runtime.js"],        // lazy
//! )
//! ```
//!
//! - **Eager** modules run while the engine is created, in the order of the extensions and before
//!   Deno's own start-up: `process`, `console` and Node's built-ins are not ready, so they should
//!   only define things. The entry point must import all the others, and none may use top-level
//!   `await`.
//! - **Lazy** modules cost nothing until `core.createLazyLoader("ext:hookhost/a/b.js")()` or
//!   another module's `import` evaluates them, synchronously. They may import `node:` modules.
//!   One that is loaded on demand must not import a module that is still being evaluated.
//! - **Ops** of every extension come from `import { ops } from "ext:hookhost/ops.js"`, and `core`
//!   from `"ext:core/mod.js"`. `"ext:core/ops"` holds only the ops in Deno's snapshot.
//!
//! `v8x` finds imports by scanning text: keep them at the top of the file.

use deno_core::{Extension, ExtensionFileSource};

/// Embeds files, named by their paths under the calling crate's `js/`.
#[macro_export]
macro_rules! scripts {
    ($($path:literal),* $(,)?) => {
        vec![$(::deno_core::ExtensionFileSource::new(
            concat!("ext:hookhost/", $path),
            ::deno_core::ascii_str_include!(concat!(env!("CARGO_MANIFEST_DIR"), "/js/", $path)),
        )),*]
    };
}
pub use scripts;

/// Gives `extension` its modules. The first eager one is its entry point.
pub fn attach(
    mut extension: Extension,
    eager: Vec<ExtensionFileSource>,
    lazy: Vec<ExtensionFileSource>,
) -> Extension {
    extension.esm_entry_point = eager.first().map(|entry| entry.specifier);
    extension.esm_files = eager.into();
    extension.lazy_loaded_esm_files = lazy.into();
    extension
}
