#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod arguments;
mod field;
mod files;
mod limits;
mod paths;
mod programs;
mod script;
mod syntax;
mod walk;

pub use arguments::{has_flag, operands, subcommand};
pub use paths::{could_name, is_inside, resolve};
pub use script::{Command, Script};
pub use syntax::simple_commands;

/// Lists the commands that Bash may run for `text`, starting in the folder `cwd`, for a user whose
/// home folder is `home`. A folder that is not absolute counts as unknown.
///
/// It reads no files, runs nothing and never fails: what it cannot follow sets
/// [`Command::dynamic`] or clears [`Script::complete`].
pub fn parse(text: &str, cwd: Option<&str>, home: Option<&str>) -> Script {
    let absolute = |folder| resolve(None, folder);
    walk::script(text, cwd.and_then(absolute), home.and_then(absolute))
}
