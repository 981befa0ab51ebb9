//! Calling a script in another process, and keeping it to what it may change.

use std::sync::Arc;

use super::{Run, nested};
use crate::hooks::PermissionAsk;
use crate::hooks::sealed::View;
use crate::script::{Call, Failure, Remote, ScriptHandler, Session};
use crate::table::Handler;
use crate::{Decision, HookKind, Payload, Verdict};

const RESULT_KEPT: &str = r#"what it changed in a result was dropped: it is isolated, and the grant "change": true would allow this"#;

impl<S: Session> Run<'_, S> {
    pub(super) async fn call_remote(
        &mut self,
        remote: &dyn Remote,
        function: ScriptHandler,
        handler: &Handler,
        target: Option<&str>,
    ) -> Result<Verdict, Failure> {
        let point = &handler.point;
        let wants_value = nested::wants_value(point);
        let answer = remote.call(&Call {
            handler: function,
            point,
            arguments: &nested::arguments(point, self.payload, target),
            payload: self.payload,
            wants_value,
            started: self.clock,
            timeout: self.settings.limits.hook_timeout,
        });
        let answer = answer.await;
        let before = (!remote.may_change()).then(|| self.payload.clone());
        (self.original).get_or_insert_with(|| Box::new(self.payload.clone()));
        if let Some(output) = answer.output.filter(|_| nested::shares_payload(point)) {
            self.payload.output = Arc::new(output);
        }
        let mut verdict = answer.value.and_then(|returned| match wants_value {
            true => nested::apply(point, returned, self.payload),
            false => Ok(Verdict::none()),
        });
        if let Some(before) = before {
            let mut was_dropped = keep_only_objections(self.payload, before);
            // Here an "allow" is more than the lack of an objection.
            if self.settings.allow_answers_prompts
                && self.payload.kind() == HookKind::PermissionAsk
                && verdict
                    .as_ref()
                    .is_ok_and(|it| it.decision == Decision::Allow)
            {
                (verdict, was_dropped) = (Ok(Verdict::none()), true);
            }
            if was_dropped {
                remote.change_was_dropped(point);
                // It may be a redactor, whose failure the user always hears of.
                if handler.withholds {
                    verdict = Err(Failure::Broken(RESULT_KEPT.into()));
                } else if self.payload.kind() == HookKind::ToolResult {
                    self.notices
                        .push(format!("{}: {RESULT_KEPT}", handler.owner.id));
                }
            }
        }
        verdict
    }
}

/// Puts the payload back as it was `before`, but for a prompt's status if that has become stricter.
/// Says whether anything was lost.
fn keep_only_objections(payload: &mut Payload, mut before: Payload) -> bool {
    if Arc::ptr_eq(&payload.output, &before.output) && Arc::ptr_eq(&payload.input, &before.input) {
        return false;
    }
    if payload.kind() == HookKind::PermissionAsk {
        let (status, kept) = (
            PermissionAsk::view(payload).status(),
            PermissionAsk::view_mut(&mut before),
        );
        if status > kept.status().max(Decision::Allow) {
            kept.set_status(status);
        } else if status == Decision::None && kept.status() != Decision::None {
            // The handler then fails, and so denies.
            *before.output_field_mut("status") = payload.output_field("status").clone();
        }
    }
    std::mem::replace(payload, before) != *payload
}
