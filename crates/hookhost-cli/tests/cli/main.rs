//! The `hookhost` binary, run as a user runs it.

mod check;
mod conversation;
mod custom_tools;
mod dev;
mod faults;
mod flags;
mod forwarder;
mod hook;
mod inactive;
mod install;
mod list;
mod mcp;
mod modules;
mod new;
mod orphans;
mod process;
mod project;
mod reach;
mod reference;
#[path = "../../../hookhost-npm/tests/npm/registry.rs"]
mod registry;
mod replay;
mod resident;
mod senders;
mod serve;
mod session_files;
mod setup;
mod setup_agents;
mod setup_tools;
mod situations;
mod steering;
mod strangers;
mod test;
mod tool_names;
mod twice;
mod types;
