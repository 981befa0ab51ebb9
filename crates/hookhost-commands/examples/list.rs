//! Prints the commands of a script as JSON: `cargo run --example list -- 'cd src && rm -r old'`.

use std::io::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::env::args().nth(1).ok_or("give a script")?;
    let cwd = std::env::current_dir()?;
    let home = std::env::var("HOME").ok();
    let script = hookhost_commands::parse(&text, cwd.to_str(), home.as_deref());
    writeln!(std::io::stdout(), "{:#}", serde_json::to_value(script)?)?;
    Ok(())
}
