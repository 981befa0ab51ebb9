//! Setting up one agent.

use std::path::{Path, PathBuf};

use super::change::{Change, read};
use super::ledger::Ledger;
use super::{Args, removal};
use crate::agents::describe;
use crate::agents::invocation::Invocation;
use crate::agents::settings::{Places, Problem};
use crate::agents::target::Target;
use crate::terminal::{plain, short_path};

pub(super) struct Job {
    pub(super) target: Target,
    pub(super) changes: Vec<Change>,
    /// Why the agent will not run the hooks.
    pub(super) problems: Vec<Problem>,
    /// What else the user should know.
    pub(super) notes: Vec<String>,
    /// Each file of hooks, with how it runs us.
    pub(super) invocations: Vec<(PathBuf, Invocation)>,
    /// The lists of MCP servers that have ours, or had it.
    pub(super) servers: Vec<Change>,
    /// Why such a list could not be changed.
    pub(super) server_faults: Vec<String>,
}

impl Job {
    /// Nothing is written unless each of the agent's files can be edited.
    pub(super) fn run(
        target: Target,
        args: &Args,
        places: &Places,
        ledger: &mut Ledger,
    ) -> miette::Result<Self> {
        let given = Invocation::given(places, args.flags.deadline, target.foreign_flags())?;
        let existing = |file: &Path| target.invocation_in(&read(file).ok()??, &given);
        let global = target.global_file(places);
        let mut job = Self::new(target);

        if args.global || args.agent.is_none() {
            // Plain `setup` is run again for each project, which must not undo earlier flags.
            let earlier =
                existing(&global).filter(|_| args.agent.is_none() && !Invocation::is_customised());
            let invocation = Invocation {
                program: given.program.clone(),
                ..earlier.unwrap_or_else(|| given.clone())
            };
            job.add(
                global.clone(),
                &invocation.personal(places),
                args,
                places,
                ledger,
            )?;
        }
        let mut files = target.project_files(places);
        if args.removes_all() {
            let mut noted = removal::noted_files(target, places, ledger);
            noted.retain(|file| !files.contains(file));
            files.extend(noted);
        }
        for file in files.into_iter().filter(|_| !args.global) {
            let invocation = match args.agent {
                Some(_) => Some(given.clone()),
                None if args.remove => (file != global).then(|| given.clone()),
                // Hooks that the project has already are brought up to date, and stay its own.
                None => (existing(&file).filter(|_| file != global)).map(|it| it.upgraded(&given)),
            };
            if let Some(invocation) = invocation {
                job.add(file, &invocation, args, places, ledger)?;
            }
        }

        let is_only_for_project =
            job.changes.iter().all(|it| it.file != global) && existing(&global).is_none();
        if is_only_for_project && !args.remove {
            job.notes.push(format!(
                "{} is not guarded when it starts {}. Plain `hookhost setup` covers every folder.",
                target.title(),
                target.uncovered()
            ));
        }
        for change in job
            .changes
            .iter()
            .filter(|it| it.is_needed() && !args.dry_run)
        {
            change.save()?;
        }
        Ok(job)
    }

    pub(super) fn failed(target: Target, error: &miette::Report, args: &Args) -> Self {
        let problem = Problem {
            file: None,
            place: None,
            fault: describe(error),
            fix: match args.remove {
                true => "the other agents are not held up by it".into(),
                false => format!(
                    "`hookhost setup {} --global` sets up this agent alone",
                    target.name()
                ),
            },
        };
        Self {
            problems: vec![problem],
            ..Self::new(target)
        }
    }

    pub(super) fn changes_anything(&self) -> bool {
        self.all_changes().any(Change::is_needed)
    }

    pub(super) fn all_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().chain(&self.servers)
    }

    pub(super) fn is_done(&self) -> bool {
        self.problems.is_empty() && self.server_faults.is_empty()
    }

    fn new(target: Target) -> Self {
        Self {
            target,
            changes: Vec::new(),
            problems: Vec::new(),
            notes: Vec::new(),
            invocations: Vec::new(),
            servers: Vec::new(),
            server_faults: Vec::new(),
        }
    }

    fn add(
        &mut self,
        file: PathBuf,
        invocation: &Invocation,
        args: &Args,
        places: &Places,
        ledger: &mut Ledger,
    ) -> miette::Result<()> {
        let (target, old) = (self.target, read(&file)?);
        let had_ours = old.as_deref().is_some_and(|it| target.is_named_in(it));
        let mut new = match args.removes_all() && !had_ours {
            // It may be broken, which is none of our business.
            true => old.clone(),
            false => target.rewrite(&file, old.as_deref(), invocation, args.remove)?,
        };
        if args.remove && new != old {
            new = ledger.restore(&file, new);
        }
        new.take_if(|it| args.removes_all() && ledger.is_leftover(&file, it, had_ours));
        if let Some(text) = new.as_deref().filter(|_| !args.remove) {
            for problem in self.target.problems(&file, text, invocation, places) {
                if !self.problems.contains(&problem) {
                    self.problems.push(problem);
                }
            }
            let earlier =
                (old.as_deref()).and_then(|old| self.target.invocation_in(old, invocation));
            if earlier.is_some() {
                ledger.note(&file);
            } else {
                let rest = target.rewrite(&file, Some(text), invocation, true)?;
                ledger.note_first(&file, old.as_deref(), rest.as_deref());
            }
            let name = |flag: &str| flag.split('=').next().unwrap_or_default().to_owned();
            let kept = Vec::from_iter(invocation.flags.iter().map(|it| name(it)));
            let dropped = earlier
                .iter()
                .flat_map(|it| &it.flags)
                .filter(|it| it.starts_with("--"));
            for flag in dropped.map(|it| name(it)).filter(|it| !kept.contains(it)) {
                self.notes.push(format!(
                    "{} no longer passes {}.",
                    short_path(&file),
                    plain(flag)
                ));
            }
        }
        self.invocations.push((file.clone(), invocation.clone()));
        self.changes.push(Change { file, old, new });
        Ok(())
    }
}
