//! `hookhost install` and `hookhost update`.

use std::path::Path;

use console::style;
use hookhost::Installation;
use serde_json::json;

use crate::app::{App, with_host};
use crate::exit::Exit;
use crate::signals::interruptible;
use crate::terminal::{block, mark, plain, short_path};

#[derive(clap::Args)]
pub(crate) struct UpdateArgs {
    /// The npm plugin to update [default: all]
    name: Option<String>,
}

pub(super) async fn install(app: &App) -> miette::Result<Exit> {
    let packages = interruptible(app.builder()?.install()).await??;
    report(app, &packages, "Nothing to install.", "already installed")
}

/// The plugins run meanwhile, so that they hear of each new version.
pub(super) async fn update(app: &App, args: &UpdateArgs) -> miette::Result<Exit> {
    // A version that does not load is a good reason to update, so it must not stop us.
    with_host(app.builder()?.strict(false), async |host| {
        let mut packages = host.update(args.name.as_deref()).await?;
        host.settle().await;
        for plugin in host.plugins() {
            let source = plugin.source.map(|source| source.to_string());
            let package = packages
                .iter_mut()
                .find(|it| source.as_ref() == Some(&it.subject));
            if let Some((package, error)) = package.zip(plugin.error) {
                package
                    .error
                    .get_or_insert(format!("it does not load: {error}"));
            }
        }
        report(app, &packages, "No npm plugins to update.", "up to date")
    })
    .await
}

fn report(
    app: &App,
    packages: &[Installation],
    if_none: &str,
    if_unchanged: &str,
) -> miette::Result<Exit> {
    if app.options.json {
        app.stdout.json(&json!({ "packages": packages }))?;
    } else if packages.is_empty() {
        app.stdout.line(if_none)?;
    } else {
        app.stdout
            .lines(packages.iter().map(|package| line(package, if_unchanged)))?;
    }
    Ok(Exit::done_if(
        packages.iter().all(|package| package.error.is_none()),
    ))
}

fn line(package: &Installation, if_unchanged: &str) -> String {
    let previous = package.previous.as_ref().filter(|_| package.changed);
    let versions: Vec<_> = previous
        .into_iter()
        .chain(&package.version)
        .map(plain)
        .collect();
    let words = [
        short_path(Path::new(&package.subject)),
        versions.join(" → "),
    ]
    .join("  ");
    let remark = match &package.error {
        Some(error) => format!("\n    {}", block(error, 4)),
        None if package.changed => String::new(),
        None => format!("  {}", style(if_unchanged).dim()),
    };
    format!(
        "{} {}{remark}",
        mark(package.error.is_none()),
        words.trim_end()
    )
}
