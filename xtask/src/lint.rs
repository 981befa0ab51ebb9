//! Checks format, lints and types. From the root, the plain commands are:
//!
//! ```sh
//! tools/node_modules/.bin/oxlint    # all JavaScript and TypeScript; see .oxlintrc.json
//! tools/node_modules/.bin/tsc       # crates/*/js; see tsconfig.json and tools/types
//! cargo fmt --all --check
//! cargo clippy --workspace --all-targets -- -D warnings
//! ```

use anyhow::{Result, ensure};

use crate::process::{Run, cargo, command};
use crate::workspace::{files_under, root, tool};
use crate::{Args, setup};

pub(crate) fn run(mut args: Args) -> Result<()> {
    let js_only = args.flag("--js");
    args.finish()?;

    setup::node_tools()?;
    ensure!(
        command(tool("oxlint")).arg("--version").succeeds(),
        "oxlint does not start. It needs Node 20.19 or later, which is newer than Debian 12's: \
         upgrade Node, delete tools/node_modules and run this again"
    );
    let mut checks = vec![command(tool("oxlint")), command(tool("tsc"))];
    if !js_only {
        setup::build_packages()?;
        let mut patches = command("rustfmt");
        let sources = files_under(&root().join("patches"))?.into_iter();
        patches.args(["--edition", "2024", "--check"]);
        patches.args(sources.filter(|it| it.ends_with("lib.rs")));
        checks.extend([
            patches,
            cargo("fmt --all --check"),
            cargo("fmt --manifest-path fuzz/Cargo.toml --check"),
            cargo("clippy --locked --workspace --all-targets -- -D warnings"),
            cargo("clippy --locked -p hookhost --no-default-features --all-targets -- -D warnings"),
        ]);
    }

    // One run reports everything.
    let failures = checks.iter_mut().filter_map(|check| check.run().err());
    let failures: Vec<_> = failures.map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n       "));
    Ok(())
}
