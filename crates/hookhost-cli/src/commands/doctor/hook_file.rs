//! One file with our hooks: would the agent run them, and do they get through?

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use hookhost_bridge::HookEvent;

use super::Scene;
use super::finding::{Finding, Kind};
use super::probe::{Probe, Reply};
use crate::Cli;
use crate::agents::invocation::Invocation;
use crate::agents::settings::{self, Hooks, Problem};
use crate::agents::target::Target;
use crate::agents::{describe, forwarder, program};
use crate::commands::Command;

pub(super) struct HookFile<'a> {
    pub(super) path: &'a Path,
    text: String,
    target: Target,
    scene: &'a Scene<'a>,
    /// How its first hook runs us.
    invocation: Option<Invocation>,
}

/// What runs before a tool call.
struct Call {
    words: Vec<String>,
    /// The shell command that has those words. The forwarder uses no shell.
    line: Option<String>,
}

impl<'a> HookFile<'a> {
    pub(super) fn read(path: &'a Path, target: Target, scene: &'a Scene<'a>) -> Option<Self> {
        let bytes = path.is_file().then(|| fs::read(path))?.ok()?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Some(Self {
            invocation: target.invocation_in(&text, &scene.plain),
            path,
            text,
            target,
            scene,
        })
    }

    pub(super) fn names_us(&self) -> bool {
        self.invocation.is_some() || self.target.is_named_in(&self.text)
    }

    /// Why it cannot be read as settings at all.
    pub(super) fn damage(&self) -> Option<Finding> {
        let hooks = self.target.hooks(&self.scene.plain)?;
        let error = hooks.add_to(&self.text, &["hookhost".into()], self.scene.plain.deadline);
        let problem = self.problem(describe(&error.err()?), "mend the file");
        Some(Kind::Ignored.fault(problem))
    }

    pub(super) async fn examine(&self) -> Vec<Finding> {
        if let Some(damage) = self.damage() {
            return vec![damage];
        }
        let Some(invocation) = &self.invocation else {
            return vec![self.edited()];
        };
        let places = &self.scene.places;
        let ignored = (self.target).problems(self.path, &self.text, invocation, places);
        let mut findings = Vec::from_iter(ignored.into_iter().map(|it| Kind::Ignored.fault(it)));
        let call = match self.target.hooks(invocation) {
            Some(hooks) => self.call_of_hooks(hooks, invocation, &mut findings),
            None => self.call_of_forwarder(),
        };
        let reply = async { self.send(call?, invocation).await }.await;
        match reply {
            Ok(reply) => findings.extend(self.remarks(reply, invocation)),
            Err(finding) => findings.push(finding),
        }
        findings
    }

    fn call_of_hooks(
        &self,
        hooks: Hooks<'_>,
        invocation: &Invocation,
        findings: &mut Vec<Finding>,
    ) -> Result<Call, Finding> {
        let lack = settings::lack_of_consent(hooks, self.path, &self.text, &self.scene.places);
        findings.extend(lack.map(|it| Kind::Unapproved.fault(it)));

        let installed = hooks.installed(self.path, &self.text);
        // One hook for everything makes up for any limited one.
        let best = |event: HookEvent| {
            let of_event = installed.iter().filter(|it| it.event == event.name());
            of_event.min_by_key(|it| (!it.is_intact, it.limit.is_some()))
        };
        let before_tools = hooks.agent.tool_call_event();
        for event in hooks.agent.events() {
            let limit = best(event).and_then(|it| it.limit.clone());
            findings.extend(limit.map(|it| Finding {
                is_fault: Some(event) == before_tools,
                ..Kind::Narrowed.warning(it)
            }));
        }
        let hook = before_tools.and_then(best).ok_or_else(|| {
            let problem = self.problem("it has no hook before tool calls", self.renewal());
            Kind::Narrowed.fault(problem)
        })?;
        if hook.patience.is_some_and(|it| it <= invocation.deadline) {
            let fault =
                "the agent stops waiting before hookhost does, so a slow guard is passed over";
            let deadline = humantime::format_duration(invocation.deadline);
            let fix = format!("raise the `timeout` of `{}` above {deadline}", hook.event);
            findings.push(Kind::Impatient.warning(self.problem(fault, fix)));
        }
        let call = hook.is_intact.then(|| Call {
            words: hook.words.clone(),
            line: Some(hook.line.clone()),
        });
        call.ok_or_else(|| self.edited())
    }

    fn call_of_forwarder(&self) -> Result<Call, Finding> {
        let settings = forwarder::settings(&self.text).filter(|_| forwarder::is_intact(&self.text));
        let call = settings.map(|(words, _)| Call { words, line: None });
        call.ok_or_else(|| self.edited())
    }

