//! What a message means for its session, and what the session adds to the answer.

mod context;
mod details;
mod idle;
mod inactive;
mod lifetime;
pub(super) mod todos;
mod variables;

use std::fmt::Display;
use std::time::Duration;

use hookhost::HookKind;
use tokio::time::{Instant, timeout_at};

pub(super) use self::details::describe;
use super::respond::Exchange;
use super::{Answer, Moment};
use crate::session::Session;

/// How long an answer waits for event handlers where all that they could add can also come later.
const BRIEFLY: Duration = Duration::from_secs(2);

/// When to stop waiting for event handlers, so that an answer that is due in `time` arrives.
pub(super) fn last_moment(time: Duration) -> Instant {
    let time = time.min(Duration::from_secs(24 * 60 * 60));
    Instant::now() + time.saturating_sub((time / 5).min(BRIEFLY))
}

impl Exchange<'_> {
    /// Brings the session up to the moment before this message.
    pub(super) async fn enter(&mut self) {
        self.log_inactive_hooks();
        self.bridge.configure().await;
        let (sessions, message) = (&self.bridge.sessions, self.message);
        if message.starts_afresh() {
            sessions.remove(message.own_session());
        }
        let parent = message.parent_session();
        let parent = parent.filter(|_| sessions.find(message.own_session(), |_| ()).is_none());
        let (fields, provider) = (&message.fields, self.agent.conversation.provider);
        let prompt = fields.prompt.as_deref();
        let prompt = prompt.filter(|_| message.event.moment == Moment::Prompt);
        let is_followed = sessions.are_followed(&self.bridge.host);
        self.is_echo = self.session(|session| {
            session.is_followed = is_followed;
            session.holds += 1;
            provider.clone_into(&mut session.state.provider);
            if let Some(model) = fields.model.as_str() {
                session.state.model = Some(model.to_owned());
            }
            session.entitle(fields.session_title.as_str().unwrap_or_default());
            session.take_echo(prompt)
        });
        self.is_entered = true;
        if let Some(parent) = parent {
            self.begin_subagent(parent).await;
        }
    }

    /// Adds to the answer what plugins asked of the session.
    pub(super) async fn leave(&mut self, mut answer: Answer) -> Answer {
        if let Some(halt) = self.halt().await {
            answer = answer.and(halt);
        }
        answer = answer.and(self.deliver().await);
        self.bridge
            .sessions
            .save(self.message.own_session(), &self.bridge.host);
        self.notices
            .extend(self.bridge.sessions.reports().take_lines());
        answer
    }

    /// Works on the session that the message is from.
    pub(super) fn session<T>(&self, work: impl FnOnce(&mut Session) -> T) -> T {
        self.bridge
            .sessions
            .open(self.message.own_session(), |session| {
                session.is_heard = self.bridge.host.listens(HookKind::Event);
                work(session)
            })
    }

    /// Changes the session, and lets plugins hear of it.
    pub(super) async fn advance<T>(&self, work: impl FnOnce(&mut Session) -> T) -> T {
        let (result, events) = self.session(|session| (work(session), session.take_events()));
        for event in events {
            self.emit(event).await;
        }
        result
    }

    /// The same for a session other than the message's, if it is known.
    async fn advance_other(&self, id: &str, work: impl FnOnce(&mut Session)) {
        let events = self.bridge.sessions.find(id, |session| {
            session.is_heard = self.bridge.host.listens(HookKind::Event);
            work(session);
            session.take_events()
        });
        for event in events.into_iter().flatten() {
            self.emit(event).await;
        }
    }

    /// Waits for the handlers of this session's events, but no longer than `patience`.
    async fn settle(&self, patience: Duration) {
        self.settle_all(&[self.message.own_session()], patience)
            .await;
    }

    async fn settle_all(&self, sessions: &[impl AsRef<str> + Sync], patience: Duration) {
        let until = self.last_moment.min(Instant::now() + patience);
        for id in sessions {
            let _unfinished = timeout_at(until, self.bridge.host.settle_session(id.as_ref())).await;
        }
    }

    fn log_once(&self, text: impl Display) {
        self.bridge
            .sessions
            .reports()
            .log_once(None, &text.to_string());
    }

    /// Logs a fault, and tells the user the first time in each session.
    fn tell_once(&mut self, fault: impl Display) {
        let fault = fault.to_string();
        self.log_once(&fault);
        if self.session(|session| session.is_news(&fault)) {
            self.tell(fault);
        }
    }
}

/// Also when the hook gives up, and the answer is dropped halfway.
impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if self.is_entered {
            let release = |it: &mut Session| it.holds = it.holds.saturating_sub(1);
            self.bridge
                .sessions
                .find(self.message.own_session(), release);
        }
    }
}
