//! Why an engine may refuse to start.

/// A crate whose private layout this one relies on is not laid out as expected.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{0} is not laid out as this build of hookhost expects; see docs/upgrading.md")]
pub struct LayoutError(pub(crate) &'static str);
