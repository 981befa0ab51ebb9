//! `hookhost install`, `update` and `lock`.

use std::path::Path;

use console::style;
use hookhost::discovery::{Environment, project_root};
use hookhost::{Installation, LockScope};
use serde_json::json;

use super::trust;
use crate::app::{App, with_host};
use crate::exit::Exit;
use crate::signals::interruptible;
use crate::terminal::{block, mark, plain, short_path};

#[derive(clap::Args)]
pub(crate) struct UpdateArgs {
    /// The npm plugin to update [default: all]
    name: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct LockArgs {
    /// Pin the plugins of your global config instead of the project's
    #[arg(long)]
    global: bool,
}

pub(super) async fn install(app: &App) -> miette::Result<Exit> {
    let packages = interruptible(app.builder()?.install()).await??;
    report(app, &packages, "Nothing to install.", "already installed")
}

/// The plugins run meanwhile, so that they hear of each new version, unless they need approval.
pub(super) async fn update(app: &App, args: &UpdateArgs) -> miette::Result<Exit> {
    let report = |packages: &[_]| report(app, packages, "No npm plugins to update.", "up to date");
    if trust::goes_by_pin(&project_root(&app.directory)?, &Environment::from_process())? {
        let builder = app.builder()?;
        return report(&interruptible(builder.update_packages(args.name.as_deref())).await??);
    }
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
        report(&packages)
    })
    .await
}

pub(super) async fn lock(app: &App, args: &LockArgs) -> miette::Result<Exit> {
    let (scope, if_none) = match args.global {
        true => (
            LockScope::Global,
            "Your global config lists no npm plugins.",
        ),
        false => (
            LockScope::Project,
            "This project lists no npm plugins. `--global` pins your own.",
        ),
    };
    let locking = interruptible(app.builder()?.lock(scope)).await??;
    let is_done = locking.packages.iter().all(|it| it.error.is_none());
    if app.options.json {
        let file = locking.file.as_deref().map(Path::to_string_lossy);
        let (changed, packages) = (locking.changed, &locking.packages);
        (app.stdout).json(&json!({ "file": file, "changed": changed, "packages": packages }))?;
        return Ok(Exit::done_if(is_done));
    }
    let summary = match locking.file.as_deref().map(short_path) {
        None => if_none.to_owned(),
        Some(file) if !is_done => format!("{file} was not written."),
        Some(file) if !locking.changed => format!("{file} is up to date."),
        Some(file) if args.global => format!("Wrote {file}."),
        Some(file) => format!("Wrote {file}. Commit it."),
    };
    let lines = locking.packages.iter().map(|it| line(it, "already pinned"));
    app.stdout.lines(lines.chain([summary]))?;
    Ok(Exit::done_if(is_done))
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
    let previous = (package.previous.as_ref()).filter(|_| package.previous != package.version);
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
        None if package.changed
            && package.previous == package.version
            && package.version.is_some() =>
        {
            format!("  {}", style("dependencies moved").dim())
        }
        None if package.changed => String::new(),
        None => format!("  {}", style(if_unchanged).dim()),
    };
    format!(
        "{} {}{remark}",
        mark(package.error.is_none()),
        words.trim_end()
    )
}
