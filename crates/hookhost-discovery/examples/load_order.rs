//! Prints the plugins that would load in a folder, and what would not.

use std::io::Write;

use hookhost_discovery::Discovery;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = std::env::args_os().nth(1).unwrap_or_else(|| ".".into());
    let plan = Discovery::new(directory).run()?;

    let mut out = std::io::stdout();
    for plugin in &plan.plugins {
        writeln!(out, "{}: {} ({})", plugin.id, plugin.source, plugin.origin)?;
    }
    for skipped in &plan.skipped {
        writeln!(out, "skipped {}: {}", skipped.source, skipped.reason)?;
    }
    Ok(())
}
