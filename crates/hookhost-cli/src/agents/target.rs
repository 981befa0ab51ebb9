//! What `setup` can set up: an agent with command hooks, or the one that loads our forwarder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use hookhost_bridge::Agent;
use hookhost_bridge::agent_settings::{Coverage, Settings, is_on};
use miette::{bail, miette};

use super::inactive::Carrier;
use super::invocation::Invocation;
use super::settings::{self, Hooks, Places, Problem};
use super::{describe, forwarder};
use crate::options::duration;
use crate::terminal::short_path;

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Hooks(Agent, &'static Settings),
    Forwarder,
}

impl Target {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let with_hooks = |agent: &Agent| Some(Self::Hooks(*agent, agent.settings()?));
        Agent::ALL
            .iter()
            .filter_map(with_hooks)
            .chain([Self::Forwarder])
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Hooks(agent, _) => agent.name(),
            Self::Forwarder => forwarder::AGENT,
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Hooks(agent, _) => agent.title(),
            Self::Forwarder => forwarder::AGENT_TITLE,
        }
    }

    pub(crate) fn carrier(self) -> Carrier {
        match self {
            Self::Hooks(agent, _) => Carrier::Hooks(agent),
            Self::Forwarder => Carrier::Forwarder,
        }
    }

    /// An editor need not be on the `PATH`, so the folder that an agent keeps counts too.
    pub(crate) fn is_installed(self, places: &Places) -> bool {
        let (programs, folder) = match self {
            Self::Hooks(_, settings) => (settings.programs, places.home(settings)),
            Self::Forwarder => (
                forwarder::PROGRAMS,
                places.environment.data_dir().join(forwarder::AGENT),
            ),
        };
        folder.is_dir() || programs.iter().any(|name| places.program(name).is_some())
    }

    /// The flags of `setup` that its command does not take.
    pub(crate) fn foreign_flags(self) -> &'static [&'static str] {
        match self {
            Self::Hooks(..) => &[],
            Self::Forwarder => &[
                "deadline",
                "idle_timeout",
                "required",
                "max_continuations",
                "prefix_commands",
            ],
        }
    }

    pub(crate) fn global_file(self, places: &Places) -> PathBuf {
        match self {
            Self::Hooks(_, settings) => places.global_file(settings),
            Self::Forwarder => forwarder::path(None, &places.environment),
        }
    }

    /// The project's file, from the project's folder.
    pub(crate) fn project_file(self) -> &'static str {
        match self {
            Self::Hooks(_, settings) => settings.project_file,
            Self::Forwarder => forwarder::PROJECT_FILE,
        }
    }

    /// The files that the project needs for the agent to be guarded in this folder.
    pub(crate) fn project_files(self, places: &Places) -> Vec<PathBuf> {
        match self {
            Self::Hooks(_, settings) => (places.project_folders(settings).into_iter())
                .map(|folder| folder.join(settings.project_file))
                .collect(),
            Self::Forwarder => vec![forwarder::path(Some(&places.root), &places.environment)],
        }
    }

    /// The files that could have the agent run us when it starts here, each once.
    pub(crate) fn files_read(self, places: &Places) -> Vec<PathBuf> {
        let mut files = match self {
            Self::Hooks(_, settings) => places.hook_files(settings),
            Self::Forwarder => {
                let folders = [None].into_iter().chain(places.up_to_root().map(Some));
                (folders.map(|it| forwarder::path(it, &places.environment))).collect()
            }
        };
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.clone()));
        files
    }

    /// Whether a file with this `text` is meant to run us, even if it is broken.
    pub(crate) fn is_named_in(self, text: &str) -> bool {
        match self {
            Self::Hooks(agent, _) => {
                text.contains("hookhost") && text.contains(&format!(" hook {agent}"))
            }
            Self::Forwarder => forwarder::is_ours(text),
        }
    }

    /// How a file with this `text` runs us, if it does. `like` fills in what it does not say.
    pub(crate) fn invocation_in(self, text: &str, like: &Invocation) -> Option<Invocation> {
        let (words, deadline) = match self.hooks(like) {
            Some(hooks) => {
                let (_, words) = hooks.find(text).into_iter().next()?;
                let given = words
                    .iter()
                    .find_map(|it| duration(it.strip_prefix("--deadline=")?).ok());
                (words, given.unwrap_or(like.deadline))
            }
            None => forwarder::settings(text)?,
        };
        Invocation::from_words(words, &self.start(), deadline)
    }

    /// What `file` holds once it runs `invocation` or, to `remove` us, once it does not.
    pub(crate) fn rewrite(
        self,
        file: &Path,
        old: Option<&str>,
        invocation: &Invocation,
        remove: bool,
    ) -> miette::Result<Option<String>> {
        let (name, words) = (short_path(file), invocation.words(&self.start()));
        let Some(hooks) = self.hooks(invocation) else {
            if old.is_some_and(|text| !forwarder::is_ours(text)) {
                bail!(
                    help = "move it away and run this again",
                    "{name} was not written by hookhost"
                );
            }
            return Ok((!remove).then(|| forwarder::source(&words, invocation.deadline)));
        };
        let new = match (old, remove) {
            (old, false) => {
                (hooks.add_to(old.unwrap_or_default(), &words, invocation.deadline)).map(Some)
            }
            (Some(old), true) => hooks.remove_from(old).map(|new| {
                let is_ours_alone = file.file_stem().is_some_and(|it| it == "hookhost")
                    && new.split_whitespace().collect::<String>() == r#"{"version":1}"#;
                (!is_ours_alone).then_some(new)
            }),
            (None, true) => Ok(None),
        };
        new.map_err(|error| {
            miette!(
                help = "mend the file, which is unchanged, and run this again",
                "{name}: {}",
                describe(&error)
            )
        })
    }

    /// Why the agent would not run us from `file`, when it is started in `places`.
    pub(crate) fn problems(
        self,
        file: &Path,
        text: &str,
        invocation: &Invocation,
        places: &Places,
    ) -> Vec<Problem> {
        let variables = match self {
            Self::Hooks(_, settings) => settings.off_variables,
            Self::Forwarder => forwarder::off_variables(file == self.global_file(places)),
        };
        let is_set = |name: &&&str| {
            (places.environment.var(name)).is_some_and(|it| is_on(&it.to_string_lossy()))
        };
        let set = variables.iter().filter(is_set).map(|name| Problem {
            file: None,
            place: None,
            fault: format!("the variable {name} switches the hooks off"),
            fix: "unset it".into(),
        });
        let in_files =
            (self.hooks(invocation)).map(|hooks| settings::problems(hooks, file, text, places));
        in_files.into_iter().flatten().chain(set).collect()
    }

    /// Where the project's file does not guard.
    pub(crate) fn uncovered(self) -> &'static str {
        let coverage = match self {
            Self::Hooks(_, settings) => settings.coverage,
            Self::Forwarder => Coverage::Checkout,
        };
        match coverage {
            Coverage::Folder => "in a subfolder or a worktree that lacks its own copy of the file",
            Coverage::Checkout | Coverage::Repository => "in a worktree that lacks the file",
        }
    }

    /// What the user must still do in the agent.
    pub(crate) fn approval(self) -> Option<&'static str> {
        match self {
            Self::Hooks(_, settings) => settings.approval,
            Self::Forwarder => None,
        }
    }

    pub(crate) fn hooks(self, invocation: &Invocation) -> Option<Hooks<'_>> {
        match self {
            Self::Hooks(agent, settings) => Some(Hooks {
                agent,
                settings,
                program: &invocation.program,
            }),
            Self::Forwarder => None,
        }
    }

    fn start(self) -> Vec<&'static str> {
        match self {
            Self::Hooks(agent, _) => vec!["hook", agent.name()],
            Self::Forwarder => forwarder::COMMAND.to_vec(),
        }
    }
}
