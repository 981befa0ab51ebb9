//! `hookhost disable` and `hookhost enable`: switch one plugin for this user.

use std::path::Path;

use hookhost::discovery::{Environment, Origin, SkipReason, Source, SwitchStore, project_root};
use miette::{bail, miette};
use serde_json::json;

use crate::app::App;
use crate::decisions::entry::{Entry, Outcome};
use crate::decisions::log::Log;
use crate::exit::Exit;
use crate::terminal::{plain, short_path};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugin's name, as `hookhost list` shows it
    name: String,
}

/// A plugin or a tool file that is asked for here, on or off.
struct Known {
    id: String,
    key: String,
    is_package: bool,
    origin: Origin,
}

pub(super) fn disable(app: &App, args: &Args) -> miette::Result<Exit> {
    let known = known(app)?;
    let Some(plugin) = known.iter().find(|it| it.is_named(&args.name)) else {
        return Err(unknown(&args.name, &known));
    };
    let id = plain(&plugin.id);
    if plugin.origin.is_managed() {
        bail!(
            help = format!(
                "ask your administrator; it comes from the {}",
                plain(&plugin.origin)
            ),
            "{id} is your administrator's plugin, so you cannot disable it"
        );
    }
    let changed = plugin.switch(app, Outcome::Disable)?;
    let reach = match plugin.is_shared() {
        true => "in every project",
        false => "in this project",
    };
    let state = if changed { "is" } else { "was already" };
    let source = short_path(Path::new(&plugin.key));
    let text = format!(
        "{id} ({source}) {state} disabled for you, {reach}. `hookhost enable {id}` undoes that."
    );
    report(app, changed, text)
}

pub(super) fn enable(app: &App, args: &Args) -> miette::Result<Exit> {
    let (known, name) = (known(app)?, &args.name);
    let changed = match known.iter().find(|it| it.is_named(name)) {
        Some(plugin) => plugin.switch(app, Outcome::Enable)?,
        // It may have been deleted since, or belong to another project.
        None => {
            let off = store().load()?.plugins;
            let namesakes = Vec::from_iter(off.iter().filter(|(_, id)| *id == name));
            if namesakes.is_empty() {
                return Err(unknown(name, &known));
            }
            for (key, id) in namesakes {
                switch(None, key, id, Outcome::Enable)?;
            }
            true
        }
    };
    let state = if changed {
        "is on again"
    } else {
        "was not disabled"
    };
    report(app, changed, format!("{} {state}.", plain(name)))
}

impl Known {
    fn is_named(&self, name: &str) -> bool {
        self.id == name || (self.is_package && self.key == name)
    }

    fn is_shared(&self) -> bool {
        !self.origin.is_project() || self.is_package
    }

    fn switch(&self, app: &App, to: Outcome) -> miette::Result<bool> {
        let root = project_root(&app.directory)?;
        let project = (!self.is_shared()).then_some(&*root);
        switch(project, &self.key, &self.id, to)
    }
}

fn switch(project: Option<&Path>, key: &str, id: &str, to: Outcome) -> miette::Result<bool> {
    let is_on = to == Outcome::Enable;
    let changed = store().switch(key, id, is_on)?;
    if changed {
        let command = if is_on { "enable" } else { "disable" };
        Log::of(&Environment::from_process()).note(&Entry {
            subject: Some(id.into()),
            ..Entry::of_user(project, to, command, id)
        });
    }
    Ok(changed)
}

fn store() -> SwitchStore {
    SwitchStore::new(&Environment::from_process())
}

/// What agents run of a pinned project, and then what is on disk.
fn known(app: &App) -> miette::Result<Vec<Known>> {
    let approved = app.builder()?.require_trust(true).plan().ok();
    let approved = approved.filter(|plan| plan.pin.is_some());
    let mut known = Vec::<Known>::new();
    for plan in approved.into_iter().chain([app.builder()?.plan()?]) {
        let plugins = (plan.plugins.iter()).map(|it| (&it.id, it.source.clone(), &it.origin));
        let tools =
            (plan.tools.iter()).map(|it| (&it.id, Source::File(it.path.clone()), &it.origin));
        let off = plan.skipped.iter().filter_map(|it| match &it.reason {
            SkipReason::SwitchedOff(id) => Some((id, it.source.clone(), &it.origin)),
            _ => None,
        });
        for (id, source, origin) in plugins.chain(tools).chain(off) {
            if known.iter().all(|it| it.id != *id) {
                known.push(Known {
                    id: id.clone(),
                    key: plan.switch_key(&source),
                    is_package: matches!(source, Source::Package(_)),
                    origin: origin.clone(),
                });
            }
        }
    }
    Ok(known)
}

fn unknown(name: &str, known: &[Known]) -> miette::Report {
    let help = match Vec::from_iter(known.iter().map(|it| plain(&it.id))).join(", ") {
        none if none.is_empty() => "run this in the plugin's project".into(),
        names => format!("the plugins here are {names}"),
    };
    miette!(help = help, "there is no plugin `{}` here", plain(name))
}

fn report(app: &App, changed: bool, text: String) -> miette::Result<Exit> {
    match app.options.json {
        true => app.stdout.json(&json!({ "changed": changed }))?,
        false => app.stdout.line(text)?,
    }
    Ok(Exit::Done)
}
