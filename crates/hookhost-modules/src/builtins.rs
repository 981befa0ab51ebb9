//! Modules that come with the host: Node's, the loader's own and those that it is handed.

use deno_core::url::Url;
use node_resolver::{DenoIsBuiltInNodeModuleChecker, IsBuiltInNodeModuleChecker};

use crate::ModuleError;
use crate::lookup::Lookup;

/// The specifier of the helpers that generated code calls.
pub(crate) const RUNTIME: &str = "hookhost:runtime";

/// Only `ext:` and `node:` modules may import an `ext:` module, so plugins reach ours through a
/// generated module whose URL starts like this.
const GATEWAY: &str = "node:hookhost/";

/// Specifiers that plugins may import, each with the [embedded](crate::embedded) module that it names.
pub type EmbeddedModules = &'static [(&'static str, &'static str)];

#[derive(Clone, Copy)]
pub(crate) struct Builtins(pub(crate) EmbeddedModules);

impl Builtins {
    /// The full name of the built-in that is asked for, or `None` if it is something else.
    pub(crate) fn resolve(self, lookup: &Lookup) -> Option<Result<String, ModuleError>> {
        let specifier = lookup.specifier.as_str();
        let prefixed = specifier.strip_prefix("node:");
        let name = prefixed.unwrap_or(specifier);
        // Without the prefix, these name packages.
        let needs_prefix = matches!(name, "sqlite" | "test" | "test/reporters");
        if self.embedded(specifier).is_some() {
            Some(Ok(specifier.to_owned()))
        } else if DenoIsBuiltInNodeModuleChecker.is_builtin_node_module(name)
            && (prefixed.is_some() || !needs_prefix)
        {
            Some(Ok(format!("node:{name}")))
        } else if prefixed.is_some() || specifier.starts_with("bun:") {
            Some(Err(lookup.refused("hookhost has no such built-in module")))
        } else {
            None
        }
    }

    /// The embedded module behind a built-in's name.
    pub(crate) fn embedded(self, name: &str) -> Option<&'static str> {
        let own = [(RUNTIME, "ext:hookhost/modules/runtime.js")];
        let (_, module) = own.iter().chain(self.0).find(|(alias, _)| *alias == name)?;
        Some(module)
    }

    /// The URL to import a built-in by.
    pub(crate) fn url(self, name: &str) -> String {
        match self.embedded(name) {
            Some(_) => format!("{GATEWAY}{name}"),
            None => name.to_owned(),
        }
    }

    /// The embedded module that `url` is the gateway to.
    pub(crate) fn behind_gateway(self, url: &Url) -> Option<&'static str> {
        self.embedded(url.as_str().strip_prefix(GATEWAY)?)
    }
}
