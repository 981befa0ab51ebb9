//! A resident host's plugins: brought up to date before each message, with the user kept informed.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use hookhost::discovery::SkipReason;
use hookhost::{Host, Status};
use hookhost_bridge::{Agent, Bridge, Message, Sessions, ToolQuery, ToolReply, Toolbox};
use tokio::sync::OnceCell;

use super::place::Place;
use super::protocol::{self, Header, Reply, ToolHeader};
use super::unshown::Unshown;
use crate::agents::flags::HookFlags;
use crate::agents::protection::protect;
use crate::agents::settings::missing_server;
use crate::app::App;
use crate::decisions::Desk;
use crate::session::Recorder;
use crate::terminal::plain;

/// Past this many sessions, all are told again rather than kept in memory.
const SESSIONS: usize = 1000;

pub(super) struct Plugins<'a> {
    app: &'a App,
    flags: &'a HookFlags,
    place: Place,
    own_variables: BTreeMap<String, String>,
    loaded: OnceCell<(Host, Bridge)>,
    /// What each session has been told of all that is still true.
    told: Mutex<HashMap<String, Vec<String>>>,
    unshown: Unshown,
}

impl<'a> Plugins<'a> {
    pub(super) fn new(app: &'a App, flags: &'a HookFlags, place: Place) -> Self {
        Self {
            app,
            flags,
            place,
            own_variables: protocol::variables(),
            loaded: OnceCell::new(),
            told: Mutex::default(),
            unshown: Unshown::default(),
        }
    }

    /// Answers a message from a hook that sent this `header`. If the hook is
    /// `abandoned` first, plugins hear no more of it and there is no reply.
    pub(super) async fn answer(
        &self,
        message: Message,
        header: &Header,
        abandoned: impl Future<Output = ()>,
    ) -> miette::Result<Option<Reply>> {
        // The first load goes on even so, or a slow one would start over with each hook.
        let (host, bridge) = self.loaded.get_or_try_init(|| self.load()).await?;
        let message = &message.with_environment(|name| header.variables.get(name).cloned());
        let reply = async {
            // Not a watcher: an edit or a revoked trust must count from the very next message.
            // An error is among the notices.
            if let Ok(Some(_)) = host.refresh().await {
                bridge.forget_answers();
            }
            let read_by_config = host.config_variables();
            let differs =
                |name: &String| header.variables.get(name) != self.own_variables.get(name);
            if read_by_config.iter().any(differs) {
                return Reply::DependsOn(read_by_config.into_iter().collect());
            }
            let must_be_trusted = header.is_required && message.event().is_guarded();
            if let Some(fault) = must_be_trusted.then(|| lack_of_trust(host)).flatten() {
                return Reply::Failed(fault);
            }
            let time_left =
                |due: SystemTime| due.duration_since(SystemTime::now()).unwrap_or_default();
            let time_left = header.due.map_or(self.flags.deadline, time_left);
            let answer = bridge.answer_within(message, time_left).await;
            let starting = message
                .event()
                .sender()
                .filter(|_| message.starts_session());
            let unoffered =
                starting.and_then(|it| missing_server(it, &host.plugins(), host.directory()));
            let news = self.news(host, message).into_iter().chain(unoffered);
            let answer = news.fold(answer, |answer, it| {
                answer.with_notice(format_args!("hookhost: {it}"))
            });
            Reply::Answer(self.unshown.carry(message, answer))
        };
        tokio::select! {
            biased;
            // Plugins set up and tidy up around a session, however late they hear of it.
            () = abandoned, if !message.starts_session() && !message.event().ends_session() => Ok(None),
            reply = reply => Ok(Some(reply)),
        }
    }

