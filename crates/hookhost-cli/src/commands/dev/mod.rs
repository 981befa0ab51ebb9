//! `hookhost dev`: check and test, again on each save.

mod sources;

use std::path::PathBuf;
use std::time::SystemTime;

use console::style;

use self::sources::Sources;
use super::{check, test};
use crate::app::App;
use crate::exit::Exit;
use crate::signals::{self, interruptible};
use crate::terminal::{self, short_path};

pub(super) async fn run(app: &App, args: &test::Args) -> miette::Result<Exit> {
    let say = |text: String| match app.options.json {
        true => Ok(()),
        false => app.stdout.line(text),
    };
    let mut sources = Sources::default();
    loop {
        let began = SystemTime::now();
        match round(app, args, &mut sources).await {
            Err(error) if signals::received() => return Err(error),
            Err(error) => {
                terminal::report(&error);
                sources.plugins.extend(file_at_fault(&error));
            }
            Ok(()) => {}
        }
        let snapshot = sources.snapshot();
        say(format!(
            "\n{}",
            style("Waiting for changes. Ctrl-C quits.").dim()
        ))?;
        if app.stdout.is_closed() {
            return Ok(Exit::Done);
        }
        let changed = interruptible(sources.next_change(&snapshot, began)).await?;
        // An import of `./helper` is watched with its dot.
        let changed: PathBuf = changed.components().collect();
        say(format!(
            "\n{}\n",
            style(format!("── {} changed", short_path(&changed))).cyan()
        ))?;
    }
}

/// Runs once, and notes in `sources` what it read. After an error, what was noted before remains.
async fn round(app: &App, args: &test::Args, sources: &mut Sources) -> miette::Result<()> {
    let builder = args.builder(app)?;
    sources.tests = args.roots(&builder.plan()?);
    let checked = check::check(app, builder, None, |host| {
        sources.plugins = host.watched_paths()
    })
    .await?;
    if checked == Exit::Done {
        app.stdout.lines((!app.options.json).then(String::new))?;
        test::run(app, args).await?;
    }
    Ok(())
}

fn file_at_fault(error: &miette::Report) -> Option<PathBuf> {
    match error.downcast_ref()? {
        hookhost::Error::Discovery(error) => Some(error.path().to_owned()),
        _ => None,
    }
}
