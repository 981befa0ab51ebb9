//! Typed hooks, verdicts and ordered dispatch for OpenCode plugins.
