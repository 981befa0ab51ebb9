//! The engine's thread: it reads a request, makes the call and writes the answer, with no hop between.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;
use std::time::Instant;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use hookhost_bus::script::{Answer, Failure};
use hookhost_bus::tools::CancellationToken;
use hookhost_bus::{Bus, Settings};
use hookhost_context::Context;
use hookhost_js::apart::{self, Apart, Task};
use hookhost_js::{Config, LocalEngine, Module, Script, SourceFile};
use serde_json::Value;

use super::RealPath;
use super::host::{self, Host};
use super::line::{self, Line, Message};
use crate::wire::{Files, Kind, LOAD, Loaded, Note, Offers, Request, Setup, Unloaded};

const TASKS: [&str; 3] = ["auth", "giveUpAddress", "tool"];

struct Server {
    line: Arc<Line>,
    engine: LocalEngine,
    context: Context,
    script: RefCell<Option<Script>>,
    /// The plugin offers something other than the host was last told.
    has_changed: Arc<AtomicBool>,
    /// What aborts each task in progress.
    tasks: RefCell<BTreeMap<u64, CancellationToken>>,
    /// A hook was answered since the last wait, and the next may follow at once.
    was_called: Cell<bool>,
}

/// Serves until the host has gone. An error is why the plugin could not even be tried.
pub(super) async fn serve(
    line: Arc<Line>,
    setup: Setup,
    transcript: Vec<u8>,
    real_path: RealPath,
) -> Result<(), String> {
    let watch = line.watch().map_err(|cause| cause.to_string())?;
    let server = &Server::new(line, &setup, transcript, real_path)?;
    let mut work = FuturesUnordered::from_iter([server.load(setup).boxed_local()]);
    let mut telling = None;
    let requests = poll_fn(|cx| {
        // Each request starts before the next is read, which keeps their order.
        loop {
            while let Poll::Ready(Some(())) = work.poll_next_unpin(cx) {}
            match server.line.poll_message(&watch, cx) {
                Poll::Ready(Ok(message)) => work.push(server.handle(message).boxed_local()),
                Poll::Ready(Err(_)) => return Poll::Ready(()),
                Poll::Pending => return Poll::Pending,
            }
        }
    });
    let mut driven = pin!(server.engine.run_until(requests));
    poll_fn(|cx| {
        let ended = driven.as_mut().poll(cx);
        // A timer can bring news too, with no answer for it to precede.
        if telling.is_none() && server.has_news() {
            telling = Some(server.tell_news().boxed_local());
        }
        telling.take_if(|it| it.poll_unpin(cx).is_ready());
        if server.was_called.take() {
            server.line.linger();
        }
        ended
    })
    .await;
    Ok(())
}

impl Server {
    fn new(
        line: Arc<Line>,
        setup: &Setup,
        transcript: Vec<u8>,
        real_path: RealPath,
    ) -> Result<Self, String> {
        let mut settings = Settings::new(&setup.directory);
        settings.home.clone_from(&setup.home);
        settings.limits = setup.limits;
        settings.real_path = Some(real_path);
        let context = host::context(&line, setup)?;
        let has_changed = Arc::new(AtomicBool::new(false));

        // No handler is put on this bus. The engine's ops take their settings from it.
        let mut config = Config::new(Bus::new(settings), context.clone());
        config.cache_dir = Some(setup.cache_dir.clone());
        (config.prefer_setup, config.skip_setup) = (setup.prefer_setup, setup.skip_setup);
        let (flag, teller) = (has_changed.clone(), line.clone());
        config.on_change = Some(Arc::new(move || flag.store(true, Relaxed)));
        let apart = Apart {
            services: Arc::new(Host(line.clone())),
            may_change: setup.confinement.grants().may_change(),
            // A new process gives back all memory, which a new engine would not.
            on_break: Arc::new(move |cause| {
                teller.tell(&Note::Broken(cause.into()));
                loop {
                    std::thread::park();
                }
            }),
        };
        let transcript = line::parse(&transcript).unwrap_or_default();
        Ok(Self {
            engine: apart::engine(config, apart, transcript).map_err(|it| it.to_string())?,
            line,
            context,
            script: RefCell::default(),
            has_changed,
            tasks: RefCell::default(),
            was_called: Cell::new(false),
        })
    }

