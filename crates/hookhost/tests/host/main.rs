//! The host with real plugins, on the real engine.

mod auth;
mod bun;
mod client;
mod factory;
mod families;
mod flat;
mod guard_memory;
mod guard_memory;
mod loading;
mod loading;
mod modules;
mod modules;
mod modules;
mod modules;
mod modules;
mod project;
mod project;
mod project;
mod reload;
mod reload;
mod setup;
mod shell;
mod tools;
