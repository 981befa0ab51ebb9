//! A resident host's plugins: brought up to date before each message, with the user kept informed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hookhost::discovery::SkipReason;
use hookhost::{Builder, Host};
use hookhost_bridge::{Bridge, Message};
use tokio::sync::Mutex;

use super::protocol::{self, Reply};
use crate::app::App;
use crate::session::Recorder;
use crate::terminal::{excerpt, plain};

/// How many skipped plugins a notice names.
const NAMED: usize = 10;

pub(super) struct Plugins<'a> {
    app: &'a App,
    record: Option<&'a Path>,
    log: PathBuf,
    own_variables: BTreeMap<String, String>,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    builder: Builder,
    host: Host,
    bridge: Bridge,
    read_by_config: BTreeSet<String>,
    /// What each session was last told.
    told: HashMap<String, Vec<String>>,
}

impl<'a> Plugins<'a> {
    pub(super) fn new(app: &'a App, record: Option<&'a Path>, log: PathBuf) -> Self {
        Self {
            app,
            record,
            log,
            own_variables: protocol::variables(),
            loaded: Mutex::default(),
        }
    }

    /// Answers a message from a hook whose environment has these `variables`.
    pub(super) async fn answer(
        &self,
        message: &Message,
        variables: &BTreeMap<String, String>,
    ) -> miette::Result<Reply> {
        let mut turn = self.loaded.lock().await;
        let loaded = match &mut *turn {
            Some(loaded) => loaded,
            none => none.insert(self.load().await?),
        };
        // Not a watcher: an edit or a revoked trust must count from the very next message.
        if loaded.host.refresh().await?.is_some() {
            loaded.read_by_config = loaded.builder.plan()?.variables;
        }
        let differs = |name: &String| variables.get(name) != self.own_variables.get(name);
        if loaded.read_by_config.iter().any(differs) {
            return Ok(Reply::DependsOn(
                loaded.read_by_config.iter().cloned().collect(),
            ));
        }
        let (bridge, notices) = (loaded.bridge.clone(), self.news(loaded, message));
        drop(turn);

        let answer = bridge.answer(message).await;
        Ok(Reply::Answer(
            notices
                .iter()
                .fold(answer, |answer, it| answer.with_notice(it)),
        ))
    }

    pub(super) async fn are_loaded(&self) -> bool {
        self.loaded.lock().await.is_some()
    }

    pub(super) async fn shutdown(&self) {
        if let Some(loaded) = &*self.loaded.lock().await {
            loaded.host.shutdown().await;
        }
    }

    async fn load(&self) -> miette::Result<Loaded> {
        let recorder = self.record.map(Recorder::open).transpose()?;
        let builder = self
            .app
            .builder()?
            .require_trust(true)
            .remember_guards(true);
        let read_by_config = builder.plan()?.variables;
        let host = builder.clone().build().await?;
        Ok(Loaded {
            bridge: super::bridge(self.app, &host, recorder.map(Arc::new)),
            builder,
            host,
            read_by_config,
            told: HashMap::new(),
        })
    }

    /// What is not running, unless this session has been told so already.
    fn news(&self, loaded: &mut Loaded, message: &Message) -> Vec<String> {
        let notices = self.notices(&loaded.host);
        let session = message.session_id();
        let before = match notices.is_empty() {
            true => loaded.told.remove(session),
            false => loaded.told.insert(session.to_owned(), notices.clone()),
        };
        let is_known = before.as_ref() == Some(&notices) && !message.starts_session();
        if is_known { Vec::new() } else { notices }
    }

    fn notices(&self, host: &Host) -> Vec<String> {
        let (mut notices, mut untrusted) = (Vec::new(), Vec::new());
        for plugin in host.plugins() {
            // A misspelt hook in a file of the user's own leaves a guard that guards nothing.
            let is_local = plugin.version.is_none();
            if let Some(warning) = plugin
                .warnings
                .first()
                .filter(|_| is_local && plugin.guards.is_empty())
            {
                notices.push(format!(
                    "hookhost: {}: {}",
                    plain(&plugin.id),
                    excerpt(warning, 400)
                ));
            }
            if let Some(error) = plugin.error {
                let (id, log) = (plain(plugin.id), plain(self.log.display()));
                let error = excerpt(&error.replace('\n', " "), 400);
                notices.push(format!(
                    "hookhost: {id} failed to load: {error} (log: {log})"
                ));
            }
        }
        for skipped in host.skipped() {
            let source = excerpt(&skipped.source.to_string(), 200);
            match skipped.reason {
                SkipReason::Untrusted => untrusted.push(source),
                reason @ SkipReason::BrokenConfig(_) => {
                    notices.push(format!("hookhost: skipped {source}: {}", plain(reason)));
                }
                _ => {}
            }
        }
        if !untrusted.is_empty() {
            let more = untrusted.len().saturating_sub(NAMED);
            untrusted.truncate(NAMED);
            untrusted.extend((more > 0).then(|| format!("{more} more")));
            notices.push(format!(
                "hookhost: this project is not trusted, so these were skipped: {}. To run them, \
                 run `hookhost trust` in {}",
                untrusted.join(", "),
                plain(host.directory().display()),
            ));
        }
        notices
    }
}
