//! The plugins that an agent's hooks would run here. Most about them shows only once they load.

use hookhost::PluginReport;
use hookhost::discovery::{IsolationNote, SkipReason, Skipped};

use super::describe;
use crate::app::{App, with_host};
use crate::terminal::log;

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) plugins: Vec<PluginReport>,
    pub(crate) skipped: Vec<Skipped>,
    /// What waits for approval in a pinned project.
    pub(crate) pin_notice: Option<String>,
    pub(crate) isolation_notes: Vec<IsolationNote>,
    /// The settings turn self-protection off.
    pub(crate) is_unprotected: bool,
    /// Why no plugin could be tried.
    pub(crate) failure: Option<String>,
}

impl Survey {
    /// Loads none that waits for trust.
    pub(crate) async fn take(app: &App) -> Self {
        let _left_to_check = log::divert(drop);
        let survey = async {
            let builder = app.builder()?.strict(false).require_trust(true);
            let is_unprotected = builder.plan().is_ok_and(|it| !it.settings.protect);
            with_host(builder, async |host| {
                Ok(Self {
                    plugins: host.plugins(),
                    skipped: host.skipped(),
                    pin_notice: host.pin_notice(),
                    isolation_notes: host.isolation_notes(),
                    is_unprotected,
                    failure: None,
                })
            })
            .await
        };
        survey.await.unwrap_or_else(|error| Self {
            failure: Some(describe(&error)),
            ..Self::default()
        })
    }

    pub(crate) fn waits_for_trust(&self) -> bool {
        (self.skipped.iter()).any(|it| it.reason == SkipReason::Untrusted)
    }
}
