//! The host with real plugins, on the real engine.

mod auth;
mod bun;
mod families;
mod flat;
mod loading;
mod modules;
mod project;
mod reload;
mod tools;
mod client;
mod factory;
mod modules;
mod project;
mod shell;
