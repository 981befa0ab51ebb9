//! Typed payloads, one per hook.
//!
//! Each is a view of a [`Payload`]: it names the fields that hosts and handlers usually need, and
//! [`Hook::payload`] reaches the rest. A field that is missing reads as empty.

use serde_json::Value;

use crate::{HookKind, HookPoint, Payload};

/// Declares a view of a payload that handlers at `$point` get.
macro_rules! view {
    ($(#[$doc:meta])* $name:ident at $point:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, ref_cast::RefCastCustom)]
        #[repr(transparent)]
        pub struct $name($crate::Payload);

        impl $name {
            #[ref_cast::ref_cast_custom]
            fn cast(payload: &$crate::Payload) -> &Self;
            #[ref_cast::ref_cast_custom]
            fn cast_mut(payload: &mut $crate::Payload) -> &mut Self;
        }

        impl $crate::hooks::sealed::View for $name {
            const POINT: $crate::HookPoint = $point;
            fn view(payload: &$crate::Payload) -> &Self {
                Self::cast(payload)
            }
            fn view_mut(payload: &mut $crate::Payload) -> &mut Self {
                Self::cast_mut(payload)
            }
        }

        impl $crate::hooks::Subject for $name {}
    };
}

/// Declares the view of the flat hook with the same name.
macro_rules! hook {
    ($(#[$doc:meta])* $name:ident) => {
        view!($(#[$doc])* $name at $crate::HookPoint::Flat($crate::HookKind::$name));

        impl $name {
            fn with<const I: usize, const O: usize>(
                input: [(&str, serde_json::Value); I],
                output: [(&str, serde_json::Value); O],
            ) -> Self {
                use $crate::hooks::object;
                Self($crate::Payload::from_objects($crate::HookKind::$name, object(input), object(output)))
            }
        }

        impl $crate::hooks::Hook for $name {
            const KIND: $crate::HookKind = $crate::HookKind::$name;
            fn payload(&self) -> &$crate::Payload {
                &self.0
            }
        }

        impl AsMut<$crate::Payload> for $name {
            fn as_mut(&mut self) -> &mut $crate::Payload {
                &mut self.0
            }
        }

        impl From<$name> for $crate::Payload {
            fn from(hook: $name) -> Self {
                hook.0
            }
        }
    };
}

mod chat;
mod lifecycle;
mod model;
mod stages;
mod tool;

pub use self::chat::{
    ChatMessage, CommandCall, CompactionAutocontinue, SessionCompacting, TextComplete,
};
pub use self::lifecycle::{Config, Dispose, Event, LspDiagnostics, TuiInteraction};
pub use self::model::{ChatHeaders, ChatParams, MessagesTransform, SmallModel, SystemTransform};
pub use self::stages::{FileEdit, FinalToolCall, ShellCommand};
pub use self::tool::{PermissionAsk, ShellEnv, ToolCall, ToolDefinition, ToolResult};

pub(crate) mod sealed {
    use super::{HookPoint, Payload};

    #[allow(unreachable_pub, reason = "a supertrait must be nominally public")]
    pub trait View {
        const POINT: HookPoint;
        fn view(payload: &Payload) -> &Self;
        fn view_mut(payload: &mut Payload) -> &mut Self;
    }
}

/// What a Rust handler can listen to: every [`Hook`], and the later stages of a tool call
/// ([`ShellCommand`], [`FileEdit`], [`FinalToolCall`]).
pub trait Subject: sealed::View + Send + 'static {}

/// A payload that a host can dispatch.
pub trait Hook: Subject + AsMut<Payload> + Into<Payload> {
    /// The flat hook that this is.
    const KIND: HookKind;

    /// The JSON behind this view. `as_mut` gives it for changing.
    fn payload(&self) -> &Payload;

    /// Sets a field of the input, such as `agent` or `model`.
    #[must_use]
    fn with_input(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.as_mut()
            .input_mut()
            .insert(key.to_owned(), value.into());
        self
    }

    /// Sets `input.sessionID`.
    #[must_use]
    fn in_session(self, id: &str) -> Self {
        self.with_input("sessionID", id)
    }

    /// `input.sessionID`.
    fn session_id(&self) -> &str {
        self.payload().input_text("sessionID")
    }
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> crate::Object {
    fields
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// Plugins expect the ids that OpenCode always sends to be strings.
fn blank(key: &str) -> (&str, Value) {
    (key, String::new().into())
}
