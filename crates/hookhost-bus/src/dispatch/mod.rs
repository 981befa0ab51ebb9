//! One dispatch: calling handlers in turn, and the failure rules.

mod native;
mod nested;
mod permission;
mod remote;
mod shell_files;
mod tool_call;

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use self::native::call_native;
use self::native::call_sync;
pub(crate) use self::nested::{event_arguments, hears_event};
use crate::hooks::sealed::View;
use crate::hooks::{FileEdit, PermissionAsk};
use crate::notice::{one_line, withheld_by};
use crate::overseer::SLOW;
use crate::plugin::Callee;
use crate::script::{Call, Failure, ScriptHandler, Session, ShellReader};
use crate::table::{Handler, Table};
use crate::{Cause, Decision, HookKind, HookPoint, Object, Overseer, Payload, Settings, Verdict};

/// One handler's part in a traced dispatch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The plugin's id.
    pub plugin: Arc<str>,
    /// Where the handler listens.
    pub hook: HookPoint,
    /// Its own answer.
    pub decision: Decision,
    /// The output as it left it, if it changed it.
    pub output: Option<Object>,
    /// Why it failed, if it did.
    pub error: Option<String>,
    /// How long it took.
    pub time: Duration,
}

/// The verdict when no handler has spoken.
#[inline]
pub(crate) fn unanswered(payload: &Payload) -> Verdict {
    match payload.kind() {
        HookKind::PermissionAsk => Verdict::bare(PermissionAsk::view(payload).status()),
        _ => Verdict::none(),
    }
}

/// `Break` means denied: no further handler runs.
type Flow = ControlFlow<()>;

pub(crate) struct Run<'a, S> {
    settings: &'a Settings,
    shell_reader: &'a Arc<ShellReader>,
    session: &'a mut S,
    payload: &'a mut Payload,
    steps: Option<&'a mut Vec<Step>>,
    verdict: Verdict,
    notices: Vec<String>,
    overseer: Option<Arc<dyn Overseer>>,
    /// The last script to be handed the live payload since it was copied back.
    editor: Option<&'a Handler>,
    /// The payload before a script in another process first answered, for a dispatch that is dropped.
    original: Option<Box<Payload>>,
    /// When the previous handler ended, so that each handler costs one clock reading.
    clock: Instant,
}

impl<S> Drop for Run<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(original) = self.original.take() {
            *self.payload = *original;
        }
    }
}

impl<'a, S: Session> Run<'a, S> {
    pub(crate) fn new(
        settings: &'a Settings,
        shell_reader: &'a Arc<ShellReader>,
        session: &'a mut S,
        payload: &'a mut Payload,
        steps: Option<&'a mut Vec<Step>>,
    ) -> Self {
        let (verdict, clock) = (Verdict::none(), Instant::now());
        Self {
            settings,
            shell_reader,
            session,
            overseer: payload.overseer.take(),
            payload,
            steps,
            verdict,
            notices: Vec::new(),
            editor: None,
            original: None,
            clock,
        }
    }

    pub(crate) async fn through(mut self, table: &'a Table) -> Verdict {
        let kind = self.payload.kind();
        let _denied = match kind {
            HookKind::ToolCall => self.tool_call(table).await,
            HookKind::PermissionAsk => Box::pin(self.permission_ask(table)).await,
            _ => self.chain(table.chain(kind)).await,
        };
        let _denied = self.take_changes(true);
        self.original = None;
        self.verdict.notices = std::mem::take(&mut self.notices);
        std::mem::take(&mut self.verdict)
    }

    async fn chain(&mut self, handlers: &'a [Arc<Handler>]) -> Flow {
        for handler in handlers {
            if handler.point == HookPoint::ShellAfterExecute
                && self.payload.input_text("tool") != "bash"
            {
                continue;
            }
            // The commonest Rust handler needs no future of its own.
            if let Callee::Sync(function) = &handler.callee
                && self.steps.is_none()
            {
                self.make_way_for_rust(handler)?;
                let answer = call_sync(&**function, self.payload);
                self.count(handler);
                self.weigh(handler, answer)?;
            } else {
                self.call(handler, None).await?;
            }
        }
        Continue(())
    }

