//! `node_modules/.bin`.

use std::collections::BTreeMap;
use std::path::Path;

use deno_npm::registry::NpmPackageVersionBinEntry;
use deno_npm::resolution::NpmResolutionSnapshot;
use deno_npm::{NpmPackageExtraInfo, NpmPackageId, NpmResolutionPackage};
use deno_npm_installer::BinEntries;
use deno_semver::Version;
use deno_semver::package::PackageNv;
use serde_json::Value;
use sys_traits::PathsInErrorsExt;
use sys_traits::impls::RealSys;

use crate::error::{At, Error};
use crate::installer::Job;
use crate::manifest::Manifest;
use crate::tree::{self, Node, ROOT};

/// Links the executables of the top-level packages. Those that were asked for come last, and win.
pub(super) fn link(job: &Job, places: &BTreeMap<&str, &Node>) -> Result<(), Error> {
    let names = places.keys().map(|place| (*place, tree::name_at(place)));
    let mut top_level =
        Vec::from_iter(names.filter(|(place, name)| *place == tree::place_in(ROOT, name)));
    top_level.sort_by_key(|(_, name)| job.wanted.specs.contains_key(*name));
    let folder = job.folder.join("node_modules").join(".bin");
    for (place, name) in top_level {
        let path = job.folder.join(place);
        let Some(bin) = executables_of(&path) else {
            continue;
        };
        let extra = NpmPackageExtraInfo {
            bin: Some(bin),
            ..Default::default()
        };
        let package = named(name);
        let mut entries = BinEntries::new(RealSys.with_paths_in_errors());
        entries.add(&package, &extra, path);
        (entries.finish(&NpmResolutionSnapshot::default(), &folder, |_| {})).at(&folder)?;
    }
    Ok(())
}

fn executables_of(folder: &Path) -> Option<NpmPackageVersionBinEntry> {
    let manifest = Manifest::read(folder).ok()?;
    Some(NpmPackageVersionBinEntry::Map(
        match manifest.fields.get("bin")? {
            Value::String(script) => [(manifest.text("name")?.to_owned(), script.clone())].into(),
            table => serde_json::from_value(table.clone()).ok()?,
        },
    ))
}

/// Deno's linker wants a resolved package, and reads only its name.
fn named(name: &str) -> NpmResolutionPackage {
    NpmResolutionPackage {
        id: NpmPackageId {
            nv: PackageNv {
                name: name.into(),
                version: Version::default(),
            },
            peer_dependencies: Default::default(),
        },
        copy_index: 0,
        system: Default::default(),
        dist: None,
        dependencies: Default::default(),
        optional_dependencies: Default::default(),
        optional_peer_dependencies: Default::default(),
        extra: None,
        is_deprecated: false,
        has_bin: true,
        has_scripts: false,
    }
}
