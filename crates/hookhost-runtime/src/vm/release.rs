//! Gives back the memory of plugins that are gone.

use std::time::Instant;

use deno_core::url::Url;
use deno_core::v8;
use hookhost_backend::collect_garbage;

use super::state::State;
use super::{Vm, in_scope};
use crate::ids::CallId;

impl Vm {
    /// Frees the replaced modules that none of these plugins uses.
    pub(crate) fn release_modules(&self, entries: &[Url]) {
        let state = &*self.state;
        let timeout = state.control.limits().load_timeout;
        self.slice(Instant::now(), timeout, None, |runtime| {
            let urls = in_scope(runtime, state, |scope| self.modules.release(scope, entries));
            if !urls.is_empty() {
                self.modules.forget_source_maps(runtime);
                in_scope(runtime, state, |scope| forget(scope, state, &urls));
                // Now, since the heap may have no room for a third version.
                in_scope(runtime, state, collect_garbage);
            }
        });
        self.refund_others(CallId::NONE);
    }
}

fn forget(scope: &mut v8::PinScope, state: &State, urls: &[String]) {
    v8::tc_scope!(let scope, scope);
    let nothing = v8::undefined(scope).into();
    // The last async context and the end of the `unload` task both hold the plugin.
    scope.set_continuation_preserved_embedder_data(nothing);
    scope.perform_microtask_checkpoint();
    if let Ok(urls) = deno_core::serde_v8::to_v8(scope, urls) {
        v8::Local::new(scope, &state.api.forget_modules).call(scope, nothing, &[urls]);
    }
}
