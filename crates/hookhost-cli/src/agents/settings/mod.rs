//! An agent's settings files: where they are, our hooks in them, and whether the agent will run those.

mod command;
mod hooks;
mod json;
mod places;
mod review;
mod server;
mod toml_table;

pub(crate) use self::hooks::Hooks;
pub(crate) use self::places::Places;
pub(crate) use self::review::{Problem, problems};
pub(crate) use self::server::{Listing, Server, missing_server};
