//! The results of `hookhost test`, for a person or as JSON.

use std::path::PathBuf;

use console::style;
use hookhost::Object;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use crate::session::difference::Difference;
use crate::terminal::{block, counted, excerpt, mark, plain, short_path};

const LONGEST_LINE: usize = 300;

/// A line that expects something.
pub(super) struct Case {
    pub(super) number: usize,
    pub(super) name: String,
    pub(super) misses: Vec<Difference>,
    pub(super) findings: Object,
    pub(super) logs: Vec<String>,
}

pub(super) struct FileReport {
    pub(super) file: PathBuf,
    /// Ids and errors.
    pub(super) failed_plugins: Vec<(String, String)>,
    /// Shown only with a miss, which a misspelt hook would explain.
    pub(super) warnings: Vec<String>,
    pub(super) cases: Vec<Case>,
}

impl Case {
    fn passed(&self) -> bool {
        self.misses.is_empty()
    }

    /// The misses, then what may explain them.
    fn explanation(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for miss in &self.misses {
            lines.push(style(plain(&miss.path)).bold().to_string());
            lines.extend(diff(miss).into_iter().map(|line| format!("  {line}")));
        }
        let is_shown = |key: &str| self.misses.iter().any(|miss| miss.path == key);
        let verdict = ["by", "reason"].map(|key| Some((key, self.findings.get(key)?.as_str()?)));
        let logs = self.logs.iter().map(|log| ("logs", log.as_str()));
        let context = verdict
            .into_iter()
            .flatten()
            .chain(logs)
            .filter(|(key, _)| !is_shown(key));
        let dimmed = |(key, text)| style(format!("{key}: {}", excerpt(text, LONGEST_LINE))).dim();
        lines.extend(context.map(|entry| dimmed(entry).to_string()));
        lines
    }

    fn to_json(&self) -> Value {
        let miss =
            |it: &Difference| json!({ "path": it.path, "expected": it.left, "actual": it.right });
        let misses: Vec<Value> = self.misses.iter().map(miss).collect();
        json!({ "line": self.number, "name": self.name, "passed": self.passed(), "misses": misses })
    }
}

impl FileReport {
    /// Why the file fails whatever its lines gave.
    fn errors(&self) -> Vec<String> {
        if self.failed_plugins.is_empty() && self.cases.is_empty() {
            return vec!["no line has an `expect`, so nothing was tested".into()];
        }
        let failed = self.failed_plugins.iter();
        failed
            .map(|(id, error)| format!("the plugin {id} failed: {error}"))
            .collect()
    }

    fn passed(&self) -> bool {
        self.errors().is_empty() && self.cases.iter().all(Case::passed)
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let name = short_path(&self.file);
        let count = style(counted(self.cases.len(), "test")).dim();
        let mut lines = vec![format!("{} {name}  {count}", mark(self.passed()))];
        lines.extend(
            self.errors()
                .iter()
                .map(|error| format!("  {}", block(error, 4))),
        );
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
        json!({ "file": file, "passed": report.passed(), "errors": report.errors(), "tests": tests })
    };
    let (passed, failed) = totals(reports);
    json!({ "passed": passed, "failed": failed, "files": reports.iter().map(file).collect::<Vec<_>>() })
}