    async fn send(&self, call: Call, invocation: &Invocation) -> Result<Reply, Finding> {
        let program = self.program(&call.words[0])?;
        let silent = |cause: &str| {
            let fault = format!("a harmless call did not get through: {cause}");
            let fix = format!("if that names no cure, {}", self.renewal());
            Kind::NoAnswer.fault(self.problem(fault, fix))
        };
        match Cli::try_parse_from(&call.words).map(|cli| cli.command) {
            Ok(Command::Hook(_) | Command::Serve(_)) => {}
            Ok(_) => return Err(self.edited()),
            Err(error) => return Err(silent(error.to_string().lines().next().unwrap_or_default())),
        }
        let probe = Probe {
            places: &self.scene.places,
            program: &program,
            words: &call.words,
            deadline: invocation.deadline,
        };
        let reply = match self.target.hooks(invocation).zip(call.line) {
            Some((hooks, line)) => probe.through_hook(hooks, &line).await,
            None => probe.through_serve().await,
        };
        reply.map_err(|error| silent(&describe(&error)))
    }

    /// Where the program of this name is, if it is safe to start. Anybody can call a file
    /// `hookhost`, so a project's word is not enough.
    fn program(&self, name: &str) -> Result<PathBuf, Finding> {
        let places = &self.scene.places;
        let Some(found) = program::find(name, places) else {
            let (place, fix) = match name {
                // This leaves a team's file as it is.
                program::KEPT => ("", "run `hookhost setup`".into()),
                path if path.contains('/') => ("", self.renewal()),
                _ => (
                    " on the PATH",
                    format!("put it there, or {}", self.renewal()),
                ),
            };
            let fault = format!("`{name}` is not found{place}, so every call is blocked");
            return Err(Kind::MissingProgram.fault(self.problem(fault, fix)));
        };
        let is_this =
            || program::current().is_ok_and(|it| program::is_same(&it, &found).unwrap_or(false));
        if ["hookhost", program::KEPT].contains(&name) || !self.is_projects() || is_this() {
            return Ok(found);
        }
        let fault = format!("`{name}` is another program than this one, so it was not tried");
        Err(Kind::Unproven.fault(self.problem(fault, self.renewal())))
    }

    /// What could be better about hooks that work.
    fn remarks(&self, reply: Reply, invocation: &Invocation) -> impl Iterator<Item = Finding> {
        let renewed = (self.target).rewrite(self.path, Some(&self.text), invocation, false);
        let is_current =
            (renewed.ok().flatten()).is_some_and(|it| it.lines().eq(self.text.lines()));
        let found = program::find(&invocation.program, &self.scene.places);
        let outdated = [
            (!is_current).then_some("the hooks work, but are outdated or incomplete"),
            (reply.is_of_other_release).then_some("the hooks run another release of hookhost"),
            (found.is_some_and(|it| program::is_launcher(&it)))
                .then_some("the hooks go through npm's launcher, and so start Node each time"),
        ];
        let outdated = (outdated.into_iter().flatten())
            .map(|fault| Kind::Outdated.warning(self.problem(fault, self.renewal())));
        outdated.chain(reply.denial.map(|reason| {
            let fault = format!("even a harmless command is denied: {reason}");
            let fix = "if that is not meant, `hookhost explain true` names the guard";
            Kind::DeniesAll.warning(Problem::new(fault, fix))
        }))
    }

    fn edited(&self) -> Finding {
        let fault = "the hook is not as `setup` writes it, so it may not block, and was not tried";
        Kind::Unproven.fault(self.problem(fault, self.renewal()))
    }

    /// How to have `setup` write the file again, with those of its flags that are valid.
    fn renewal(&self) -> String {
        let places = &self.scene.places;
        let start = ["hookhost", "setup", self.target.name()].map(String::from);
        let scope = match self.path == self.target.global_file(places) {
            true => Some("--global".to_owned()),
            false
                if self
                    .target
                    .project_files(places)
                    .iter()
                    .any(|it| it == self.path) =>
            {
                None
            }
            false => return "copy the hooks that `hookhost setup` writes into this file".into(),
        };
        let bare = Vec::from_iter(start.into_iter().chain(scope));
        let flags = self.invocation.as_ref().map_or(&[][..], |it| &it.flags[..]);
        let full = [&bare[..], flags].concat();
        let words = if Cli::try_parse_from(&full).is_ok() {
            full
        } else {
            bare
        };
        format!("run `{}`", settings::spell(&words))
    }

    fn is_projects(&self) -> bool {
        let places = &self.scene.places;
        self.path != self.target.global_file(places)
            && places.around().any(|folder| self.path.starts_with(folder))
    }

    fn problem(&self, fault: impl Into<String>, fix: impl Into<String>) -> Problem {
        Problem::new(fault, fix).in_file(self.path)
    }
}
