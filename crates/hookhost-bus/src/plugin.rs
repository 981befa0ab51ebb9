//! A plugin: an id, its handlers and its tools.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;

use crate::hooks::Subject;
use crate::script::{Remote, ScriptHandler};
use crate::tools::{Tool, ToolSpec};
use crate::{HookPoint, Payload, Verdict};

/// Any error. From a handler, it denies as a JavaScript plugin's throw does, and its cause is
/// [`Cause::Crash`](crate::Cause::Crash).
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What a closure may return as a handler: `()`, a [`Verdict`], or an `Option` or `Result` of those.
pub trait IntoVerdict {
    /// Converts the handler's return value.
    ///
    /// # Errors
    /// If the handler failed.
    fn into_verdict(self) -> Result<Verdict, BoxError>;
}

impl IntoVerdict for () {
    fn into_verdict(self) -> Result<Verdict, BoxError> {
        Ok(Verdict::none())
    }
}

impl IntoVerdict for Verdict {
    fn into_verdict(self) -> Result<Verdict, BoxError> {
        Ok(self)
    }
}

impl<T: IntoVerdict> IntoVerdict for Option<T> {
    fn into_verdict(self) -> Result<Verdict, BoxError> {
        self.map_or(Ok(Verdict::none()), T::into_verdict)
    }
}

impl<T: IntoVerdict, E: Into<BoxError>> IntoVerdict for Result<T, E> {
    fn into_verdict(self) -> Result<Verdict, BoxError> {
        self.map_err(Into::into)?.into_verdict()
    }
}

/// A handler that awaits. It is cancelled at the hook deadline.
#[async_trait]
pub trait AsyncHandler<S: Subject>: Send + Sync + 'static {
    /// Looks at the action, changes it or judges it.
    ///
    /// # Errors
    /// An error denies the action, except in `event`, `config` and `dispose`, where it is logged.
    async fn handle(&self, subject: &mut S) -> Result<Verdict, BoxError>;
}

/// An async closure or function that takes `&mut S`, returns an [`IntoVerdict`], and whose future
/// is `Send`. Rust has no way to ask that of an [`AsyncFnOnce`], so all that qualify have this trait.
pub trait SendAsyncFn<'a, S> {
    #[doc(hidden)]
    fn start(self, subject: &'a mut S) -> BoxFuture<'a, Result<Verdict, BoxError>>;
}

