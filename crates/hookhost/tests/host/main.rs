//! The host with real plugins, on the real engine.

mod auth;
mod bun;
mod causes;
mod client;
mod commands;
mod containment;
mod costs;
mod either;
mod embedding;
mod factory;
mod families;
mod faults;
mod flat;
mod guard_memory;
mod guard_states;
mod loading;
mod mistakes;
mod modules;
mod project;
mod reload;
mod results;
mod setup;
mod shell;
mod shell_files;
mod tools;
mod working_tree;