    /// Answers `hookhost mcp`. If that gives up first, the tool is cancelled and there is no reply.
    pub(super) async fn serve_tools(
        &self,
        query: &ToolQuery,
        header: &ToolHeader,
        abandoned: impl Future<Output = ()>,
    ) -> Option<Result<ToolReply, String>> {
        if !self.are_loaded() && matches!(query, ToolQuery::Claim(_) | ToolQuery::Look) {
            return Some(Ok(ToolReply::Unknown));
        }
        let (host, bridge) = match self.loaded.get_or_try_init(|| self.load()).await {
            Ok(loaded) => loaded,
            Err(error) => return Some(Err(crate::agents::describe(&error))),
        };
        let reply = async {
            if header.is_required && matches!(query, ToolQuery::Call(_)) {
                bridge.ask(&ToolQuery::Look).await?;
                lack_of_trust(host).map_or(Ok(()), Err)?;
            }
            bridge.ask(query).await
        };
        tokio::select! {
            biased;
            () = abandoned => None,
            reply = reply => Some(reply),
        }
    }

    /// Whether plugins here see the variables of this hook, but for its shell's and its agent's own.
    pub(super) fn have_variables_of(&self, header: &Header) -> bool {
        let programs = Agent::ALL.iter().filter_map(|agent| agent.settings());
        let programs = programs.flat_map(|settings| settings.programs);
        let prefixes = Vec::from_iter(programs.map(|name| name.to_uppercase()));
        header.variables.iter().all(|(name, value)| {
            self.own_variables.get(name) == Some(value)
                || ["_", "SHLVL", "PWD", "OLDPWD"].contains(&name.as_str())
                || prefixes.iter().any(|it| name.starts_with(it))
        })
    }

    pub(super) fn are_loaded(&self) -> bool {
        self.loaded.initialized()
    }

    pub(super) async fn shutdown(&self) {
        if let Some((host, _)) = self.loaded.get() {
            host.shutdown().await;
        }
    }

    async fn load(&self) -> miette::Result<(Host, Bridge)> {
        let recorder = self
            .flags
            .record
            .as_deref()
            .map(Recorder::open)
            .transpose()?;
        let desk = Desk::for_host(&self.app.directory, !self.flags.no_log)?;
        let sessions = Sessions::stored_in(self.place.sessions_path());
        let mut limits = self.app.options.limits();
        limits.turn_end_timeout = self.flags.deadline;
        let builder = (sessions.attach(self.app.builder()?))
            .limits(limits)
            .require_trust(true)
            .remember_guards(true)
            .outlast_broken_config();
        let host = protect(builder, self.app)?.build().await?;
        let bridge = crate::agents::bridge(self.app, &host, recorder.map(Arc::new))
            .clerk(desk)
            .sessions(sessions)
            .max_continuations(self.flags.max_continuations)
            .prefix_commands(self.flags.prefix_commands);
        Ok((host, bridge))
    }

    /// The host's notices that this session has not had yet.
    fn news(&self, host: &Host, message: &Message) -> Vec<String> {
        let mut notices = host.notices();
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        let mut known = told.remove(message.session_id()).unwrap_or_default();
        let departures = host.earlier_departures();
        if message.starts_session() {
            known.clone_from(&departures);
        }
        notices.extend(departures);
        if notices.is_empty() {
            return notices;
        }
        if told.len() >= SESSIONS {
            told.clear();
        }
        told.insert(message.session_id().to_owned(), notices.clone());
        notices.retain(|notice| !known.contains(notice));
        if !notices.is_empty() && host.plugins().iter().any(|it| it.status != Status::Loaded) {
            notices.push(format!(
                "the log is {}",
                plain(self.place.log_path().display())
            ));
        }
        notices
    }
}

/// Why plugins of the project wait for trust or are switched off, with the fix, if any are.
fn lack_of_trust(host: &Host) -> Option<String> {
    let folder = host.directory().display();
    host.skipped().iter().find_map(|skipped| match skipped.reason {
        SkipReason::Untrusted => Some(format!(
            "this project has plugins but is not trusted, and the hook has --required; the user \
             must run `hookhost trust` in {}",
            plain(&folder)
        )),
        SkipReason::Redirected(variable @ "XDG_DATA_HOME") => Some(format!(
            "{variable} hides the trust in this project, and the hook has --required; unset it"
        )),
        SkipReason::Disabled(variable) => Some(format!(
            "{variable} turns plugins off, and the hook has --required; unset it"
        )),
        _ => None,
    })
}
