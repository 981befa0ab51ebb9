//! The seam between the bus and a script engine. It serves `hookhost-runtime`, and is not a stable API.
//!
//! The bus keeps every rule: order, stages, arguments, what a return value or a failure means.
//! An engine only calls a function with the arguments it is given and says what came back.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use crate::events::Delivery;
pub use crate::failure::Failure;
pub use crate::paths::{normalise, touched_paths};
pub use crate::remote::{Answer, PackedCall, Remote};
pub use crate::shell::{ShellReader, ShellStart};
use crate::{HookPoint, Payload};

/// An engine's own number for one of its functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScriptHandler(pub u64);

/// One argument of a script's function.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// The payload's input, shared by consecutive handlers.
    Input,
    /// The payload's output, shared by consecutive handlers, which may change it.
    Output,
    /// `args` of that shared output.
    OutputArgs,
    /// A string.
    Text(Cow<'a, str>),
    /// A copy of this value. Changes to it are lost.
    Json(Cow<'a, Value>),
    /// The argument before this one, parsed as a shell script from the payload's [`ShellStart`].
    ParsedCommand,
}

/// What the bus asks an engine to call.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The function.
    pub handler: ScriptHandler,
    /// Where it listens.
    pub point: &'a HookPoint,
    /// Its arguments.
    pub arguments: &'a [Argument<'a>],
    /// The source of [`Argument::Input`] and [`Argument::Output`], when the engine has no copy yet.
    pub payload: &'a Payload,
    /// Whether the return value matters. If not, the engine may answer `null`.
    pub wants_value: bool,
    /// When the handler's time began.
    pub started: Instant,
    /// How long it may take.
    pub timeout: Duration,
}

impl Call<'_> {
    /// Whether the call fails, rather than being skipped, when its plugin has been set aside.
    pub fn is_duty(&self) -> bool {
        self.point.is_guard() || *self.point == HookPoint::ToolsResult
    }
}

/// An engine's side of one dispatch. It holds the engine's live copy of the payload.
pub trait Session {
    /// Calls a function, awaits it under its deadline and gives its return value.
    fn call(&mut self, call: Call<'_>) -> impl Future<Output = Result<Value, Failure>>;

    /// Makes the changes to `payload` that handlers have made to the live output: all, or none.
    /// `is_last` says that the dispatch will end without calling or awaiting anything more.
    ///
    /// # Errors
    /// If handlers left something there that is not JSON, or is past a limit.
    fn copy_back(&mut self, payload: &mut Payload, is_last: bool) -> Result<(), Failure>;

    /// Drops the live copy, so that nothing done to it later has any effect.
    fn forget(&mut self);

    /// Whether the next handler may have the live copy of the one before, rather than a new one.
    fn shares_copies(&self) -> bool {
        true
    }

    /// Whether the caller has gone, so that no further handler is to be called.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// A session for when there is no engine to call: every script handler fails in the same way.
#[derive(Debug)]
pub struct Unavailable(pub Failure);

impl Session for Unavailable {
    async fn call(&mut self, _: Call<'_>) -> Result<Value, Failure> {
        Err(self.0.clone())
    }

    fn copy_back(&mut self, _: &mut Payload, _: bool) -> Result<(), Failure> {
        Ok(())
    }

    fn forget(&mut self) {}
}
