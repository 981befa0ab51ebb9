//! What stands in for the engine when the `js` feature is off.

use std::path::{Path, PathBuf};
use std::sync::Weak;

use hookhost_bus::script::{Failure, Unavailable};
use hookhost_bus::{Bus, Payload, Plugin, Step, Verdict};
use hookhost_context::Context;

use crate::Builder;
use crate::core::Core;
use crate::guards::judge::LoadFailure;
use crate::guards::version::Entry;
use crate::packages::Packages;

const OFF: &str = "hookhost was built without its `js` feature";

#[derive(Clone)]
pub(crate) enum Script {}

#[derive(Clone, PartialEq)]
pub(crate) struct SourceFile {
    pub(crate) path: PathBuf,
    pub(crate) digest: u128,
    pub(crate) is_blank: bool,
}

impl Script {
    pub(crate) fn sources(&self) -> Vec<SourceFile> {
        match *self {}
    }

    pub(crate) fn dead_hooks(&self) -> Vec<String> {
        match *self {}
    }

    pub(crate) fn exports_nothing(&self) -> bool {
        match *self {}
    }

    pub(crate) fn plugin(&self) -> Plugin {
        match *self {}
    }

    pub(crate) fn entry_point(&self) -> Option<String> {
        match *self {}
    }

    pub(crate) fn unserved(&self) -> Vec<String> {
        match *self {}
    }

    pub(crate) fn removed_tools(&self) -> Vec<String> {
        match *self {}
    }

    pub(crate) fn hooks(&self) -> Vec<String> {
        match *self {}
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        match *self {}
    }

    pub(crate) fn is_stale(&self) -> bool {
        match *self {}
    }

    pub(crate) fn outage(&self) -> Option<String> {
        match *self {}
    }
}

pub(crate) fn find_import(_: &str, _: &Path) -> Vec<PathBuf> {
    Vec::new()
}

pub(crate) struct Scripts(Bus);

impl Scripts {
    pub(crate) fn threaded(_: &Builder, bus: &Bus, _: &Context, _: Weak<Core>) -> Self {
        Self(bus.clone())
    }

    pub(crate) async fn load(&self, _: &Entry, _: &dyn Packages) -> Result<Script, LoadFailure> {
        Err(OFF.to_owned().into())
    }

    pub(crate) async fn offer_provided(&self, _: &dyn Packages) {}

    pub(crate) async fn dispatch(
        &self,
        payload: &mut Payload,
        steps: Option<&mut Vec<Step>>,
    ) -> Verdict {
        self.0
            .dispatch_in(
                &mut Unavailable(Failure::Broken(OFF.into())),
                payload,
                steps,
            )
            .await
    }

    pub(crate) async fn refresh(&self) {}

    pub(crate) async fn syntax_error(&self, _: PathBuf) -> Option<String> {
        None
    }

    pub(crate) fn has_new_imports(&self) -> bool {
        false
    }

    pub(crate) async fn local_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    pub(crate) async fn flush(&self) {}

    pub(crate) async fn shutdown(
        &self,
        _: std::time::Duration,
        _: &[std::time::Instant],
        last_work: impl Future<Output = ()>,
    ) {
        last_work.await;
    }
}
