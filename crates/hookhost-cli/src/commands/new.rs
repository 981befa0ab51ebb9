//! `hookhost new`: a first plugin, its test and the editor's types.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use console::style;
use hookhost::Host;
use hookhost::discovery::project_root;
use miette::miette;
use serde_json::json;

use crate::app::App;
use crate::exit::Exit;
use crate::terminal::{mark, short_path};

const PLUGIN: &str = include_str!("../../templates/plugin.ts");
const TEST: &str = include_str!("../../templates/test.jsonl");
const SETTINGS: &str = include_str!("../../templates/hookhost.jsonc");
/// The files that all plugins of a project share.
const SHARED: [(&str, &str); 2] = [
    (
        "hookhost.d.ts",
        include_str!("../../templates/hookhost.d.ts"),
    ),
    (
        "tsconfig.json",
        include_str!("../../templates/tsconfig.json"),
    ),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The plugin's name, such as protect-secrets
    #[arg(value_parser = name)]
    name: String,
}

/// With no dots or separators, a name stays in its folder and is never skipped as `x.test` is.
fn name(text: &str) -> Result<String, &'static str> {
    let allowed = |character: char| character.is_alphanumeric() || matches!(character, '-' | '_');
    if text.len() <= 100 && text.starts_with(char::is_alphanumeric) && text.chars().all(allowed) {
        return Ok(text.to_owned());
    }
    Err("use up to 100 letters, digits, - and _, starting with a letter or a digit")
}

pub(super) fn run(app: &App, Args { name }: &Args) -> miette::Result<Exit> {
    let folder = folder(&app.directory)?;
    let plugin = folder.join(format!("plugins/{name}.ts"));
    let test = folder.join(format!("tests/{name}.jsonl"));
    let taken = [&plugin, &plugin.with_extension("js"), &test].map(PathBuf::clone);
    if let Some(path) = taken.iter().find(|path| exists(path)) {
        let help = "choose another name, or move that file away";
        return Err(miette!(help = help, "{} already exists", short_path(path)));
    }
    let shared = SHARED.map(|(name, text)| (folder.join(name), text));
    let settings = is_first_plugin(app).then(|| (settings_file(&folder), SETTINGS));
    let shared = shared.into_iter().chain(settings);
    let (kept, missing): (Vec<_>, _) = shared.partition(|(path, _)| exists(path));
    let kept: Vec<PathBuf> = kept.into_iter().map(|(path, _)| path).collect();
    let created = create_all([(plugin, PLUGIN), (test, TEST)].into_iter().chain(missing))?;

    if app.options.json {
        let names = |paths: &[PathBuf]| -> Vec<String> {
            paths
                .iter()
                .map(|path| path.display().to_string())
                .collect()
        };
        app.stdout
            .json(&json!({ "created": names(&created), "kept": names(&kept) }))?;
    } else {
        let created = created
            .iter()
            .map(|it| format!("{} created {}", mark(true), short_path(it)));
        let kept = kept.iter().map(|it| {
            style(format!("  kept {}", short_path(it)))
                .dim()
                .to_string()
        });
        let next = "\nRun `hookhost test` once, or `hookhost dev` to rerun it on each save.";
        app.stdout.lines(created.chain(kept).chain([next.into()]))?;
    }
    Ok(Exit::Done)
}

/// Only then can a new setting not change what a guard of the project does.
fn is_first_plugin(app: &App) -> bool {
    let plan = Host::builder(&app.directory).plan();
    plan.is_ok_and(|plan| !plan.plugins.iter().any(|it| it.origin.is_project()))
}

fn settings_file(folder: &Path) -> PathBuf {
    let plain = Some(folder.join("hookhost.json")).filter(|path| exists(path));
    plain.unwrap_or_else(|| folder.join("hookhost.jsonc"))
}

/// The nearest `.opencode` of the project, since an agent that is opened above a subfolder would
/// not load a plugin from it. Without one, a new one in `directory`.
fn folder(directory: &Path) -> miette::Result<PathBuf> {
    // Outside git, the root says nothing of an author who works in `.opencode/plugins`.
    let inside = directory
        .ancestors()
        .take(2)
        .find(|it| it.ends_with(".opencode"));
    let (root, home) = (project_root(directory)?, std::env::home_dir());
    let mut nearest = directory
        .ancestors()
        .take_while(|it| it.starts_with(&root) && Some(*it) != home.as_deref())
        .map(|it| it.join(".opencode"));
    let found = inside
        .map(Path::to_owned)
        .or_else(|| nearest.find(|it| it.is_dir()));
    Ok(found.unwrap_or_else(|| directory.join(".opencode")))
}

/// A dangling link counts: writing through it would create a file elsewhere.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Creates every file, or none.
fn create_all<'a>(files: impl Iterator<Item = (PathBuf, &'a str)>) -> miette::Result<Vec<PathBuf>> {
    let mut created = Vec::new();
    for (path, text) in files {
        let written = create(&path).and_then(|mut file| {
            created.push(path.clone());
            file.write_all(text.as_bytes())
        });
        if let Err(cause) = written {
            for ours in &created {
                let _best_effort = fs::remove_file(ours);
            }
            let help = "check that its folder is one that you may write to";
            return Err(miette!(
                help = help,
                "cannot create {}: {cause}",
                short_path(&path)
            ));
        }
    }
    Ok(created)
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)
}
