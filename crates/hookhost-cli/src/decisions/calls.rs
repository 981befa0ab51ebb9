//! When each agent last called in a project: the time of an empty file beside the project's hosts.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hookhost::discovery::Environment;

use crate::resident::place::Place;

/// How the session id of `doctor`'s own message starts. That is no agent's call, and no decision.
pub(crate) const PROBE_SESSION: &str = "hookhost-doctor";

/// When `agent` (such as `claude-code` or `opencode`) last sent a message in the project at `root`.
pub(crate) fn last_call(environment: &Environment, agent: &str, root: &Path) -> Option<SystemTime> {
    let marker = marker(&Place::of(root, environment), agent);
    marker.metadata().ok()?.modified().ok()
}

pub(super) fn note_call(place: &Place, agent: &str) {
    let touched = super::open_private(&marker(place, agent))
        .and_then(|file| file.set_modified(SystemTime::now()));
    if let Err(cause) = touched {
        tracing::debug!("cannot note that {agent} called: {cause}");
    }
}

fn marker(place: &Place, agent: &str) -> PathBuf {
    place.path().join(format!("{agent}.called"))
}
