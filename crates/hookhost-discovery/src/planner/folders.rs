//! The scripts and manifests in a config folder.

use std::path::{Path, PathBuf};

use super::Planner;
use crate::scan::{Found, scan};
use crate::{Error, Origin, OriginKind, SkipReason, Source, ToolFile};

impl Planner<'_> {
    pub(super) fn add_folders(&mut self, kind: OriginKind, dir: &Path) -> Result<(), Error> {
        const NAMES: [&str; 4] = ["plugin", "plugins", "tool", "tools"];
        for name in NAMES {
            for (Found { path, objection }, origin) in self.scan(kind, &dir.join(name))? {
                let objection = objection.map(SkipReason::Ignored);
                match (objection, self.bans.on_source(&origin)) {
                    (Some(reason), _) => self.skip_file(&path, origin, reason),
                    (None, ban) if name.starts_with("plugin") => {
                        self.add_plugin(Source::File(path), origin, None, ban);
                    }
                    (None, ban) => {
                        let path = self.own_version(&origin, &path);
                        match ban {
                            Some(reason) => self.skip_file(&path, origin, reason),
                            None => self.add_tool(path, origin),
                        }
                    }
                }
            }
        }
        for dir in self.in_each_checkout(kind, dir) {
            for folder in [dir.clone()]
                .into_iter()
                .chain(NAMES.map(|it| dir.join(it)))
            {
                self.add_manifest(folder, Origin::new(kind, &dir));
            }
        }
        Ok(())
    }

    /// Lists a folder and its twin as one, alphabetically.
    fn scan(&mut self, kind: OriginKind, folder: &Path) -> Result<Vec<(Found, Origin)>, Error> {
        let mut all = Vec::new();
        for folder in self.in_each_checkout(kind, folder) {
            let origin = Origin::new(kind, &folder);
            match (scan(&folder), self.bans.on_source(&origin)) {
                (Err(_), Some(ban)) => self.skip_file(&folder, origin, ban),
                (found, _) => all.extend(found?.into_iter().map(|it| (it, origin.clone()))),
            }
            self.add_place(&Origin::new(kind, &folder));
            self.watch.insert(folder);
        }
        all.sort_by_cached_key(|(found, _)| found.rank());
        Ok(all)
    }

    fn add_manifest(&mut self, folder: PathBuf, origin: Origin) {
        let manifest = folder.join("package.json");
        // OpenCode leaves a manifest in each of its folders. Alone, it is no cause to ask for trust.
        let matters = |ban| self.plan.skipped.iter().any(|it| it.reason == ban);
        match self.bans.on_source(&origin) {
            _ if !manifest.is_file() => {}
            None => self.plan.install_dirs.push(folder),
            Some(ban) if !self.is_lent(&origin) && matters(ban.clone()) => {
                self.skip_file(&manifest, origin, ban);
            }
            Some(_) => {}
        }
        self.watch.insert(manifest);
    }

    fn add_tool(&mut self, path: PathBuf, origin: Origin) {
        let id = format!("tool:{}", path.file_stem().unwrap_or_default().display());
        self.watch.insert(path.clone());
        self.plan.tools.push(ToolFile { id, path, origin });
    }
}