    async fn load(&self, setup: Setup) {
        for root in setup.fallback_roots {
            self.engine.handle().add_fallback_root(root).await;
        }
        let mut module = Module::new(setup.id, setup.path);
        (module.options, module.tool_name) = (setup.options, setup.tool_name);
        let loaded = match self.engine.handle().load(module).await {
            Ok(script) => {
                self.tell_files(Some(script.sources())).await;
                self.tell_transcript();
                let offers = offers(&script);
                self.script.replace(Some(script));
                Ok(offers)
            }
            Err(error) => {
                self.tell_files(Some(error.sources)).await;
                Err(Unloaded {
                    failure: error.failure,
                    missing_packages: error.missing_packages,
                })
            }
        };
        if let Err(cause) = self.line.send(Kind::Reply, LOAD, &loaded) {
            let unsent = Loaded::Err(format!("what it offers cannot be sent: {cause}").into());
            let _host_is_gone = self.line.send(Kind::Reply, LOAD, &unsent);
        }
    }

    async fn handle(&self, Message { kind, number, body }: Message) {
        match kind {
            Kind::Cancel => {
                return self
                    .tasks
                    .borrow()
                    .get(&number)
                    .into_iter()
                    .for_each(|it| it.cancel());
            }
            Kind::Queued => drop(self.line.send(Kind::Began, number, &())),
            _ => {}
        }
        let request = line::parse(&body);
        drop(body);
        let script = self.script.borrow().clone();
        let answer = match (request, script) {
            (Ok(Request::Call(call)), Some(script)) => {
                let answer = apart::call(&self.engine, &script, call).await;
                self.was_called.set(true);
                answer
            }
            (Ok(request), script) => Box::pin(self.run(number, request, script)).await.into(),
            (Err(cause), _) => Err(Failure::Broken(cause)).into(),
        };
        if self.has_news() {
            Box::pin(self.tell_news()).await;
        }
        if let Err(cause) = self.line.send(Kind::Reply, number, &answer) {
            let failure = Failure::Broken(format!("its answer cannot be sent: {cause}"));
            let _host_is_gone = (self.line).send(Kind::Reply, number, &Answer::from(Err(failure)));
        }
    }

    async fn run(
        &self,
        number: u64,
        request: Request<'_>,
        script: Option<Script>,
    ) -> Result<Value, Failure> {
        let engine = self.engine.handle();
        let unloaded = || Failure::Broken("the plugin was unloaded".into());
        match request {
            Request::Call(_) => return Err(unloaded()),
            Request::Task {
                name,
                argument,
                timeout,
            } => {
                let name = TASKS.into_iter().find(|it| *it == name);
                let (name, script) = name.zip(script).ok_or_else(unloaded)?;
                let task = Task::new(name, argument, timeout);
                self.tasks.borrow_mut().insert(number, task.abort.clone());
                let outcome = apart::instance(&script).run(task).await;
                self.tasks.borrow_mut().remove(&number);
                return outcome;
            }
            Request::Refresh => {
                let script = script.ok_or_else(unloaded)?;
                engine.refresh().await;
                self.tell_files(Some(script.sources())).await;
                return Ok(script.is_stale().into());
            }
            Request::SyntaxError(file) => return Ok(engine.syntax_error(file).await.into()),
            Request::Flush => engine.flush().await,
            Request::Drain => loop {
                let shell = self.context.shell();
                let started = shell.started();
                shell.drain().await;
                engine.flush().await;
                if shell.started() == started {
                    break;
                }
            },
            Request::StopAfter(times) => {
                let moments = times.into_iter().map(|time| Instant::now() + time);
                apart::stop_code_at(&self.engine, moments.collect());
            }
            Request::Dispose => {
                drop((script, self.script.take()));
                engine.flush().await;
            }
            Request::End(budget) => engine.shutdown(budget, &[], async {}).await,
        }
        Ok(Value::Null)
    }

    fn has_news(&self) -> bool {
        (self.has_changed.load(Relaxed) || self.engine.handle().has_new_imports())
            && self.script.borrow().is_some()
    }

    async fn tell_news(&self) {
        if self.has_changed.swap(false, Relaxed)
            && let Some(script) = &*self.script.borrow()
        {
            self.line.tell(&Note::Offers(offers(script)));
        }
        if self.engine.handle().has_new_imports() {
            self.tell_files(None).await;
            self.tell_transcript();
        }
    }

    async fn tell_files(&self, mut sources: Option<Vec<SourceFile>>) {
        let mut imports = self.engine.handle().local_files().await;
        imports.retain(|it| it.to_str().is_some());
        if let Some(sources) = &mut sources {
            sources.retain(|it| it.path.to_str().is_some());
        }
        self.line.tell(&Note::Files(Files { sources, imports }));
    }

    fn tell_transcript(&self) {
        let transcript = apart::transcript(&self.engine);
        let _read_from_disk_then = self.line.send(Kind::Transcript, 0, &transcript);
    }
}

fn offers(script: &Script) -> Offers {
    Offers {
        summary: (*apart::summary(script)).clone(),
        handlers: script.plugin().hooks().map(ToString::to_string).collect(),
    }
}
