//! An agent's sessions in OpenCode's terms. Nothing here knows any agent's format.

pub(crate) mod additions;
mod client;
mod history;
mod ids;
mod outbox;
mod reports;
mod state;
mod store;
mod tools;
mod turns;
pub(crate) mod variables;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use hookhost::context::Context;
use hookhost::{Builder, HookKind, Host};
use parking_lot::Mutex;
use tokio::sync::Notify;

use self::client::SessionClient;
pub(crate) use self::history::Entry;
use self::reports::Reports;
use self::state::Place;
use self::state::Prompt;
pub(crate) use self::state::Session;
use self::store::Store;
pub(crate) use self::tools::Ending;

/// How many sessions are kept, in memory and on disk. Subagents count too.
const KEPT: usize = 64;

/// Plugins with one of these hooks follow the conversation. Others only judge single actions.
const FOLLOWING: [HookKind; 5] = [
    HookKind::Event,
    HookKind::MessagesTransform,
    HookKind::SystemTransform,
    HookKind::SessionCompacting,
    HookKind::TextComplete,
];

/// What a [`Bridge`](crate::Bridge) knows of its agents' sessions. Clones share it.
///
/// [`attach`](Self::attach) it to the host's builder and give it to
/// [`Bridge::sessions`](crate::Bridge::sessions). Plugins can then read the session through
/// `client`, add to it, keep the agent working and show toasts.
#[derive(Clone, Default)]
pub struct Sessions(Arc<Shared>);

#[derive(Default)]
struct Shared {
    known: Mutex<HashMap<String, Session>>,
    place: OnceLock<Arc<Place>>,
    store: Option<Store>,
    reports: Reports,
    /// Whether a plugin has read a session through `client`.
    was_read: AtomicBool,
    prompted: Notify,
}

impl Sessions {
    /// Sessions that last as long as this value.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sessions that outlast the process, in a `folder` that is made private to the user. The
    /// files through which `shell.env` reaches a command go there too.
    pub fn stored_in(folder: impl Into<PathBuf>) -> Self {
        let store = Store::new(&folder.into());
        store.sweep(std::iter::empty());
        Self(Arc::new(Shared {
            store: Some(store),
            ..Shared::default()
        }))
    }

    /// Has these sessions answer the plugins' `client`, unless the builder is given another.
    pub fn attach(&self, builder: Builder) -> Builder {
        let sessions = self.clone();
        builder.client_before_standalone(move |standalone| {
            sessions.locate(&standalone);
            Arc::new(SessionClient::new(sessions.clone(), standalone))
        })
    }

    pub(crate) fn locate(&self, context: &Context) {
        self.0.place.get_or_init(|| Arc::new(Place::of(context)));
    }

    /// Works on the session with this id, which begins now if it is unknown.
    pub(crate) fn open<T>(&self, id: &str, work: impl FnOnce(&mut Session) -> T) -> T {
        let mut known = self.0.known.lock();
        if let Some(session) = known.get_mut(id) {
            return work(session);
        }
        let session = self.stored(id);
        let session = session.unwrap_or_else(|| Session::new(id, self.place()));
        work(admit(&mut known, session))
    }

    /// Works on the session with this id, if there is one.
    pub(crate) fn find<T>(&self, id: &str, work: impl FnOnce(&mut Session) -> T) -> Option<T> {
        let mut known = self.0.known.lock();
        match known.get_mut(id) {
            Some(session) => Some(work(session)),
            None => Some(work(admit(&mut known, self.stored(id)?))),
        }
    }

    /// What `pick` gives for each session, the latest first.
    pub(crate) fn each<T>(&self, pick: impl Fn(&Session) -> Option<T>) -> Vec<T> {
        let mut known = self.0.known.lock();
        if let Some(store) = &self.0.store {
            let room = KEPT.saturating_sub(known.len());
            let others = store.others(known.keys(), room, &self.place());
            known.extend(others.into_iter().map(|it| (it.state.id.clone(), it)));
        }
        let mut all = Vec::from_iter(known.values());
        all.sort_by_key(|it| std::cmp::Reverse(it.state.updated));
        all.into_iter().filter_map(pick).collect()
    }

    /// Whether any plugin of `host` may want to know what was said in a session.
    pub(crate) fn are_followed(&self, host: &Host) -> bool {
        self.0.was_read.load(Relaxed)
            || FOLLOWING.into_iter().any(|kind| host.listens(kind))
            || (host.listens(HookKind::ChatMessage) && has_flat_prompt_hook(host))
    }

    /// Stores what is new in a session, if any plugin may want it back.
    pub(crate) fn save(&self, id: &str, host: &Host) {
        if self.are_followed(host) {
            self.save_always(id);
        }
    }

    fn save_always(&self, id: &str) {
        let Some(store) = &self.0.store else {
            return;
        };
        let mut known = self.0.known.lock();
        // Subagents add sessions without end, and none of them announces a start.
        if known.get(id).is_some_and(|it| it.journal.is_stale()) {
            store.sweep(known.keys());
        }
        if let Some(Err(error)) = known.get_mut(id).map(|it| store.save(it)) {
            let folder = store.path().display();
            let fault = format!("sessions cannot be stored in {folder}: {error}");
            self.0.reports.log_once(None, &fault);
        }
    }

    /// Forgets a session, and deletes all that was stored for it.
    pub(crate) fn remove(&self, id: &str) {
        self.0.known.lock().remove(id);
        if let Some(store) = &self.0.store {
            store.remove(id);
        }
    }

    /// Deletes the stored sessions whose end was never announced.
    pub(crate) fn sweep(&self) {
        if let Some(store) = &self.0.store {
            store.sweep(self.0.known.lock().keys());
        }
    }

    /// The folder for a session's files, which may not exist yet.
    pub(crate) fn folder(&self, id: &str) -> Option<PathBuf> {
        Some(self.0.store.as_ref()?.folder(id))
    }

    /// Resolves once the session has a prompt that wants a reply.
    pub(crate) async fn prompted(&self, id: &str) {
        loop {
            let next = self.0.prompted.notified();
            if self.find(id, |it| it.owes_reply()) == Some(true) {
                return;
            }
            next.await;
        }
    }

    pub(crate) fn reports(&self) -> &Reports {
        &self.0.reports
    }

    fn stored(&self, id: &str) -> Option<Session> {
        self.0.store.as_ref()?.load(id, &self.place())
    }

    fn place(&self) -> Arc<Place> {
        let place = self.0.place.get();
        Arc::clone(place.expect("both ways in, a bridge and a client, locate the sessions first"))
    }
}

/// Adds a session. Where one must make room, it is a finished subagent, or else the least recent.
fn admit(known: &mut HashMap<String, Session>, session: Session) -> &mut Session {
    if known.len() >= KEPT {
        let worth = |it: &&Session| {
            let state = &it.state;
            (state.parent.is_none() || state.is_busy, state.updated)
        };
        if let Some(id) = known
            .values()
            .min_by_key(worth)
            .map(|it| it.state.id.clone())
        {
            known.remove(&id);
        }
    }
    known.entry(session.state.id.clone()).or_insert(session)
}

/// `message.onSend` hears prompts too, but it is a guard.
fn has_flat_prompt_hook(host: &Host) -> bool {
    let mut hooks = host.plugins().into_iter().flat_map(|plugin| plugin.hooks);
    hooks.any(|hook| hook == HookKind::ChatMessage.name())
}

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sessions").finish_non_exhaustive()
    }
}
