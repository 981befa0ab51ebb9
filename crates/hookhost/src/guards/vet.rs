//! A version can load just because a save has left so little of it. That is a failed load.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hookhost_discovery::{Plan, SkipReason};

use super::judge::{Judge, LoadFailure};
use super::version::Version;
use crate::scripts::{Runner, SourceFile};

/// Refuses an empty file, and a module that is no longer a plugin.
pub(crate) fn own_file(new: &Version, before: Option<&Judge>) -> Result<(), LoadFailure> {
    let path = new.entry.path.display();
    let is_missed = match before {
        Some(Judge::Latest(old) | Judge::LastGood(old, _)) => old.intervenes(),
        Some(Judge::StandIn(..)) => true,
        Some(Judge::Nobody(_)) | None => false,
    };
    match &*new.sources {
        _ if !new.script.exports_nothing() => Ok(()),
        [only] if only.is_blank => Err(refusal(new, format!("{path} is empty"))),
        _ if is_missed => Err(refusal(new, format!("{path} no longer exports a plugin"))),
        _ => Ok(()),
    }
}

/// Refuses a guard that has lost the content of an import, or the config with its options, unless
/// that file is in `released`.
pub(crate) fn other_files(
    new: &Version,
    before: Option<&Judge>,
    plan: &Plan,
    released: &BTreeSet<PathBuf>,
) -> Result<(), LoadFailure> {
    let Some(old) = before.and_then(Judge::duty).filter(|it| !it.is_nothing()) else {
        return Ok(());
    };
    let configs = old.configs.iter().filter(|config| {
        let counts = plan
            .places
            .iter()
            .any(|it| it.file.as_ref() == Some(config));
        counts && !plan.last_good.is_filled(config)
    });
    let blank = new
        .sources
        .iter()
        .filter(|it| it.is_blank)
        .map(|it| &it.path);
    let imports = blank.filter(|path| old.files.contains(path));
    let Some(file) = configs.chain(imports).find(|it| !released.contains(*it)) else {
        return Ok(());
    };
    let is_broken = (plan.skipped.iter())
        .any(|it| matches!(&it.reason, SkipReason::BrokenConfig(error) if error.path() == file));
    Err(match is_broken {
        true => refusal(new, format!("it needs {}, which is broken", file.display())),
        false => lack_of(file, new),
    })
}

/// Refuses a guard whose hooks would import a file that is not whole. Loading does not read such a
/// file, so it is known only from the version before, and only if nothing else has changed.
pub(crate) async fn late_imports(
    new: &Version,
    before: Option<&Judge>,
    scripts: &dyn Runner,
    released: &BTreeSet<PathBuf>,
) -> Result<(), LoadFailure> {
    let old = before.and_then(Judge::version).filter(|it| it.intervenes());
    let old = old.map(|it| it.script.sources()).unwrap_or_default();
    if !new.sources.iter().all(|file| old.contains(file)) {
        return Ok(());
    }
    let late = old
        .iter()
        .filter(|it| !it.is_blank && !new.sources.contains(it));
    for SourceFile { path, .. } in late.filter(|it| !released.contains(&it.path)) {
        if !path.metadata().is_ok_and(|it| it.len() > 0) {
            return Err(lack_of(path, new));
        }
        if let Some(error) = scripts.syntax_error(&new.entry, path.clone()).await {
            return Err(refusal(new, error));
        }
    }
    Ok(())
}

fn lack_of(file: &Path, version: &Version) -> LoadFailure {
    let message = format!(
        "it needs {}, which is empty or gone; that counts from the next session",
        file.display()
    );
    LoadFailure {
        emptied: Some(file.to_owned()),
        ..refusal(version, message)
    }
}

fn refusal(version: &Version, message: String) -> LoadFailure {
    LoadFailure {
        files: version.sources.iter().map(|it| it.path.clone()).collect(),
        ..message.into()
    }
}
