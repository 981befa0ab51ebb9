#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod address;
mod bans;
mod checkouts;
mod config;
mod discovery;
mod entry;
mod environment;
mod error;
mod files;
mod helpers;
mod ids;
mod isolation;
mod last_good;
mod layout;
mod order;
mod package;
mod plan;
mod planner;
mod scan;
mod stored;
mod switches;
mod tidy;
mod trust;
mod worktree;

#[doc(hidden)]
pub use address::without_credentials;
pub use config::settings::Settings;
#[doc(hidden)]
pub use config::syntax::JSONC;
pub use discovery::{Discovery, Scope};
pub use environment::Environment;
pub use error::{Error, ErrorKind};
pub use isolation::Grants;
#[doc(hidden)]
pub use isolation::IsolationNote;
#[doc(hidden)]
pub use last_good::{Gap, LastGood};
pub use layout::project_root;
pub use package::package_entry;
pub use plan::{
    ConfigFolder, Origin, OriginKind, Plan, Plugin, SkipReason, Skipped, Source, ToolFile,
};
#[doc(hidden)]
pub use switches::{SwitchStore, SwitchedOff};
pub use trust::TrustStore;
#[doc(hidden)]
pub use trust::{Pin, Standing};
pub use worktree::Worktree;