    /// Runs one handler. `target` is the path, command or URL that a guard is asked about.
    async fn call(&mut self, handler: &'a Handler, target: Option<&str>) -> Flow {
        if !handler.is_script() {
            self.make_way_for_rust(handler)?;
            self.lend_shell_reader();
        } else if !nested::shares_payload(&handler.point) {
            self.copy_back()?;
        } else if self.editor.is_some() && !self.session.shares_copies() {
            self.copy_back()?;
            self.session.forget();
        }
        let before = self.steps.is_some().then(|| self.payload.clone());
        let answer = match &handler.callee {
            Callee::Script {
                handler: function, ..
            } => self.call_script(handler, *function, target).await,
            Callee::Remote(function, remote) => {
                Box::pin(self.call_remote(&**remote, *function, handler, target)).await
            }
            callee => {
                let mut edit = target
                    .filter(|_| handler.point == HookPoint::FileBeforeEdit)
                    .map(|path| FileEdit::payload(self.payload, path));
                let payload = edit.as_mut().unwrap_or(self.payload);
                match callee {
                    Callee::Sync(function) => call_sync(&**function, payload),
                    // Boxed to keep the future of the synchronous path small.
                    _ => {
                        Box::pin(call_native(
                            callee,
                            payload,
                            self.settings.limits.hook_timeout,
                        ))
                        .await
                    }
                }
            }
        };
        let time = self.count(handler);
        if let Some(before) = before {
            self.record(handler, &answer, &before, time)?;
        }
        self.weigh(handler, answer)
    }

    /// A Rust handler sees the scripts' changes, and its own earlier events first.
    #[inline]
    fn make_way_for_rust(&mut self, handler: &Handler) -> Flow {
        if self.session.is_cancelled() {
            return self.fail(handler, Failure::Cancelled);
        }
        self.copy_back()?;
        self.session.forget();
        if !handler.owner.lane.is_idle() {
            handler.owner.lane.start_all();
        }
        Continue(())
    }

    /// Lets the Rust guards that follow ask for the parsed command.
    fn lend_shell_reader(&mut self) {
        let lent = &mut self.payload.shell_reader;
        if !lent
            .as_ref()
            .is_some_and(|it| Arc::ptr_eq(it, self.shell_reader))
        {
            *lent = Some(self.shell_reader.clone());
        }
    }

    /// Counts a call that has just ended, and gives its time.
    #[inline(always)]
    fn count(&mut self, handler: &Handler) -> Duration {
        let now = Instant::now();
        let time = now.duration_since(std::mem::replace(&mut self.clock, now));
        handler.owner.counters.add_call(time);
        if let Some(overseer) = &self.overseer
            && time >= SLOW
        {
            overseer.was_slow(&handler.owner.id, time);
        }
        time
    }

    #[inline(always)]
    fn weigh(&mut self, handler: &Handler, answer: Result<Verdict, Failure>) -> Flow {
        match answer {
            Ok(verdict) if verdict.decision == Decision::None => Continue(()),
            Ok(verdict) => self.accept(handler, verdict),
            Err(failure) => self.fail(handler, failure),
        }
    }

    async fn call_script(
        &mut self,
        handler: &'a Handler,
        function: ScriptHandler,
        target: Option<&str>,
    ) -> Result<Verdict, Failure> {
        let point = &handler.point;
        let shares = nested::shares_payload(point);
        if shares {
            self.editor = Some(handler);
        } else {
            self.session.forget();
        }
        let wants_value = nested::wants_value(point);
        let returned = {
            let arguments = nested::arguments(point, self.payload, target);
            let (payload, started) = (&*self.payload, self.clock);
            let call = Call {
                handler: function,
                point,
                arguments: &arguments,
                payload,
                wants_value,
                started,
                timeout: self.settings.limits.hook_timeout,
            };
            self.session.call(call).await?
        };
        nested::apply(point, returned, self.payload)
    }

    /// Brings the scripts' changes into the payload, for what follows in this dispatch.
    #[inline]
    fn copy_back(&mut self) -> Flow {
        self.take_changes(false)
    }

    #[inline]
    fn take_changes(&mut self, is_last: bool) -> Flow {
        let Some(editor) = self.editor.take() else {
            return Continue(());
        };
        match self.session.copy_back(self.payload, is_last) {
            Ok(()) => Continue(()),
            Err(failure) => {
                // The changes that are lost may be a mandatory plugin's.
                self.overseer = None;
                self.fail(editor, failure)
            }
        }
    }

