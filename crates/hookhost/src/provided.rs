//! The packages that are installed for plugins which import them without asking.

pub(crate) const PLUGIN_API: &str = "@opencode-ai/plugin@1";
pub(crate) const SETUP_API: &str = "@opencode/plugin@2";
pub(crate) const EFFECT: &str = "effect@4";

/// The first of these with a package serves it, and OpenCode 1's has an older `effect`.
pub(crate) const SPECS: [&str; 3] = [EFFECT, PLUGIN_API, SETUP_API];
