//! `hookhost trust --pin`: approves the project's plugins as they are now.

use std::path::Path;
use std::time::Duration;

use hookhost::discovery::Environment;
use hookhost::pin::Change;
use miette::bail;
use serde_json::{Value, json};
use similar::TextDiff;

use crate::app::App;
use crate::exit::Exit;
use crate::signals::interruptible;
use crate::terminal::{counted, plain, short_path};

/// After this long, a diff is made less exact.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn run(
    app: &App,
    root: &Path,
    dry_run: bool,
    expected: Option<&str>,
) -> miette::Result<Exit> {
    let builder = app.builder()?;
    if !dry_run && expected.is_none() {
        for installation in interruptible(builder.install_for_pin()).await?? {
            if let Some(error) = installation.error {
                tracing::warn!("cannot install {}: {error}", installation.subject);
            }
        }
    }
    let draft = builder.draft_pin()?;
    let (id, changes) = (draft.id(), draft.changes());
    if expected.is_some_and(|it| it != id) {
        bail!(
            help = "run `hookhost trust --pin --dry-run` again",
            "the project is not as it was for that dry run, so nothing was approved"
        );
    }
    let mut lines = Vec::from_iter(changes.iter().map(summary));
    if !draft.is_first() {
        let inner = Vec::from_iter(changes.iter().flat_map(Change::edits_in_package));
        lines.extend(inner.iter().map(summary));
        lines.extend(changes.iter().chain(&inner).flat_map(difference));
    }
    for folder in draft.folders_lacking_packages() {
        tracing::warn!(
            "the packages of {} are not all installed, and nothing is installed into a pinned copy; \
             run `hookhost install` in {}, and then this again",
            short_path(&folder.join("package.json")),
            plain(folder.parent().unwrap_or(folder).display())
        );
    }
    for change in changes.iter().filter(|it| it.uses_own_path()) {
        tracing::warn!(
            "{} asks where its own file is, which is in the copy once pinned; to find the project, it must use `directory`",
            short_path(&change.path)
        );
    }
    let needs_new_hosts = draft.needs_new_hosts();
    let changed = !dry_run && draft.approve()?;
    if changed && needs_new_hosts {
        super::stop_hosts(root, &Environment::from_process())?;
    }
    if app.options.json {
        let entry = |it: &Change| json!({ "path": it.path.to_string_lossy(), "change": verb(it) });
        app.stdout.json(&json!({
            "project": root.to_string_lossy(),
            "trusted": !dry_run,
            "pinned": !dry_run,
            "changed": changed,
            "id": id,
            "changes": changes.iter().map(entry).collect::<Value>(),
        }))?;
        return Ok(Exit::Done);
    }
    let (root, count) = (plain(root.display()), counted(changes.len(), "change"));
    lines.push(match (dry_run, changed) {
        (true, _) => format!(
            "{count} in {root}. To approve exactly that, run `hookhost trust --pin --expect {id}`."
        ),
        (_, false) => format!("Nothing has changed in {root} since it was pinned."),
        (_, true) => {
            format!("Pinned {root} as it is now. Later changes wait until you run this again.")
        }
    });
    app.stdout.lines(lines).map(|()| Exit::Done)
}

fn verb(change: &Change) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "edited",
    }
}

fn summary(change: &Change) -> String {
    let versions = match change.versions().map(plain) {
        [old, new] if old.is_empty() && new.is_empty() => String::new(),
        [old, new] if old == new => format!(" (still {new})"),
        [old, new] if old.is_empty() || new.is_empty() => format!(" ({old}{new})"),
        [old, new] => format!(" ({old} → {new})"),
    };
    format!("{:<8} {}{versions}", verb(change), short_path(&change.path))
}

fn difference(change: &Change) -> Vec<String> {
    let Some([old, new]) = change.texts() else {
        return Vec::new();
    };
    let name = &short_path(&change.path);
    let lines = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_lines(&old, &new);
    let difference = lines.unified_diff().header(name, name).to_string();
    difference.lines().map(plain).collect()
}