    fn accept(&mut self, handler: &Handler, mut verdict: Verdict) -> Flow {
        // Nothing can be blocked in `config` and `dispose`, and every plugin must hear them.
        if verdict.decision <= self.verdict.decision || !handler.point.failure_denies() {
            return Continue(());
        }
        let id = &handler.owner.id;
        if verdict.is_deny()
            && verdict
                .reason
                .as_deref()
                .is_none_or(|reason| reason.trim().is_empty())
        {
            verdict.reason = Some(format!("denied by {id} ({})", handler.point));
        }
        verdict.by = Some(id.clone());
        self.adopt(handler, verdict)
    }

    /// Makes a handler's verdict that of the dispatch, unless the overseer lifts it.
    fn adopt(&mut self, handler: &Handler, verdict: Verdict) -> Flow {
        // Whoever asks, it is the user who answers.
        let can_be_lifted = match verdict.decision {
            Decision::Deny => !handler.is_mandatory,
            decision => decision == Decision::Ask,
        };
        if can_be_lifted && self.overseer.as_ref().is_some_and(|it| it.lifts(&verdict)) {
            return Continue(());
        }
        self.verdict = verdict;
        if self.verdict.is_deny() {
            Break(())
        } else {
            Continue(())
        }
    }

    /// What a guard cannot be shown must not slip past it.
    #[cold]
    fn deny_unjudged(&mut self, guard: &Handler, reason: String) -> Flow {
        self.accept(guard, Verdict::deny(reason).caused_by(Cause::Unclear))
    }

    #[cold]
    fn fail(&mut self, handler: &Handler, failure: Failure) -> Flow {
        let cause = failure.cause();
        if failure == Failure::Cancelled {
            self.verdict = Verdict::deny(failure.to_string()).caused_by(cause);
            return Break(());
        }
        handler.owner.counters.add_error();
        // A handler that timed out may still hold the live payload: take what is there now.
        if self.editor.take().is_some() {
            let _already_failed = self.session.copy_back(self.payload, false);
        }
        self.session.forget();

        let (id, point) = (&handler.owner.id, &handler.point);
        if !point.failure_denies() {
            return self.report(handler, &failure);
        }
        let (by, reason) = match failure {
            // In these hooks, throwing is how a plugin says no.
            Failure::Threw { message, .. } | Failure::Mistake { message, .. }
                if !message.is_empty()
                    && matches!(
                        point,
                        HookPoint::Flat(_)
                            | HookPoint::ToolsCall
                            | HookPoint::MessageSend
                            | HookPoint::AnyShell
                    ) =>
            {
                (id.clone(), message)
            }
            Failure::Blocked { by, cause } => (by, cause),
            failure => (id.clone(), format!("{id}: {point} failed: {failure}")),
        };
        let denial = Verdict {
            by: Some(by),
            cause,
            ..Verdict::deny(reason)
        };
        self.adopt(handler, denial)
    }

    /// A failure where handlers cannot deny is told to the user, and may still hold a result back.
    fn report(&mut self, handler: &Handler, failure: &Failure) -> Flow {
        handler.log(failure);
        let (id, point) = (&handler.owner.id, &handler.point);
        let consequence = match point {
            _ if handler.withholds => ", so the result was withheld",
            HookPoint::ToolsResult => ", so the model gets the result unchecked",
            _ => "",
        };
        let notice = format!("{id}: {point} failed{consequence}: {failure}");
        self.notices.push(one_line(&notice));
        if !handler.withholds {
            return Continue(());
        }
        let reason = withheld_by(id);
        self.verdict = Verdict {
            by: Some(id.clone()),
            cause: Cause::Crash,
            ..Verdict::deny(reason)
        };
        Break(())
    }

    #[cold]
    fn record(
        &mut self,
        handler: &Handler,
        answer: &Result<Verdict, Failure>,
        before: &Payload,
        time: Duration,
    ) -> Flow {
        let copied = if answer.is_ok() {
            self.copy_back()
        } else {
            Continue(())
        };
        let output = Some(self.payload.output())
            .filter(|output| *output != before.output())
            .cloned();
        let decision = match answer {
            Ok(verdict) if copied.is_continue() => verdict.decision,
            _ if handler.point.failure_denies() || handler.withholds => Decision::Deny,
            _ => Decision::None,
        };
        let error = answer.as_ref().err().map(Failure::to_string);
        let (plugin, hook) = (handler.owner.id.clone(), handler.point.clone());
        if let Some(steps) = &mut self.steps {
            steps.push(Step {
                plugin,
                hook,
                decision,
                output,
                error,
                time,
            });
        }
        self.clock = Instant::now();
        copied
    }
}
