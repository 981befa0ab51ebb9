//! The bus: registered plugins and the ways to reach them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwap;
use dashmap::DashMap;
use parking_lot::Mutex;
use tracing::Instrument;

use crate::dispatch::{Run, unanswered};
use crate::events::{Delivery, Queue};
use crate::hooks::Event;
use crate::script::{Failure, Session, ShellReader, Unavailable};
use crate::table::{Owner, Table};
use crate::{HookKind, Limits, Payload, Plugin, Stats, Step, Verdict};

/// How a [`Bus`] behaves. Start from [`Settings::new`] and set the fields you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The absolute folder that relative paths in tool calls start from.
    pub directory: PathBuf,
    /// What `~` and `$HOME` stand for in shell commands. Without it, such words are dynamic.
    pub home: Option<PathBuf>,
    /// The bus applies `hook_timeout` and `max_queued_events`.
    pub limits: Limits,
    /// Lets a returned "allow" answer `permission.ask`. Off by default, because most guards
    /// return it for everything that they do not block.
    pub allow_answers_prompts: bool,
    /// Follows symlinks, so that path guards are asked about the target too. The bus itself reads
    /// no files; the `hookhost` crate sets this.
    pub real_path: Option<fn(&Path) -> Option<PathBuf>>,
    /// Gives the files in a folder that a `grep` call with these arguments would show, or why that
    /// cannot be told, so that `permission.read` is asked about them. The `hookhost` crate sets this.
    #[doc(hidden)]
    pub matching_files: Option<crate::paths::MatchingFiles>,
    /// Gives the files that these absolute shell patterns match, or why that cannot be told. The
    /// `hookhost` crate sets this.
    #[doc(hidden)]
    pub expand_patterns: Option<crate::paths::ExpandPatterns>,
}

impl Settings {
    /// The defaults, for an agent that works in `directory`.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            home: None,
            limits: Limits::default(),
            allow_answers_prompts: false,
            real_path: None,
            matching_files: None,
            expand_patterns: None,
        }
    }
}

/// Passes actions through plugins, in order. Clones share the plugins.
///
/// No lock is held while a handler awaits, so a handler may dispatch in turn. Events and handlers
/// that await need a Tokio runtime with timers.
#[derive(Clone)]
pub struct Bus(Arc<Shared>);

struct Shared {
    settings: Settings,
    shell_reader: Arc<ShellReader>,
    table: ArcSwap<Table>,
    /// Copies of the table's masks, so that an unheard hook costs one load.
    heard: AtomicU64,
    scripted: AtomicU64,
    /// Keeps the masks and the table from two writers apart.
    publishing: Mutex<()>,
    owners: DashMap<Arc<str>, Arc<Owner>>,
    queue: Queue,
}

impl Bus {
    /// A bus with no plugins.
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Shared {
            queue: Queue::new(&settings.limits),
            shell_reader: Arc::new(ShellReader::new(&settings)),
            settings,
            table: ArcSwap::default(),
            heard: AtomicU64::new(0),
            scripted: AtomicU64::new(0),
            publishing: Mutex::default(),
            owners: DashMap::new(),
        }))
    }

    /// Replaces all plugins in one step. A dispatch sees the old list or the new one, never a mix.
    pub fn set_plugins<'a>(&self, plugins: impl IntoIterator<Item = &'a Plugin>) {
        let shared = &*self.0;
        let _one_writer = shared.publishing.lock();
        let mut table = Table::default();
        let mut ids = Vec::new();
        for plugin in plugins {
            let owner = shared.owners.entry(plugin.id.clone()).or_insert_with(|| {
                Arc::new(Owner {
                    id: plugin.id.clone(),
                    counters: <_>::default(),
                    lane: <_>::default(),
                })
            });
            table.add(plugin, &owner);
            ids.push(&plugin.id);
        }
        // The masks cover both tables during the swap, so a guard is never skipped.
        let (heard, scripted) = (table.heard, table.scripted);
        shared.heard.fetch_or(heard, Ordering::SeqCst);
        shared.scripted.fetch_or(scripted, Ordering::SeqCst);
        shared.table.store(Arc::new(table));
        shared.heard.store(heard, Ordering::SeqCst);
        shared.scripted.store(scripted, Ordering::SeqCst);
        shared.owners.retain(|id, _| ids.contains(&id));
    }

    /// The settings that the bus was made with.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// Whether any handler could hear this hook. If not, a host can skip building its payload.
    #[inline]
    pub fn listens(&self, kind: HookKind) -> bool {
        self.0.heard.load(Ordering::Acquire) & kind.bit() != 0
    }

    /// Passes a hook through its handlers, which may change it, and gives their combined verdict.
    ///
    /// An event is only queued, as by [`emit`](Self::emit).
    pub async fn dispatch(&self, hook: &mut impl AsMut<Payload>) -> Verdict {
        let payload = hook.as_mut();
        if let Some(verdict) = self.try_dispatch(payload, None).await {
            return verdict;
        }
        let failure = Failure::Broken("its script engine is not attached to this dispatch".into());
        self.dispatch_in(&mut Unavailable(failure), payload, None)
            .await
    }

    /// Queues an event. This waits only while the queue is full, and never inside a handler.
    pub async fn emit(&self, event: Event) {
        let _queued = self.dispatch(&mut Payload::from(event)).await;
    }

    /// Waits until no event is queued or being handled.
    pub async fn settle(&self) {
        self.0.queue.settle().await;
    }

    /// Like [`settle`](Self::settle), but passes over the events of other sessions.
    #[doc(hidden)]
    pub async fn settle_session(&self, id: &str) {
        self.0.queue.settle_session(id).await;
    }

    /// The counters of the plugin with this id.
    pub fn stats(&self, plugin: &str) -> Option<Stats> {
        self.0.owners.get(plugin).map(|owner| owner.counters.read())
    }
}

