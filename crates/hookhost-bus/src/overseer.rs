//! Someone who follows one dispatch on the user's behalf.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use crate::Verdict;

/// A handler that takes this long keeps the agent waiting noticeably.
pub(crate) const SLOW: Duration = Duration::from_millis(250);

/// Rides with a [`Payload`](crate::Payload). It hears nothing while handlers are quick and content.
#[doc(hidden)]
pub trait Overseer: Send + Sync + RefUnwindSafe {
    /// Whether to go on as if a handler had not denied or asked. A
    /// [mandatory](crate::Plugin::mandatory) plugin's denial is never put up for this.
    fn lifts(&self, objection: &Verdict) -> bool;

    /// One of the plugin's handlers took this long.
    fn was_slow(&self, _plugin: &Arc<str>, _time: Duration) {}
}
