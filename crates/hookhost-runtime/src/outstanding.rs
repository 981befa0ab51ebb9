//! Waiting until a kind of work has run out.

use tokio::sync::watch;

/// Counts work that has begun and not ended.
#[derive(Default)]
pub(crate) struct Outstanding(watch::Sender<()>);

impl Outstanding {
    /// The work lasts until this is dropped.
    pub(crate) fn enter(&self) -> impl Send + use<> {
        self.0.subscribe()
    }

    pub(crate) async fn wait_for_none(&self) {
        self.0.closed().await;
    }
}
