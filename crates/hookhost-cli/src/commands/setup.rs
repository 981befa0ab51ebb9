//! `hookhost setup`: makes an agent call us.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::builder::PossibleValuesParser;
use hookhost::discovery::{Environment, project_root};
use hookhost_bridge::Agent;
use miette::{Context, IntoDiagnostic, bail, miette};
use serde_json::json;
use similar::TextDiff;

use super::hook::agent_named;
use crate::agents::flags::{self, HookFlags};
use crate::agents::place::Place;
use crate::agents::{describe, forwarder, settings};
use crate::app::App;
use crate::exit::Exit;
use crate::terminal::{plain, short_path};

/// The flags that are about this run. All others are written into the hook's command.
const OWN_FLAGS: [&str; 5] = ["project", "json", "dry_run", "remove", "global"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent to set up
    #[arg(value_parser = PossibleValuesParser::new(
        Agent::ALL.iter().map(|agent| agent.name()).chain(["opencode"])
    ))]
    agent: String,
    /// Show the change without making it
    #[arg(long)]
    dry_run: bool,
    /// Take our hooks out again
    #[arg(long)]
    remove: bool,
    /// Change the user's settings, for every project, and trust none
    #[arg(long)]
    global: bool,
    #[command(flatten)]
    flags: HookFlags,
}

/// A file's text before and after. `None` is no file.
struct Change {
    file: PathBuf,
    old: Option<String>,
    new: Option<String>,
}

pub(crate) fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let (environment, root) = (Environment::from_process(), project_root(&app.directory)?);
    let project = (!args.global).then_some(&*root);
    let agent = agent_named(&args.agent);
    let change = match agent {
        Some(agent) => hooks(agent, settings::path(agent, project, &environment), args)?,
        None => forwarder(forwarder::path(project, &environment), args)?,
    };
    let changes = change.old != change.new;
    if !args.remove {
        warn_of_traps(app, args, &change);
    }
    let holds_home = super::trust::holds_home(&root, &environment);
    let trusts = !(args.remove || args.global || holds_home);
    if !args.dry_run {
        if changes {
            let saved = change.save().into_diagnostic();
            saved.with_context(|| format!("cannot write {}", short_path(&change.file)))?;
        }
        if trusts {
            super::trust::grant(&root, &environment)?;
        }
    }

    if app.options.json {
        let file = change.file.to_string_lossy();
        let report = json!({
            "file": file,
            "changed": changes,
            "project": project.map(Path::to_string_lossy),
            "trusted": trusts,
            "dryRun": args.dry_run,
        });
        return app.stdout.json(&report).map(|()| Exit::Done);
    }
    let (file, root_name) = (
        short_path(&change.file),
        super::trust::extent(&root, &environment),
    );
    let mut lines = match (changes, args.dry_run, args.remove) {
        (false, _, false) => vec![format!("{file} is set up already.")],
        (false, _, true) => vec![format!("{file} has nothing of hookhost.")],
        (true, true, _) => change.difference(&file),
        (true, false, false) => vec![format!("Set up {file}.")],
        (true, false, true) => vec![format!("Removed hookhost from {file}.")],
    };
    if trusts && args.dry_run {
        lines.push(format!("Would trust {root_name}."));
    } else if trusts {
        lines.push(format!("Trusted {root_name}."));
        let log = Place::of(&root, &environment).log_path();
        lines.extend(agent.map(|_| format!("Plugins will log to {}.", short_path(&log))));
    }
    if changes && !args.dry_run && !args.remove {
        lines.push(match agent {
            Some(Agent::Codex) => "Codex skips new hooks until you approve them in /hooks.".into(),
            _ => "This takes effect when the agent next starts.".into(),
        });
    }
    app.stdout.lines(lines).map(|()| Exit::Done)
}

