//! The host with real plugins, on the real engine.

mod auth;
mod bun;
mod client;
mod containment;
mod either;
mod client;
mod costs;
mod factory;
mod families;
mod faults;
mod flat;
mod guard_memory;
mod loading;
mod modules;
mod project;
mod reload;
mod setup;
mod modules;
mod project;
mod project;
mod reload;
mod shell;
mod tools;
