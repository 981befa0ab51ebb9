//! `hookhost doctor`: is each agent guarded in this folder, and if not, why not?

mod checkup;
mod finding;
mod hook_file;
mod plugins;
mod probe;
mod report;

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use hookhost::discovery::{Environment, Standing, TrustStore};
use miette::IntoDiagnostic;

use self::checkup::Checkup;
use self::report::Report;
use crate::agents::flags::default_deadline;
use crate::agents::invocation::Invocation;
use crate::agents::settings::Places;
use crate::agents::survey::Survey;
use crate::agents::target::Target;
use crate::app::App;
use crate::decisions::slow::{Slowness, slow_plugins};
use crate::exit::Exit;
use crate::signals::interruptible;

/// What all agents have in common here.
struct Scene<'a> {
    app: &'a App,
    places: Places,
    survey: Survey,
    slow: BTreeMap<String, Slowness>,
    /// How `setup` would have an agent run us.
    plain: Invocation,
}

pub(super) async fn run(app: &App) -> miette::Result<Exit> {
    let places = Places::of(&app.directory, agents_environment()?)?;
    let scene = Scene {
        app,
        plain: Invocation::given(&places, default_deadline(), &[])?,
        survey: Survey::take(app).await,
        slow: slow_plugins(&places.environment, &places.root),
        places,
    };
    let mut checkups = Vec::new();
    for target in Target::all() {
        checkups.extend(interruptible(Checkup::of(target, &scene)).await??);
    }
    // A damaged store is among the findings.
    let trust = TrustStore::new(&scene.places.environment).standing(&scene.places.root);
    let report = Report {
        scene: &scene,
        checkups: &checkups,
        is_trusted: trust.is_ok_and(|it| it.0 != Standing::Refused)
            && !scene.survey.waits_for_trust(),
    };
    report.print()?;
    Ok(Exit::done_if(report.is_well()))
}

/// Our variables, but for what `npx` and `npm run` put on the `PATH` only for their own child, and
/// for relative folders, in which a project could have a `hookhost` of its own.
fn agents_environment() -> miette::Result<Environment> {
    let environment = Environment::from_process();
    let is_lent = |folder: &Path| {
        environment.var("npm_execpath").is_some() && folder.ends_with("node_modules/.bin")
    };
    let folders = env::split_paths(environment.var("PATH").unwrap_or_default());
    let path = env::join_paths(folders.filter(|it| it.is_absolute() && !is_lent(it)));
    Ok(environment.with_var("PATH", path.into_diagnostic()?))
}
