//! What has changed in a pinned project, and waits for approval.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hookhost_discovery::{Pin, Plan, Source};

use super::manifest::{Manifest, digest, digest_of_link};
use crate::config_folder::{self, PACKAGES};
use crate::links::real_path;

#[derive(Default)]
pub(crate) struct Drift {
    /// Each file, and whether it was `edited`, `added` or `deleted`.
    pub(crate) waiting: BTreeMap<PathBuf, &'static str>,
    /// Why the copy cannot be compared.
    pub(crate) damage: Option<String>,
    /// The project's own versions of the approved files.
    pub(crate) originals: Vec<PathBuf>,
    /// The other paths whose change can alter this.
    pub(crate) watch: Vec<PathBuf>,
}

impl Drift {
    pub(crate) fn of(plan: &Plan) -> Self {
        let Some(pin) = &plan.pin else {
            return Self::default();
        };
        let mut drift = Self {
            watch: vec![Manifest::path(&pin.copy)],
            ..Self::default()
        };
        match Manifest::read(&pin.copy) {
            Ok(manifest) => {
                drift.compare(pin, &manifest);
                drift.look_for_new_files(plan, pin, &manifest);
            }
            Err(cause) => drift.damage = Some(cause.to_string()),
        }
        drift
    }

    fn compare(&mut self, pin: &Pin, manifest: &Manifest) {
        for (approved, expected) in &manifest.files {
            let path = pin.successor_of(approved);
            let found = match path.read_link() {
                Ok(target) => Some(digest_of_link(&target)),
                Err(_) if path.is_file() => fs::read(&path).ok().map(|it| digest(&it)),
                Err(_) => None,
            };
            match found {
                Some(found) if found == *expected => None,
                Some(_) => self.waiting.insert(path.clone(), "edited"),
                None => self.waiting.insert(path.clone(), "deleted"),
            };
            self.originals.push(path);
        }
    }

    /// A new import needs no search, since the file that imports it has changed.
    fn look_for_new_files(&mut self, plan: &Plan, pin: &Pin, manifest: &Manifest) {
        let is_within = |dir: &&Path| plan.worktree.as_ref().is_none_or(|it| dir.starts_with(it));
        let upward = plan.directory.ancestors().take_while(is_within);
        let folders = upward.chain(plan.main_checkout.as_deref());
        let is_the_users = |path: &PathBuf| {
            let mut folders = plan.config_folders.iter().map(|it| &it.path);
            folders.any(|it| path.starts_with(it))
        };
        let mut own = plan.plugins.iter().filter(|it| it.origin.is_project());
        let has_packages = own.any(|it| matches!(it.source, Source::Package(_)));
        let npmrc = (plan.worktree.as_ref().unwrap_or(&pin.project)).join(".npmrc");
        let starts =
            (folders.flat_map(config_folder::paths_in)).chain(has_packages.then_some(npmrc));
        for start in starts.filter(|it| !is_the_users(it)) {
            let mut walk = ignore::WalkBuilder::new(&start);
            walk.standard_filters(false).hidden(true).follow_links(true);
            walk.filter_entry(|it| it.file_name() != PACKAGES);
            for path in walk.build().flatten().map(ignore::DirEntry::into_path) {
                let place = (path.parent().and_then(real_path).zip(path.file_name()))
                    .map(|(folder, name)| pin.approved_as(&folder.join(name)));
                if path.is_file() && place.is_none_or(|it| !manifest.files.contains_key(&it)) {
                    self.waiting.insert(path.clone(), "added");
                }
                self.watch.push(path);
            }
            self.watch.push(start);
        }
    }
}
