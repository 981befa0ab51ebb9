//! The host with real plugins, on the real engine.

mod project;
