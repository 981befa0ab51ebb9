//! What a plan asks to have loaded, once its packages are installed.

use std::path::PathBuf;

use hookhost_discovery::{Plan, Plugin, SkipReason, Source, package_entry};

use crate::Installation;
use crate::guards::roster::Identity;
use crate::guards::version::{Entry, Isolation};
use crate::packages::Packages;

pub(crate) struct Wanted {
    pub(crate) who: Identity,
    /// The name and version of the package that is installed.
    pub(crate) package: Option<(String, String)>,
    /// What to load, or why there is nothing to.
    pub(crate) entry: Result<Entry, String>,
    /// The configs that list it, if it has options.
    pub(crate) configs: Vec<PathBuf>,
}

/// Each plugin and tool file of the plan.
pub(crate) fn wanted(
    plan: &Plan,
    packages: &dyn Packages,
    installations: &[Installation],
) -> Vec<Wanted> {
    let failures = installations
        .iter()
        .filter_map(|installation| Some((&installation.subject, installation.error.as_ref()?)));
    for (subject, error) in failures.clone() {
        if !plan
            .plugins
            .iter()
            .any(|plugin| plugin.source.to_string() == *subject)
        {
            tracing::error!("cannot install {subject}: {error}");
        }
    }

    let plugins = plan.plugins.iter().map(|plugin| {
        let (mut installed, mut root) = (None, None);
        let path = match (&plugin.problem, &plugin.source) {
            (Some(problem), _) => Err(format!("{problem}; {}", problem.fix())),
            (None, Source::File(path)) => Ok(path.clone()),
            (None, Source::Package(spec)) => match packages.installed(spec) {
                Some(package) => {
                    installed = Some((package.name, package.version));
                    root = Some(package.root);
                    package_entry(&package.directory)
                        .map_err(|error| format!("{error}; {}", error.fix()))
                }
                None => {
                    let shown = plugin.source.to_string();
                    let failure = failures.clone().find(|(subject, _)| **subject == shown);
                    Err(failure.map_or_else(
                        || format!("{shown} is not installed"),
                        |(_, error)| error.clone(),
                    ))
                }
            },
            (None, other) => Err(format!("{other} is not a file or a package")),
        };
        let who = Identity {
            id: plugin.id.clone(),
            source: plugin.source.clone(),
            origin: plugin.origin.clone(),
        };
        let isolation = isolation(&who, root, plan);
        let entry = |path| Entry {
            id: plugin.id.clone(),
            path,
            options: plugin.options.clone(),
            tool_name: None,
            isolation,
        };
        Wanted {
            who,
            package: installed,
            entry: path.map(entry),
            configs: configs_of(plugin, plan),
        }
    });
    let tool_files = plan.tools.iter().map(|file| {
        let tool_name = file
            .path
            .file_stem()
            .map(|stem| stem.to_string_lossy().into_owned());
        let who = Identity {
            id: file.id.clone(),
            source: Source::File(file.path.clone()),
            origin: file.origin.clone(),
        };
        let entry = Entry {
            id: file.id.clone(),
            path: file.path.clone(),
            options: None,
            tool_name,
            isolation: isolation(&who, None, plan),
        };
        Wanted {
            who,
            package: None,
            entry: Ok(entry),
            configs: Vec::new(),
        }
    });
    plugins.chain(tool_files).collect()
}

fn isolation(who: &Identity, package_root: Option<PathBuf>, plan: &Plan) -> Option<Isolation> {
    let grants = who.grants(plan)?;
    let (identity, root) = match &who.source {
        Source::File(path) => {
            let copy = plan.pin.as_ref().map(|pin| pin.copy.clone());
            let identity = plan.original(path).to_string_lossy().into_owned();
            (identity, copy.filter(|it| path.starts_with(it)))
        }
        _ => (who.name(), package_root),
    };
    Some(Isolation {
        grants,
        identity,
        root,
    })
}

/// A file that is also found in a folder has its options from a mention that was skipped.
fn configs_of(plugin: &Plugin, plan: &Plan) -> Vec<PathBuf> {
    let mentions = plan
        .skipped
        .iter()
        .filter(|it| it.source == plugin.source && matches!(it.reason, SkipReason::Duplicate(_)));
    let origins = mentions.map(|it| &it.origin).chain([&plugin.origin]);
    let entries = origins.filter(|it| it.line.is_some() && plugin.options.is_some());
    entries.filter_map(|it| it.file.clone()).collect()
}
