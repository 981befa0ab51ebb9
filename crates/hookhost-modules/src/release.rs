//! Frees the modules that no plugin can import any more.

use std::collections::HashSet;
use std::rc::Rc;

use deno_core::url::Url;
use deno_core::{JsRuntime, SourceMapper, v8};

use crate::function;
use crate::graph::Edition;
use crate::id::editions;
use crate::modules::{Loaded, Modules};

impl Modules {
    /// Has the engine let go of the replaced modules that none of these plugins uses, and gives
    /// their URLs. JavaScript must then be told of them, through `forgetModules`.
    pub fn release(&self, scope: &mut v8::PinScope, entries: &[Url]) -> Vec<String> {
        self.keep_only(entries.iter());
        let unused = self.unused(editions(entries.iter()));
        if unused.is_empty() {
            return Vec::new();
        }
        #[cfg(feature = "quickjs")]
        hookhost_backend::quickjs::empty_modules(scope, |name| {
            unused.contains(crate::id::without_suffix(name))
        });
        self.cycles.borrow_mut().forget(&unused);
        (self.mappings.borrow_mut()).retain(|url, _| !unused.contains(url.as_str()));
        for url in &unused {
            let loaded = self.loaded.borrow_mut().remove(url);
            if loaded.is_some_and(|it| it.is_commonjs) {
                function::forget_text(scope, url);
            }
        }
        unused.into_iter().collect()
    }

    /// `deno_core` keeps the source map of each module that an error has passed through, and can
    /// forget only all of them. It asks again for those that it needs.
    pub fn forget_source_maps(self: &Rc<Self>, runtime: &JsRuntime) {
        *runtime.source_mapper().borrow_mut() = SourceMapper::new(self.clone());
    }

    fn unused(&self, entries: impl Iterator<Item = Edition>) -> HashSet<String> {
        let (graph, loaded) = (self.graph.lock(), self.loaded.borrow());
        let can_be_imported = graph.importable(entries);
        let is_replaced = |module: &Loaded| !can_be_imported(&module.file);
        let replaced = loaded.iter().filter(|(_, module)| is_replaced(module));
        let mut unused = replaced.map(|(url, _)| url.clone()).collect();
        self.cycles.borrow().spare_the_imported(&mut unused);
        unused
    }
}
