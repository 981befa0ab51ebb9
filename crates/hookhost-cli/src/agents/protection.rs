//! What self-protection covers beyond the plugins: all that makes an agent call us.

use std::path::{Path, PathBuf};

use hookhost::Builder;
use hookhost::discovery::Environment;
use hookhost_bridge::Agent;
use hookhost_bridge::agent_settings::{Base, Layer, Settings};

use super::program;
use super::settings::Places;
use crate::app::App;

/// Turns self-protection on, for the hook settings of every agent and for this program too.
pub(crate) fn protect(builder: Builder, app: &App) -> miette::Result<Builder> {
    let places = Places::of(&app.directory, Environment::from_process())?;
    let agents = Agent::ALL.iter().filter_map(|agent| agent.settings());
    let files = agents.flat_map(|settings| hook_settings(settings, &places));
    let files = files.chain(std::env::current_exe());
    let files = files.chain([program::kept_path(&places.environment)]);
    Ok(builder.protect_guards(true).protect_files(files))
}

/// The project's files are relative.
fn hook_settings(settings: &Settings, places: &Places) -> Vec<PathBuf> {
    let layers = settings.layers.iter().map(|&Layer(base, path)| match base {
        Base::Machine(variable) => {
            let named = variable.and_then(|name| places.environment.var(name));
            named.unwrap_or(path.as_ref()).into()
        }
        Base::User => places.home(settings).join(path),
        Base::Folder | Base::Checkout | Base::Repository => path.into(),
    });
    // An agent that gives us a file of our own reads every file beside it too.
    let widen = |file: PathBuf| match file.ends_with("hooks/hookhost.json") {
        true => file.parent().map(Path::to_owned).unwrap_or_default(),
        false => file,
    };
    let ours = [settings.project_file.into(), places.global_file(settings)];
    let trust = settings.trust_file.map(|it| places.home(settings).join(it));
    // A variable can drop plugins. A plain `.env` is the application's, and is edited every day.
    let own_variables = settings.env_files.iter().filter(|it| it.contains('/'));
    let variables = own_variables.flat_map(|it| [it.into(), places.environment.home().join(it)]);
    let files = layers.chain(ours.map(widen)).chain(trust);
    files.chain(variables).collect()
}
