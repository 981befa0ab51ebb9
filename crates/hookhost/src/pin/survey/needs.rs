//! What a file or a package of the copy needs beside it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Extent, Survey};
use crate::config_folder::{self, PACKAGES};
use crate::imports::{self, is_local, is_script};
use crate::links::real_path;
use crate::packages::Packages;
use crate::pin::{PinError, manifest_of};
use crate::scripts::find_import;

impl Survey<'_> {
    pub(super) fn want_needs_of(&mut self, file: &Path, bytes: &[u8]) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let runs = is_script(file) && !name.contains(".test.") && !name.ends_with(".d.ts");
        if is_local(file) && (runs || name.starts_with("tsconfig") || name == "jsconfig.json") {
            let text = String::from_utf8_lossy(bytes);
            imports::specifiers(&text).for_each(|it| self.want_import(it, file));
            if runs {
                self.want_settings_of(file);
                self.want_named_files(&text, file);
            }
        }
    }

    fn want_import(&mut self, specifier: &str, importer: &Path) {
        let found = find_import(specifier, importer);
        if specifier.starts_with(['.', '/']) {
            // For the links on the way, and a folder's `main`.
            let written = importer.with_file_name(specifier);
            let spellings = imports::SCRIPT_ENDINGS.map(|it| written.with_added_extension(it));
            let spellings = spellings
                .into_iter()
                .chain([written.join("package.json"), written]);
            self.pending
                .extend(spellings.map(|it| (it, Extent::Nothing)));
        } else {
            let parts = 1 + usize::from(specifier.starts_with('@'));
            let name = Vec::from_iter(specifier.split('/').take(parts)).join("/");
            self.want_package(&name, importer);
        }
        self.pending
            .extend(found.into_iter().map(|it| (it, Extent::Nothing)));
    }

    fn want_package(&mut self, name: &str, from: &Path) {
        let mut places = from.ancestors().map(|it| it.join(PACKAGES).join(name));
        let found = places.find(|it| !name.is_empty() && !name.starts_with('.') && it.is_dir());
        self.pending.extend(found.map(|it| (it, Extent::Package)));
    }

    pub(super) fn want_dependencies(&mut self, package: &Path) {
        for (name, _) in dependencies_of(package) {
            self.want_package(&name, package);
        }
    }

    /// A package that is installed from the copy, with the local ones that it depends on.
    pub(super) fn want_local_package(
        &mut self,
        path: PathBuf,
        packages: &dyn Packages,
    ) -> Result<(), PinError> {
        let (mut pending, mut seen) = (vec![path], BTreeSet::new());
        while let Some(path) = pending.pop() {
            let real = real_path(&path).filter(|it| seen.insert(it.clone()));
            self.want(path, Extent::Package);
            let Some(folder) = real else { continue };
            for (name, range) in dependencies_of(&folder) {
                let Some(inner) = packages.local_path(&format!("{name}@{range}")) else {
                    continue;
                };
                let steps_up = inner.iter().filter(|it| *it == "..").count();
                if inner.is_absolute() || steps_up >= folder.iter().count() {
                    let manifest = folder.join("package.json");
                    return Err(PinError::LeadsOutside { manifest, name });
                }
                pending.push(folder.join(inner));
            }
        }
        Ok(())
    }

    /// The nearest of each file that says how a script is read and its imports are found.
    fn want_settings_of(&mut self, script: &Path) {
        for names in [&["package.json"][..], &["tsconfig.json", "jsconfig.json"]] {
            let folders = script.ancestors().skip(1);
            let mut files = folders.flat_map(|folder| names.iter().map(|it| folder.join(it)));
            (self.pending).extend(
                files
                    .find(|it| it.is_file())
                    .map(|it| (it, Extent::Nothing)),
            );
        }
    }

    /// A script that works out an import, or a path from its own, has parts of it among its strings.
    fn want_named_files(&mut self, text: &str, script: &Path) {
        let computes = imports::computes_imports(text);
        if !computes && !imports::uses_own_path(text) {
            return;
        }
        let own_folder = script.parent().unwrap_or(script);
        let above = own_folder.ancestors().skip(1).filter(|it| self.holds(it));
        let bases = Vec::from_iter([own_folder].into_iter().chain(above));
        let extent = if computes {
            Extent::Modules
        } else {
            Extent::Visible
        };
        for literal in &imports::literals(text) {
            let is_relative = literal.starts_with("./") || literal.starts_with("../");
            if computes && is_relative {
                self.want_import(literal, script);
                // It may be the start of a name, as in `./rules/${name}.ts`.
                let folder = own_folder.join(literal.rsplit_once('/').map_or(".", |it| it.0));
                if self.is_narrow(&folder) && text.contains(&format!("{literal}${{")) {
                    self.want(folder, extent);
                }
            }
            let starts = if is_relative { &bases[..1] } else { &bases };
            for base in starts
                .iter()
                .filter(|_| literal.contains(char::is_alphanumeric))
            {
                let path = base.join(literal.trim_start_matches('/'));
                // In the project's root, a string more often names a secret that is guarded.
                let is_near = is_relative
                    || path.iter().any(|it| it == config_folder::NAME)
                    || *base == own_folder && self.is_narrow(base);
                if (is_near || computes && is_script(&path)) && self.is_narrow(&path) {
                    self.want(path, extent);
                }
            }
        }
    }

    /// Whether it is less than a whole checkout.
    fn is_narrow(&self, path: &Path) -> bool {
        real_path(path).is_some_and(|real| !self.roots.iter().any(|it| it.starts_with(&real)))
    }
}

/// The name and the range of each.
fn dependencies_of(package: &Path) -> Vec<(String, String)> {
    let manifest = manifest_of(package);
    let tables = ["dependencies", "optionalDependencies", "peerDependencies"].into_iter();
    let entries = tables.filter_map(|key| manifest[key].as_object()).flatten();
    let entry = |(name, range): (&String, &Value)| {
        (name.clone(), range.as_str().unwrap_or_default().to_owned())
    };
    entries.map(entry).collect()
}
