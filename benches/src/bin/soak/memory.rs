//! How much memory this process has.

use std::process::Command;

use anyhow::Result;

pub(crate) fn resident_kib() -> Result<u64> {
    let pid = std::process::id().to_string();
    let listing = Command::new("ps")
        .args(["-o", "rss=", "-p", &pid])
        .output()?;
    Ok(String::from_utf8(listing.stdout)?.trim().parse()?)
}
