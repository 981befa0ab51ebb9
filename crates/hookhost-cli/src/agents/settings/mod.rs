//! An agent's settings files: where they are, our hooks in them, and whether the agent will run those.

mod command;
mod hooks;
mod installed;
mod json;
mod places;
mod review;
mod server;
mod toml_table;
mod variables;

pub(crate) use self::command::spell;
pub(crate) use self::hooks::Hooks;
pub(crate) use self::places::Places;
pub(crate) use self::review::{Problem, lack_of_consent, problems};
pub(crate) use self::server::{Listing, Server, missing_server};
pub(crate) use self::variables::{Variables, variables};