/// For the adapter of a script engine.
#[doc(hidden)]
impl Bus {
    /// Whether dispatching this hook needs the engine. Queueing an event never does.
    #[inline]
    pub fn needs_engine(&self, kind: HookKind) -> bool {
        kind != HookKind::Event && self.0.scripted.load(Ordering::Acquire) & kind.bit() != 0
    }

    /// What parses commands for this bus's guards.
    pub fn shell_reader(&self) -> &ShellReader {
        &self.0.shell_reader
    }

    /// Dispatches without an engine, or gives `None` and runs nothing if a script handler listens.
    pub async fn try_dispatch(
        &self,
        payload: &mut Payload,
        steps: Option<&mut Vec<Step>>,
    ) -> Option<Verdict> {
        let kind = payload.kind();
        if !self.listens(kind) {
            return Some(unanswered(payload));
        }
        let table = self.0.table.load_full();
        if kind != HookKind::Event && table.scripted & kind.bit() != 0 {
            return None;
        }
        let mut no_engine = Unavailable(Failure::Broken(String::new()));
        Some(self.run(&table, &mut no_engine, payload, steps).await)
    }

    /// Dispatches with `session` for the script handlers. Each handler's call is added to `steps`.
    pub async fn dispatch_in(
        &self,
        session: &mut impl Session,
        payload: &mut Payload,
        steps: Option<&mut Vec<Step>>,
    ) -> Verdict {
        if !self.listens(payload.kind()) {
            return unanswered(payload);
        }
        self.run(&self.0.table.load_full(), session, payload, steps)
            .await
    }

    async fn run(
        &self,
        table: &Table,
        session: &mut impl Session,
        payload: &mut Payload,
        steps: Option<&mut Vec<Step>>,
    ) -> Verdict {
        let span = tracing::debug_span!("dispatch", hook = payload.kind().name());
        if payload.kind() == HookKind::Event {
            self.0
                .queue
                .push(table.chain(HookKind::Event), payload)
                .instrument(span)
                .await;
            return Verdict::none();
        }
        let run = Run::new(
            &self.0.settings,
            &self.0.shell_reader,
            session,
            payload,
            steps,
        );
        if span.is_disabled() {
            return run.through(table).await;
        }
        run.through(table).instrument(span).await
    }

    /// The events that are waiting for script handlers now, oldest first. An engine must start
    /// these before it begins a dispatch.
    #[inline]
    pub fn deliveries(&self) -> impl Iterator<Item = Delivery> {
        self.0.queue.script_deliveries()
    }

    /// Resolves when [`deliveries`](Self::deliveries) may have something new.
    pub async fn delivery_queued(&self) {
        self.0.queue.script_event_queued().await;
    }
}

impl fmt::Debug for Bus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bus")
            .field("settings", &self.0.settings)
            .finish_non_exhaustive()
    }
}
