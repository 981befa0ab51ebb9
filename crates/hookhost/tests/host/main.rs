//! The host with real plugins, on the real engine.

mod auth;
mod bun;
mod client;
mod factory;
mod families;
mod flat;
mod loading;
mod modules;
mod guard_memory;
mod modules;
mod project;
mod reload;
mod setup;
mod guard_memory;
mod loading;
mod modules;
mod modules;
mod modules;
mod project;
mod project;
mod reload;
mod shell;
mod tools;
