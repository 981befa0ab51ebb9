//! Tests through the public API.

#[cfg(unix)]
mod differential;
mod helpers;
mod limits;
mod tables;

use hookhost_commands::{Script, parse};

fn listed(text: &str) -> Script {
    parse(text, Some("/app"), Some("/me"))
}
