//! The host with real plugins, on the real engine.

mod modules;
mod project;
