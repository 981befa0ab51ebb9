//! The results of `hookhost test`, for a person or as JSON.

use std::path::PathBuf;

use console::style;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use crate::session::Mistake;
use crate::session::difference::Difference;
use crate::session::expect::{Observed, UNANSWERED};
use crate::terminal::{block, counted, excerpt, mark, plain, short_path};

const LONGEST_LINE: usize = 300;

/// A line that expects something, or that ran into a mistake.
pub(super) struct Case {
    pub(super) number: usize,
    pub(super) name: String,
    pub(super) misses: Vec<Difference>,
    pub(super) observed: Observed,
}

pub(super) struct FileReport {
    pub(super) file: PathBuf,
    pub(super) errors: Vec<FileError>,
    /// Shown only with a miss, which a misspelt hook would explain.
    pub(super) warnings: Vec<String>,
    pub(super) cases: Vec<Case>,
}

/// A failure of a plugin that belongs to no line.
#[derive(Clone)]
pub(super) struct FileError {
    pub(super) text: String,
    pub(super) trace: Vec<String>,
}

impl Case {
    fn passed(&self) -> bool {
        self.misses.is_empty()
    }

    /// The mistake that `miss` found.
    fn mistake(&self, miss: &Difference) -> Option<&Mistake> {
        let actual = miss.right.as_ref().filter(|_| miss.path == "error")?;
        self.observed.mistakes.iter().find(|it| *actual == it.text)
    }

    fn describe(&self, miss: &Difference) -> Vec<String> {
        match (self.mistake(miss), &miss.right) {
            (Some(mistake), _) => {
                let found = match miss.left {
                    Some(_) => diff(miss),
                    None => vec![style(block(&mistake.text, 8)).red().to_string()],
                };
                [found, mistake.trace.clone()].concat()
            }
            (None, Some(Value::String(command))) if miss.path == UNANSWERED => {
                let command = excerpt(command, LONGEST_LINE);
                vec![format!("has no reply to `{command}`, so that did not run")]
            }
            _ => diff(miss),
        }
    }

    /// The misses, then what may explain them.
    fn explanation(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for miss in &self.misses {
            lines.push(style(plain(&miss.path)).bold().to_string());
            lines.extend(self.describe(miss).iter().map(|line| format!("  {line}")));
        }
        let is_shown = |key: &str, text: &str| {
            let tells = |it: &Mistake| key != "by" && it.text.ends_with(text);
            (self.misses.iter()).any(|it| it.path == key || self.mistake(it).is_some_and(tells))
        };
        let context = |key: &str, text: &str| {
            let line = style(format!("{key}: {}", excerpt(text, LONGEST_LINE))).dim();
            (!is_shown(key, text)).then(|| line.to_string())
        };
        let Observed {
            findings,
            trace,
            logs,
            ..
        } = &self.observed;
        for key in ["by", "reason"] {
            lines.extend(findings.get(key).and_then(|it| context(key, it.as_str()?)));
        }
        let mut mistakes = self.misses.iter().filter_map(|it| self.mistake(it));
        if !mistakes.any(|it| it.trace == *trace) {
            lines.extend(trace.iter().map(|line| format!("  {line}")));
        }
        lines.extend(logs.iter().filter_map(|log| context("logs", log)));
        lines
    }

    fn to_json(&self) -> Value {
        let miss = |it: &Difference| {
            let mut miss = json!({ "path": it.path, "expected": it.left, "actual": it.right });
            if let Some(mistake) = self.mistake(it) {
                miss["trace"] = json!(mistake.trace);
            }
            miss
        };
        let misses: Vec<Value> = self.misses.iter().map(miss).collect();
        json!({ "line": self.number, "name": self.name, "passed": self.passed(), "misses": misses })
    }
}

impl FileReport {
    /// Why the file fails whatever its lines gave.
    fn errors(&self) -> Vec<FileError> {
        if self.errors.is_empty() && self.cases.is_empty() {
            let text = "no line has an `expect`, so nothing was tested".into();
            let trace = Vec::new();
            return vec![FileError { text, trace }];
        }
        self.errors.clone()
    }

    fn passed(&self) -> bool {
        self.errors().is_empty() && self.cases.iter().all(Case::passed)
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let name = short_path(&self.file);
        let count = style(counted(self.cases.len(), "test")).dim();
        let mut lines = vec![format!("{} {name}  {count}", mark(self.passed()))];
        for error in self.errors() {
            lines.push(format!("  {}", block(error.text, 4)));
            lines.extend(error.trace.iter().map(|line| format!("    {line}")));
        }
        for case in self.cases.iter().filter(|case| !case.passed()) {
            lines.push(format!(
                "  {} {name}:{}  {}",
                mark(false),
                case.number,
                case.name
            ));
            lines.extend(
                case.explanation()
                    .iter()
                    .map(|line| format!("      {line}")),
            );
        }
        let warnings = self.warnings.iter().filter(|_| !self.passed());
        lines
            .extend(warnings.map(|it| format!("  {} {}", style("warning").yellow(), block(it, 4))));
        lines
    }
}

/// What was expected against what came, line by line where either has several.
fn diff(miss: &Difference) -> Vec<String> {
    let text = |value: &Option<Value>| match value {
        None => "(nothing)".to_owned(),
        Some(Value::String(text)) if text.trim_end().contains('\n') => text.clone(),
        Some(value) => format!("{value:#}"),
    };
    let (expected, actual) = (text(&miss.left), text(&miss.right));
    let diff = TextDiff::from_lines(&expected, &actual);
    let changes = diff
        .grouped_ops(2)
        .into_iter()
        .flatten()
        .flat_map(|op| diff.iter_changes(&op));
    let line = |change: similar::Change<&str>| {
        let text = excerpt(change.value().trim_end_matches('\n'), LONGEST_LINE);
        match change.tag() {
            ChangeTag::Delete => style(format!("- expected  {text}")).green().to_string(),
            ChangeTag::Insert => style(format!("+ actual    {text}")).red().to_string(),
            ChangeTag::Equal => format!("            {text}"),
        }
    };
    changes.map(line).collect()
}

/// Having no tests is no pass.
pub(super) fn all_passed(reports: &[FileReport]) -> bool {
    !reports.is_empty() && reports.iter().all(FileReport::passed)
}

/// Lines that passed, and lines that missed plus files that failed as a whole.
fn totals(reports: &[FileReport]) -> (usize, usize) {
    let cases = || reports.iter().flat_map(|report| &report.cases);
    let passed = cases().filter(|case| case.passed()).count();
    let broken = reports.iter().filter(|report| !report.errors().is_empty());
    (passed, cases().count() - passed + broken.count())
}

pub(super) fn summary(reports: &[FileReport]) -> String {
    match totals(reports) {
        (passed, 0) => format!("\n{}", style(format!("{passed} passed")).green()),
        (passed, failed) => format!(
            "\n{passed} passed, {}",
            style(format!("{failed} failed")).red()
        ),
    }
}

pub(super) fn to_json(reports: &[FileReport]) -> Value {
    let file = |report: &FileReport| {
        let tests: Vec<Value> = report.cases.iter().map(Case::to_json).collect();
        let file = report.file.to_string_lossy();
        let errors = Vec::from_iter(report.errors().into_iter().map(|it| it.text));
        json!({ "file": file, "passed": report.passed(), "errors": errors, "tests": tests })
    };
    let (passed, failed) = totals(reports);
    json!({ "passed": passed, "failed": failed, "files": reports.iter().map(file).collect::<Vec<_>>() })
}
