//! What `setup` says.

use serde_json::{Value, json};

use super::Args;
use super::change::Change;
use super::job::Job;
use super::removal::Removal;
use crate::agents::program::KEPT;
use crate::agents::settings::{Places, Problem};
use crate::agents::survey::Survey;
use crate::agents::target::Target;
use crate::app::App;
use crate::commands::trust;
use crate::resident::place::Place;
use crate::terminal::{counted, note, plain, short_path};

/// How many problems of one agent are shown.
const SHOWN: usize = 10;

pub(super) struct Report<'a> {
    pub(super) args: &'a Args,
    pub(super) places: &'a Places,
    pub(super) jobs: &'a [Job],
    pub(super) survey: &'a Survey,
    pub(super) trusts: bool,
    /// Whether this program was put where the hooks call it.
    pub(super) kept_program: bool,
    pub(super) removal: Option<Removal>,
}

impl Report<'_> {
    pub(super) fn print(&self, app: &App) -> miette::Result<()> {
        match app.options.json {
            true => app.stdout.json(&self.to_json())?,
            false => app.stdout.lines(self.lines())?,
        }
        for Job {
            target, problems, ..
        } in self.jobs.iter().filter(|job| !job.problems.is_empty())
        {
            let outcome = match self.args.remove {
                true => "keeps the hooks",
                false => "will not run the hooks",
            };
            note(format!("{} {outcome} until you mend this:", target.title()));
            for problem in problems.iter().take(SHOWN) {
                note(format!("  {problem}"));
            }
            if problems.len() > SHOWN {
                note(format!("  and {} more", problems.len() - SHOWN));
            }
        }
        for fault in self.jobs.iter().flat_map(|job| &job.server_faults) {
            note(fault);
        }
        Ok(())
    }

    fn to_json(&self) -> Value {
        let agent = |job: &Job| {
            json!({
                "agent": job.target.name(),
                "files": job.changes.iter().map(|it| it.file.to_string_lossy()).collect::<Value>(),
                "changed": job.changes_anything(),
                "problems": job.problems.iter().map(Problem::to_json).collect::<Value>(),
                "notes": job.notes,
                "tools": {
                    "files": job.servers.iter().map(|it| it.file.to_string_lossy()).collect::<Value>(),
                    "problems": job.server_faults,
                },
            })
        };
        let first = self.jobs.iter().flat_map(|job| &job.changes).next();
        let mut report = json!({
            "file": first.map(|it| it.file.to_string_lossy()),
            "changed": self.jobs.iter().any(Job::changes_anything),
            "project": (!self.args.global).then(|| self.places.root.to_string_lossy()),
            "trusted": self.trusts,
            "dryRun": self.args.dry_run,
            "agents": self.jobs.iter().map(agent).collect::<Value>(),
        });
        if let Some(removal) = &self.removal {
            let elsewhere = removal.elsewhere.iter().map(|it| it.to_string_lossy());
            report["stopped"] = removal.stopped.into();
            report["elsewhere"] = elsewhere.collect();
        }
        report
    }

    fn lines(&self) -> Vec<String> {
        let Places {
            root, environment, ..
        } = self.places;
        let mut lines = Vec::from_iter(
            (self.kept_program).then(|| format!("Put this program at {KEPT}, for the hooks.")),
        );
        for job in self.jobs {
            lines.extend(
                job.changes
                    .iter()
                    .flat_map(|change| self.outcome(job, change)),
            );
            lines.extend(
                job.servers
                    .iter()
                    .flat_map(|it| self.server_outcome(job, it)),
            );
        }
        if let Some(removal) = &self.removal {
            lines.extend(self.removal_outcome(removal));
        } else if self.trusts && self.args.dry_run {
            lines.push(format!("Would trust {}.", trust::extent(root, environment)));
        } else if self.trusts {
            lines.push(format!("Trusted {}.", trust::extent(root, environment)));
            if self
                .jobs
                .iter()
                .any(|job| matches!(job.target, Target::Hooks(..)))
            {
                let log = Place::of(root, environment).log_path();
                lines.push(format!("Plugins will log to {}.", short_path(&log)));
            }
        } else if self.args.agent.is_none() && !self.args.global {
            let root = plain(root.display());
            lines.push(format!(
                "Trusted nothing, as {root} is no project. Run `hookhost trust` in each of yours."
            ));
        }
        lines.extend(self.jobs.iter().flat_map(|job| job.notes.clone()));
        let lacks_server =
            |job: &Job| matches!(job.target, Target::Hooks(..)) && job.servers.is_empty();
        if let Some(gap) = self.survey.gap()
            && self.jobs.iter().any(lacks_server)
        {
            lines.push(format!(
                "{gap}. Custom tools need `hookhost setup` again once they load."
            ));
        }

        let is_new = |job: &&Job| job.changes_anything() && !self.args.dry_run && !self.args.remove;
        let new = self.jobs.iter().filter(is_new);
        lines.extend(
            new.clone()
                .filter_map(|job| job.target.approval())
                .map(Into::into),
        );
        if new.into_iter().any(|job| job.problems.is_empty()) {
            lines.push("This takes effect when the agent next starts.".into());
        }
        lines
    }

    fn removal_outcome(&self, removal: &Removal) -> Vec<String> {
        let is_idle = |job: &Job| job.is_done() && !job.changes_anything();
        let mut lines = Vec::new();
        if self.jobs.iter().all(is_idle) {
            lines.push("No agent was set up here.".into());
        }
        if removal.stopped > 0 {
            lines.push(format!(
                "Stopped {}.",
                counted(removal.stopped, "resident host")
            ));
        }
        if removal.deleted_program {
            lines.push(format!("Deleted {KEPT}."));
        }
        lines.extend(removal.elsewhere.iter().map(|file| {
            let file = short_path(file);
            format!("{file} still has the hooks. Run `hookhost setup --remove` in its project.")
        }));
        lines
    }

    fn server_outcome(&self, job: &Job, change: &Change) -> Vec<String> {
        let (file, agent) = (short_path(&change.file), job.target.title());
        vec![match self.args.remove {
            _ if change.is_needed() && self.args.dry_run => return change.difference(),
            true => format!("Removed our MCP server from {file}."),
            false => format!("{file} offers {agent} the custom tools."),
        }]
    }

    fn outcome(&self, job: &Job, change: &Change) -> Vec<String> {
        let (file, agent) = (short_path(&change.file), job.target.title());
        vec![match (
            change.is_needed(),
            self.args.remove,
            job.problems.is_empty(),
        ) {
            (true, ..) if self.args.dry_run => return change.difference(),
            (true, true, _) => format!("Removed hookhost from {file}."),
            (false, true, _) if self.removal.is_some() => return Vec::new(),
            (false, true, _) => format!("{file} has nothing of hookhost."),
            (true, false, true) => format!("Set up {file} for {agent}."),
            (false, false, true) => format!("{file} is set up already."),
            (_, false, false) => format!("The hooks are in {file}, but {agent} is not guarded."),
        }]
    }
}
