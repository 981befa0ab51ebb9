//! What `doctor` says.

use std::fmt::Display;
use std::time::SystemTime;

use console::style;
use hookhost::PluginReport;
use serde_json::{Value, json};

use super::checkup::Checkup;
use super::finding::Finding;
use super::{Scene, plugins};
use crate::commands::{check, list};
use crate::decisions::calls::last_call;
use crate::decisions::entry::timestamp;
use crate::terminal::{counted, mark, plain, short_path};

pub(super) struct Report<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) checkups: &'a [Checkup],
    pub(super) is_trusted: bool,
}

impl Report<'_> {
    /// Whether some agent is set up, and each that is, is guarded.
    pub(super) fn is_well(&self) -> bool {
        self.set_up().next().is_some() && self.set_up().all(Checkup::is_guarded)
    }

    pub(super) fn print(&self) -> miette::Result<()> {
        let app = self.scene.app;
        match app.options.json {
            true => app.stdout.json(&self.to_json()),
            false => app.stdout.lines(self.lines()),
        }
    }

    fn set_up(&self) -> impl Iterator<Item = &Checkup> {
        self.checkups.iter().filter(|it| it.is_set_up)
    }

    fn last_call(&self, checkup: &Checkup) -> Option<SystemTime> {
        let places = &self.scene.places;
        last_call(&places.environment, checkup.target.name(), &places.root)
    }

    fn to_json(&self) -> Value {
        let Scene { places, survey, .. } = self.scene;
        let agent = |it: &Checkup| {
            json!({
                "agent": it.target.name(),
                "installed": it.target.is_installed(places),
                "setUp": it.is_set_up,
                "guarded": it.is_guarded(),
                "lastCall": self.last_call(it).map(timestamp),
                "files": it.proven.iter().map(|it| it.to_string_lossy()).collect::<Value>(),
                "problems": it.findings.iter().map(Finding::to_json).collect::<Value>(),
            })
        };
        let plugin = |it: &PluginReport| {
            let mut report = check::to_json(it, None, None);
            report["guard"] = (!it.guards.is_empty()).into();
            report
        };
        json!({
            "project": places.root.to_string_lossy(),
            "trusted": self.is_trusted,
            "agents": self.checkups.iter().map(agent).collect::<Value>(),
            "plugins": survey.plugins.iter().map(plugin).collect::<Value>(),
            "skipped": list::skipped_json(&survey.skipped),
        })
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for checkup in self.checkups {
            lines.push(self.heading(checkup));
            let files = checkup.proven.iter().map(|it| short_path(it));
            lines.extend(files.map(|it| row(style("hooks").dim(), format!("{it} answers"))));
            let called = self
                .last_call(checkup)
                .map_or("never from this project".into(), ago);
            lines.extend((checkup.is_set_up).then(|| row(style("called").dim(), called)));
            lines.extend(checkup.findings.iter().map(|it| match it.is_fault {
                true => row(style("error").red(), it.problem.to_string()),
                false => row(style("warning").yellow(), it.problem.to_string()),
            }));
        }
        for plugin in &self.scene.survey.plugins {
            let name = list::name(&plugin.id);
            let line = |grants| format!("{name} is isolated: {}", plain(grants));
            lines.extend(plugin.isolation.as_ref().map(line));
        }
        if self.checkups.is_empty() {
            lines.push(
                "No agent is installed or set up. Install one, then run `hookhost setup`.".into(),
            );
        }
        lines
    }

    fn heading(&self, checkup: &Checkup) -> String {
        let title = style(checkup.target.title()).bold();
        let guards = plugins::guards(checkup.target, &self.scene.survey);
        let guards = Vec::from_iter(guards.map(|it| plain(&it.id))).join(", ");
        let state = match (checkup.is_set_up, checkup.is_guarded()) {
            (false, _) => "not set up".into(),
            (true, false) => "not guarded here".into(),
            (true, true) if guards.is_empty() => "set up".into(),
            (true, true) => format!("guarded by {guards}"),
        };
        format!("{} {title} is {state}", mark(checkup.is_guarded()))
    }
}

fn row(label: impl Display, text: String) -> String {
    format!("    {label:9}{text}")
}

fn ago(time: SystemTime) -> String {
    let seconds = time.elapsed().unwrap_or_default().as_secs() as usize;
    let units = [("day", 86_400), ("hour", 3_600), ("minute", 60)];
    match units.into_iter().find(|unit| seconds >= unit.1) {
        Some((name, length)) => format!("{} ago", counted(seconds / length, name)),
        None => "just now".into(),
    }
}