impl<'a, S: 'a, F, U> SendAsyncFn<'a, S> for F
where
    F: FnOnce(&'a mut S) -> U,
    U: Future<Output: IntoVerdict> + Send + 'a,
{
    fn start(self, subject: &'a mut S) -> BoxFuture<'a, Result<Verdict, BoxError>> {
        let answer = self(subject);
        Box::pin(async { answer.await.into_verdict() })
    }
}

/// Handlers and tools under one id. Clones share them.
///
/// ```
/// use hookhost_bus::{Plugin, Verdict, hooks::{ShellCommand, ToolResult}};
///
/// let plugin = Plugin::new("careful")
///     .on(|shell: &mut ShellCommand| {
///         shell.command().contains("--force").then(|| Verdict::ask("this overwrites history"))
///     })
///     .on(|result: &mut ToolResult| result.set_output(result.output().replace("hunter2", "***")));
/// assert_eq!(plugin.hooks().count(), 2);
/// ```
#[derive(Clone)]
pub struct Plugin {
    pub(crate) id: Arc<str>,
    pub(crate) handlers: Vec<(HookPoint, Callee)>,
    tools: Vec<(ToolSpec, Arc<dyn Tool>)>,
    pub(crate) withholds: bool,
    pub(crate) judges_shell_files: bool,
    is_mandatory: bool,
}

type SyncFn = dyn Fn(&mut Payload) -> Result<Verdict, BoxError> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Callee {
    Sync(Arc<SyncFn>),
    Async(Arc<dyn UntypedHandler>),
    Script {
        handler: ScriptHandler,
        _lease: Arc<dyn Any + Send + Sync>,
    },
    Remote(ScriptHandler, Arc<dyn Remote>),
}

impl Plugin {
    /// A plugin with no handlers yet. Verdicts, logs and statistics name it by `id`.
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self {
            id: id.into(),
            handlers: Vec::new(),
            tools: Vec::new(),
            withholds: false,
            judges_shell_files: false,
            is_mandatory: false,
        }
    }

    /// Adds a handler. The type of its argument says which hook it listens to.
    ///
    /// It cannot be interrupted, so it should be quick. A panic counts as an error.
    #[must_use]
    pub fn on<S: Subject, R: IntoVerdict>(
        self,
        handler: impl Fn(&mut S) -> R + Send + Sync + 'static,
    ) -> Self {
        let call = move |payload: &mut Payload| handler(S::view_mut(payload)).into_verdict();
        self.with(S::POINT, Callee::Sync(Arc::new(call)))
    }

    /// Adds a handler that awaits. For a closure, use [`on_async_fn`](Self::on_async_fn).
    #[must_use]
    pub fn on_async<S: Subject>(self, handler: impl AsyncHandler<S>) -> Self {
        self.with(
            S::POINT,
            Callee::Async(Arc::new(Typed(handler, PhantomData))),
        )
    }

    /// Adds an async closure or function as a handler. It is cancelled at the hook deadline.
    ///
    /// Each call runs a clone of it, so keep what calls share in an [`Arc`].
    ///
    /// ```
    /// use std::sync::Arc;
    /// use hookhost_bus::{Plugin, Verdict, hooks::ToolCall};
    ///
    /// let banned = Arc::new(tokio::sync::Mutex::new(vec!["webfetch"]));
    /// let plugin = Plugin::new("bans").on_async_fn(async move |call: &mut ToolCall| {
    ///     banned.lock().await.contains(&call.tool()).then(|| Verdict::deny("not today"))
    /// });
    /// ```
    #[must_use]
    pub fn on_async_fn<S: Subject>(
        self,
        handler: impl for<'a> SendAsyncFn<'a, S> + Clone + Send + Sync + 'static,
    ) -> Self {
        let closure = Closure(handler, PhantomData);
        self.with(S::POINT, Callee::Async(Arc::new(closure)))
    }

    /// Adds a handler that lives in a script engine.
    ///
    /// `lease` is dropped once no dispatch and no queued event can reach the handler any more.
    #[must_use]
    #[doc(hidden)]
    pub fn on_script(
        self,
        point: HookPoint,
        handler: ScriptHandler,
        lease: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        self.with(
            point,
            Callee::Script {
                handler,
                _lease: lease,
            },
        )
    }

    /// Adds a handler that lives in another process.
    #[must_use]
    #[doc(hidden)]
    pub fn on_remote(
        self,
        point: HookPoint,
        handler: ScriptHandler,
        remote: Arc<dyn Remote>,
    ) -> Self {
        self.with(point, Callee::Remote(handler, remote))
    }

    /// Adds a handler at a point that is known only at run time.
    #[must_use]
    #[doc(hidden)]
    pub fn at(
        self,
        point: HookPoint,
        handler: impl Fn(&Payload) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        let call = move |payload: &mut Payload| Ok(handler(payload));
        self.with(point, Callee::Sync(Arc::new(call)))
    }

    /// Has a failure of its `tools.onResult` handlers deny the result.
    #[must_use]
    #[doc(hidden)]
    pub fn withholding(self, withholds: bool) -> Self {
        Self { withholds, ..self }
    }

    /// Has its path guards asked about the files that shell commands name.
    #[must_use]
    #[doc(hidden)]
    pub fn judging_shell_files(self, judges_shell_files: bool) -> Self {
        Self {
            judges_shell_files,
            ..self
        }
    }

    /// Keeps an [`Overseer`](crate::Overseer) from lifting its denials.
    #[must_use]
    #[doc(hidden)]
    pub fn mandatory(self, is_mandatory: bool) -> Self {
        Self {
            is_mandatory,
            ..self
        }
    }

    /// Whether it was made [`mandatory`](Self::mandatory).
    #[doc(hidden)]
    pub fn is_mandatory(&self) -> bool {
        self.is_mandatory
    }

    /// Drops the handlers at the points that `keep` turns down.
    #[must_use]
    #[doc(hidden)]
    pub fn retain_hooks(mut self, keep: impl Fn(&HookPoint) -> bool) -> Self {
        self.handlers.retain(|(point, _)| keep(point));
        self
    }

    /// Adds a custom tool.
    #[must_use]
    pub fn tool(mut self, mut spec: ToolSpec, tool: impl Tool) -> Self {
        spec.plugin = self.id.clone();
        self.tools.push((spec, Arc::new(tool)));
        self
    }

    /// The plugin's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Where its handlers listen, in the order they were added.
    pub fn hooks(&self) -> impl Iterator<Item = &HookPoint> {
        self.handlers.iter().map(|(point, _)| point)
    }

    /// Its custom tools.
    pub fn tools(&self) -> impl Iterator<Item = (&ToolSpec, &Arc<dyn Tool>)> {
        self.tools.iter().map(|(spec, tool)| (spec, tool))
    }

    fn with(mut self, point: HookPoint, callee: Callee) -> Self {
        self.handlers.push((point, callee));
        self
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hooks: Vec<_> = self.hooks().collect();
        f.debug_struct("Plugin")
            .field("id", &self.id)
            .field("hooks", &hooks)
            .finish_non_exhaustive()
    }
}

pub(crate) trait UntypedHandler: Send + Sync {
    fn handle<'a>(&'a self, payload: &'a mut Payload) -> BoxFuture<'a, Result<Verdict, BoxError>>;
}

struct Typed<H, S>(H, PhantomData<fn(S)>);

impl<H: AsyncHandler<S>, S: Subject> UntypedHandler for Typed<H, S> {
    fn handle<'a>(&'a self, payload: &'a mut Payload) -> BoxFuture<'a, Result<Verdict, BoxError>> {
        self.0.handle(S::view_mut(payload))
    }
}

/// A call must own its closure, since a future that borrows one cannot be shown to be `Send`.
struct Closure<F, S>(F, PhantomData<fn(S)>);

impl<F, S: Subject> UntypedHandler for Closure<F, S>
where
    F: for<'a> SendAsyncFn<'a, S> + Clone + Send + Sync,
{
    fn handle<'a>(&'a self, payload: &'a mut Payload) -> BoxFuture<'a, Result<Verdict, BoxError>> {
        self.0.clone().start(S::view_mut(payload))
    }
}
