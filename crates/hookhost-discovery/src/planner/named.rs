//! The plugins that the program itself names.

use super::Planner;
use crate::{Origin, OriginKind, Source, files};

const PROGRAM: Origin = Origin {
    kind: OriginKind::Program,
    file: None,
    line: None,
};

impl Planner<'_> {
    pub(super) fn add_named_plugins(&mut self) {
        let named = &self.discovery.named;
        // Places are told apart by their files, so this one is shared with inline config.
        if !named.is_empty() && self.plan.places.iter().all(|it| it.file.is_some()) {
            self.add_place(&PROGRAM);
        }
        for (source, options) in named.iter().cloned() {
            let source = match source {
                Source::File(path) => Source::File(files::resolve(&self.plan.directory, path)),
                Source::Package(spec) => Source::Package(spec.trim().to_owned()),
            };
            self.add_plugin(source, PROGRAM, options, None);
        }
    }
}
