//! One agent: the files that it reads here, and the plugins that their hooks lead to.

use std::fs;
use std::path::{Path, PathBuf};

use super::finding::{Finding, Kind};
use super::hook_file::HookFile;
use super::{Scene, plugins};
use crate::agents::settings::Problem;
use crate::agents::target::Target;

pub(super) struct Checkup {
    pub(super) target: Target,
    pub(super) is_set_up: bool,
    /// The files whose hooks it runs here, each of which has answered.
    pub(super) proven: Vec<PathBuf>,
    /// Faults come first.
    pub(super) findings: Vec<Finding>,
}

impl Checkup {
    /// Nothing for an agent that is neither installed nor set up.
    pub(super) async fn of(target: Target, scene: &Scene<'_>) -> miette::Result<Option<Self>> {
        let files = target.files_read(&scene.places);
        let files = Vec::from_iter(
            files
                .iter()
                .filter_map(|it| HookFile::read(it, target, scene)),
        );
        let (ours, others): (Vec<_>, Vec<_>) = files.iter().partition(|it| it.names_us());
        let mut checkup = Self {
            target,
            is_set_up: !ours.is_empty(),
            proven: Vec::new(),
            findings: Vec::new(),
        };
        for file in ours {
            let findings = file.examine().await;
            let works = findings.iter().all(|it| !it.is_fault);
            checkup.proven.extend(works.then(|| file.path.to_owned()));
            checkup.add(findings);
        }
        if !checkup.proven.is_empty() {
            for finding in &mut checkup.findings {
                finding.is_fault &= finding.kind.blocks();
            }
        }
        if !checkup.is_set_up {
            let absence = absence(target, scene);
            checkup.is_set_up = absence.kind == Kind::Elsewhere;
            checkup.add(others.iter().filter_map(|it| it.damage()));
            if !checkup.is_set_up && !target.is_installed(&scene.places) {
                return Ok(None);
            }
            checkup.add([absence]);
        }
        if checkup.is_set_up {
            checkup.add(plugins::findings(target, scene)?);
        }
        checkup.findings.sort_by_key(|it| !it.is_fault);
        Ok(Some(checkup))
    }

    pub(super) fn is_guarded(&self) -> bool {
        self.findings.iter().all(|it| !it.is_fault)
    }

    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }
}

/// For an agent that finds no hook of ours here.
fn absence(target: Target, scene: &Scene<'_>) -> Finding {
    let names_us = |file: &Path| {
        file.is_file() && fs::read_to_string(file).is_ok_and(|it| target.is_named_in(&it))
    };
    let mut files = scene
        .places
        .around()
        .map(|it| it.join(target.project_file()));
    let (title, fix) = (
        target.title(),
        "run `hookhost setup`, which covers every folder",
    );
    match files.find(|it| names_us(it)) {
        Some(file) => {
            let fault = format!("{title} does not read this file when it starts here");
            Kind::Elsewhere.fault(Problem::new(fault, fix).in_file(&file))
        }
        None => Kind::NotSetUp.fault(Problem::new("none of its settings runs hookhost", fix)),
    }
}
