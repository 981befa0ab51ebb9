//! The seam for a script in another process. To the bus it is like a Rust handler that awaits: it
//! needs no engine here, and shares no live payload with the handlers around it.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::script::{Argument, Call, Delivery, Failure, ScriptHandler, Session, ShellStart};
use crate::{HookKind, HookPoint, Object, Payload};

/// One plugin's functions, in another process.
pub trait Remote: Send + Sync {
    /// Calls a function. The future ends by the call's deadline, whatever that process does.
    fn call(&self, call: &Call<'_>) -> BoxFuture<'_, Answer>;

    /// Starts an event's handler, before any call that follows.
    fn deliver(&self, delivery: Delivery);

    /// If not, it can only observe, ask and deny.
    fn may_change(&self) -> bool;

    /// The bus has dropped what its handler at `point` changed.
    fn change_was_dropped(&self, point: &HookPoint);
}

/// What came of a call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    /// What the function returned.
    pub value: Result<Value, Failure>,
    /// The payload's output, if the function changed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Object>,
}

impl From<Result<Value, Failure>> for Answer {
    fn from(value: Result<Value, Failure>) -> Self {
        Self {
            value,
            output: None,
        }
    }
}

/// A [`Call`] that can be sent, with only those parts of the payload that its arguments need.
#[derive(Debug, Serialize, Deserialize)]
pub struct PackedCall<'a> {
    point: String,
    handler: u64,
    arguments: Cow<'a, [Argument<'a>]>,
    input: Option<Cow<'a, Object>>,
    output: Option<Cow<'a, Object>>,
    /// The fields of a [`ShellStart`].
    shell: Option<(Cow<'a, str>, bool)>,
    wants_value: bool,
    timeout: Duration,
}

impl<'a> PackedCall<'a> {
    /// Borrows all that it can.
    pub fn new(call: &Call<'a>) -> Self {
        let (mut input, mut output, mut shell) = (None, None, None);
        for argument in call.arguments {
            match argument {
                Argument::Input => input = Some(Cow::Borrowed(call.payload.input())),
                Argument::Output | Argument::OutputArgs => {
                    output = Some(Cow::Borrowed(call.payload.output()));
                }
                Argument::ParsedCommand => {
                    let start = ShellStart::of(call.payload);
                    shell = Some((start.workdir.into(), start.is_bash));
                }
                Argument::Text(_) | Argument::Json(_) => {}
            }
        }
        Self {
            point: call.point.to_string(),
            handler: call.handler.0,
            arguments: Cow::Borrowed(call.arguments),
            input,
            output,
            shell,
            wants_value: call.wants_value,
            timeout: call.timeout,
        }
    }

    /// The input and the output, as far as the function will be shown them.
    pub fn shown_mut(&mut self) -> impl Iterator<Item = &mut Object> {
        (self.input.iter_mut().chain(&mut self.output)).map(Cow::to_mut)
    }

    /// Makes the call in `session`. `find` gives the engine's number for the sender's.
    pub async fn make(
        self,
        session: &mut impl Session,
        find: impl FnOnce(&HookPoint, ScriptHandler) -> Option<ScriptHandler>,
    ) -> Answer {
        let point = self.point.parse::<HookPoint>().ok();
        let found = |point| Some((find(&point, ScriptHandler(self.handler))?, point));
        let Some((handler, point)) = point.and_then(found) else {
            return Ok(Value::Null).into();
        };
        let [mut input, mut output] =
            [self.input, self.output].map(|it| it.unwrap_or_default().into_owned());
        if let Some((workdir, is_bash)) = self.shell {
            if !workdir.is_empty() {
                output.insert("args".into(), json!({ "workdir": workdir }));
            }
            if !is_bash {
                input.insert("shell".into(), "other".into());
            }
        }
        let mut payload = Payload::from_objects(HookKind::ToolCall, input, output);
        let call = Call {
            handler,
            point: &point,
            arguments: &self.arguments,
            payload: &payload,
            wants_value: self.wants_value,
            started: Instant::now(),
            timeout: self.timeout,
        };
        let value = session.call(call).await;
        // An output that is changed in place is parted from every weak reference to it.
        let unchanged = Arc::downgrade(&payload.output);
        let copied = session.copy_back(&mut payload, true);
        Answer {
            value: value.and_then(|value| copied.map(|()| value)),
            output: (unchanged.strong_count() == 0).then(|| payload.into_output()),
        }
    }
}
