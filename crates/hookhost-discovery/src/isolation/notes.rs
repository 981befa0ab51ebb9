//! What the user should know about the `isolate` keys.

use std::fmt::{self, Display};
use std::path::PathBuf;

use super::{File, Owner, Subject};
use crate::config::isolate::{EVERY, Rule};
use crate::{Plan, SkipReason, entry};

/// How alike a key and an id must be, from 0 to 1, for the key to count as misspelt.
const ALIKE: f64 = 0.7;

/// A key of `isolate` that does not do what it seems to, or that confines another's plugin.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IsolationNote {
    /// The settings file.
    pub file: PathBuf,
    /// The key's line, from 1.
    pub line: Option<usize>,
    /// What is the matter.
    pub message: String,
    /// What the user can do about it.
    pub fix: String,
    /// False for a key that may well be meant for a plugin of another project.
    pub is_pressing: bool,
}

impl Display for IsolationNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}; {}", self.message, self.fix)
    }
}

pub(crate) fn notes(plan: &Plan) -> Vec<IsolationNote> {
    let files = &plan.settings.isolation.files;
    if files.is_empty() {
        return Vec::new();
    }
    let subjects = Subject::all(plan);
    let skipped = Vec::from_iter(plan.skipped.iter().map(|it| {
        let id = match &it.reason {
            SkipReason::SwitchedOff(id) => id.clone(),
            _ => entry::short_name(&it.source),
        };
        Subject::new(plan, &id, &it.source, &it.origin)
    }));
    let mut notes = Vec::new();
    for file in files {
        for rule in (file.rules.iter()).filter(|it| it.key != EVERY && it.line.is_some()) {
            let is_named = |it: &&Subject| it.answers_to(&rule.key);
            let named = Vec::from_iter(subjects.iter().filter(is_named));
            if named.is_empty() && !skipped.iter().any(|it| is_named(&it)) {
                notes.push(unmatched(file, rule, &subjects));
            }
            let exempt = named.into_iter().filter(|it| !it.heeds(file));
            notes.extend(exempt.map(|Subject { id, .. }| {
                let message = format!("{id} is the administrator's, so this does not isolate it");
                note(file, rule.line, message, "remove the key".into())
            }));
        }
        notes.extend(subjects.iter().filter_map(|it| imposed(file, it, plan)));
    }
    notes
}

fn note(file: &File, line: Option<usize>, message: String, fix: String) -> IsolationNote {
    IsolationNote {
        file: file.path.clone(),
        line,
        message,
        fix,
        is_pressing: true,
    }
}

fn unmatched(file: &File, rule: &Rule, subjects: &[Subject]) -> IsolationNote {
    let key: String = rule.key.chars().take(100).collect();
    let stem = entry::short_name(&entry::classify(&key, "/".as_ref())).to_lowercase();
    let likeness = |it: &Subject| {
        let id = it.id.to_lowercase();
        let is_part = stem.len() > 2 && (id.contains(&stem) || stem.contains(&id));
        strsim::normalized_damerau_levenshtein(&id, &stem).max(if is_part { ALIKE } else { 0.0 })
    };
    let nearest = (subjects.iter()).max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    let fix = match nearest {
        Some(it) => format!(
            "use an id that `hookhost list` shows; the nearest is `{}`",
            it.id
        ),
        None => "use an id that `hookhost list` shows".into(),
    };
    let message = format!(
        "`isolate` names `{}`, which is no plugin here",
        key.escape_debug()
    );
    IsolationNote {
        is_pressing: file.owner == Owner::Project
            || nearest.is_some_and(|it| likeness(it) >= ALIKE),
        ..note(file, rule.line, message, fix)
    }
}

/// A guard that cannot read its rules may let all pass, so its owner hears who confined it.
fn imposed(file: &File, subject: &Subject, plan: &Plan) -> Option<IsolationNote> {
    if file.owner >= subject.owner || !subject.heeds(file) {
        return None;
    }
    subject.grants_in(file, plan).filter(|it| it.confine)?;
    let grants = subject.grants(plan)?;
    let own = subject.grants_from(plan, |it| it >= subject.owner);
    // Taken with itself, it has its paths in the order that the other has.
    (own.is_none_or(|it| it.intersection(&it) != grants)).then(|| {
        let message = format!("this confines your own plugin {} ({grants})", subject.id);
        let fix = "if it needs more to do its job, grant that there".into();
        note(file, None, message, fix)
    })
}
