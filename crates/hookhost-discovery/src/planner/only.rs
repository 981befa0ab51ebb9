//! Planning only the plugins that the caller names.

use std::path::{Path, PathBuf};

use super::Planner;
use crate::{Origin, OriginKind, Source, entry, files, package};

impl Planner<'_> {
    /// Drops all plugins and tool files but those at `paths`, and adds those that were not found.
    /// One that was found keeps its options. The settings stay.
    pub(super) fn keep_only(&mut self, paths: &[PathBuf]) {
        let plugins = std::mem::take(&mut self.plan.plugins);
        let tools = std::mem::take(&mut self.plan.tools);
        for path in paths {
            let origin = Origin::new(OriginKind::ProjectFolder, path.parent().unwrap_or(path));
            let mut probed = |path: &Path| _ = self.watch.insert(path.to_owned());
            let mut named = entry::candidate(Source::File(path.clone()), origin, None, &mut probed);
            // Whoever installs a package knows it by that name, not by its folder's.
            named.id = package::name(path).unwrap_or(named.id);
            let identity = entry::Identity::of(&named.source);
            let is_named = |source: &Source| entry::Identity::of(source) == identity;
            let tool = (tools.iter()).find(|it| is_named(&Source::File(it.path.clone())));
            match (tool, plugins.iter().rfind(|it| is_named(&it.source))) {
                (Some(tool), _) => self.plan.tools.push(tool.clone()),
                (None, found) => self.plan.plugins.push(found.cloned().unwrap_or(named)),
            }
        }
        self.plan.skipped.clear();
        let holds_one =
            |dir: &PathBuf| paths.iter().any(|it| it.starts_with(files::real_path(dir)));
        self.plan.install_dirs.retain(holds_one);
    }
}