fn warn_of_traps(app: &App, args: &Args, change: &Change) {
    let file = short_path(&change.file);
    if change.new.as_deref().is_some_and(settings::disables_hooks) {
        tracing::warn!("no plugin runs while {file} sets `disableAllHooks`");
    }
    let server = app.options.server.as_ref();
    if !args.global && server.is_some_and(|url| url.password().is_some()) {
        tracing::warn!("the password of --server goes into {file}, so do not commit that");
    }
}

fn hooks(agent: Agent, file: PathBuf, args: &Args) -> miette::Result<Change> {
    let words = command(&["hook", agent.name()], &[])?;
    let hooks = settings::Hooks {
        agent,
        words: &words,
        deadline: args.flags.deadline,
    };
    let old = read(&file)?;
    let new = match (&old, args.remove) {
        (old, false) => hooks.add_to(old.as_deref().unwrap_or_default()).map(Some),
        (Some(old), true) => hooks.remove_from(old).map(Some),
        (None, true) => Ok(None),
    };
    let new = new.map_err(|error| {
        let (file, cause) = (short_path(&file), describe(&error));
        miette!(
            help = "mend the file, which is unchanged, and run this again",
            "{file}: {cause}"
        )
    })?;
    Ok(Change { file, old, new })
}

fn forwarder(file: PathBuf, args: &Args) -> miette::Result<Change> {
    let old = read(&file)?;
    if old.as_deref().is_some_and(|text| !forwarder::is_ours(text)) {
        let file = short_path(&file);
        bail!(
            help = "move it away and run this again",
            "{file} was not written by hookhost"
        );
    }
    let words = command(
        &["serve", "--nested-only", "--remember-guards"],
        &["deadline", "idle_timeout"],
    )?;
    let new = (!args.remove).then(|| forwarder::source(&words, args.flags.deadline));
    Ok(Change { file, old, new })
}

/// The words that run this program with `start` and the flags that were given to `setup`.
fn command(start: &[&str], except: &[&str]) -> miette::Result<Vec<String>> {
    let program = env::current_exe()
        .and_then(fs::canonicalize)
        .into_diagnostic()?;
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).find_map(|dir| dir.join("hookhost").canonicalize().ok());
    // The bare name lets a team share the file, and outlives an upgrade that moves the program.
    let program = if on_path.as_ref() == Some(&program) {
        "hookhost".into()
    } else {
        program
    };
    let words = [program.into_os_string()]
        .into_iter()
        .chain(start.iter().map(Into::into));
    let words = words.chain(flags::given(&[&OWN_FLAGS, except].concat()));
    let unwritable = |word| miette!("{word:?} is not UTF-8, so a settings file cannot hold it");
    words
        .map(|word| word.into_string().map_err(unwritable))
        .collect()
}

fn read(file: &Path) -> miette::Result<Option<String>> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => (text.map(Some).into_diagnostic())
            .with_context(|| format!("cannot read {}", short_path(file))),
    }
}

impl Change {
    fn difference(&self, name: &str) -> Vec<String> {
        let [old, new] = [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default());
        let difference = TextDiff::from_lines(old, new)
            .unified_diff()
            .header(name, name)
            .to_string();
        difference.lines().map(plain).collect()
    }

    /// Swaps the file whole, since a running agent may read it. A link stays a link.
    fn save(&self) -> io::Result<()> {
        let Some(text) = &self.new else {
            return fs::remove_file(&self.file);
        };
        let file = match self.file.canonicalize() {
            Ok(real) => real,
            Err(_) if self.file.is_symlink() => {
                return Err(io::Error::other("it is a link that leads to no file"));
            }
            Err(_) => self.file.clone(),
        };
        let folder = file.parent().unwrap_or(&file);
        fs::create_dir_all(folder)?;
        let fresh = fs::Permissions::from_mode(0o666);
        let mut draft = tempfile::Builder::new()
            .permissions(fresh)
            .tempfile_in(folder)?;
        if let Ok(old) = file.metadata() {
            // A rename would go through all the same.
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&file)?;
        Ok(())
    }
}
