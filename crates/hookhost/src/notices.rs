//! What the user should know about the plugins: all that is off, or not as it is on disk.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hookhost_bus::one_line;
use hookhost_discovery::{Environment, Error, Gap, Plan, Settings, SkipReason};

use crate::core::Core;
use crate::guards::judge::{Judge, Trouble};
use crate::guards::roster::{Identity, Slot};
use crate::pin::drift::Drift;
use crate::reload::PATIENCE;

/// How many skipped plugins a notice names.
const NAMED: usize = 10;

/// What no generation shows.
#[derive(Default)]
pub(crate) struct News {
    /// The guards that have left, each with whether the latest session had begun by then.
    departed: Vec<(Identity, bool)>,
    /// Why the latest attempt to plan failed.
    pub(crate) unplannable: Option<Error>,
}

impl News {
    pub(crate) fn note_departures(&mut self, departed: Vec<Identity>, present: &[Slot]) {
        for who in departed {
            tracing::warn!(plugin = who.id, "it was removed, and no longer runs");
            self.departed.push((who, true));
        }
        (self.departed).retain(|(who, _)| !present.iter().any(|slot| slot.who.is(who)));
    }

    pub(crate) fn start_session(&mut self) {
        for (_, is_recent) in &mut self.departed {
            *is_recent = false;
        }
    }

    pub(crate) fn earlier_departures(&self) -> Vec<String> {
        self.departures(false).map(|it| one_line(&it)).collect()
    }

    fn departures(&self, recent: bool) -> impl Iterator<Item = String> {
        let departed = self.departed.iter().filter(move |it| it.1 == recent);
        departed.map(|(it, _)| format!("{} was removed and no longer runs ({})", it.id, it.source))
    }
}

impl Core {
    pub(crate) fn notices(&self) -> Vec<String> {
        let (generation, news) = (self.generation(), self.news.lock());
        let withholds = generation.plan.settings.withhold_unchecked_results;
        let is_slow =
            (self.loading_edits_since.borrow()).is_some_and(|it| it.elapsed() >= PATIENCE);
        let slow = "edits are still loading, so the versions before them keep running";
        let unplannable = news.unplannable.iter().map(|error| {
            let fix = error.fix();
            format!("{error}; {fix}. Until then the plugins stay as they were")
        });
        let lines = (generation.slots.iter())
            .filter_map(|slot| about_plugin(slot, withholds))
            .chain(self.about_switched_off(&generation.plan))
            .chain(is_slow.then(|| slow.to_owned()))
            .chain(news.departures(true))
            .chain(unplannable)
            .chain(generation.plan.gaps.iter().filter_map(about_gap))
            .chain(about_isolation(&generation.plan));
        let lines = lines.map(|line| one_line(&line));
        let skipped = about_skipped(&generation.plan, &self.options.environment);
        let drift = about_drift(&generation.drift, &generation.plan);
        lines.chain(skipped).chain(drift).collect()
    }

    fn about_switched_off(&self, plan: &Plan) -> impl Iterator<Item = String> {
        let caveat = match self.options.nested_only || self.options.skip_setup {
            true => ", except for the hooks that OpenCode runs itself",
            false => "",
        };
        plan.skipped.iter().filter_map(move |it| match &it.reason {
            SkipReason::SwitchedOff(id) => Some(format!(
                "{id} is disabled{caveat}; `hookhost enable {id}` turns it on again"
            )),
            _ => None,
        })
    }
}

fn about_plugin(slot: &Slot, withholds: bool) -> Option<String> {
    let id = &slot.who.id;
    if let Some(outage) = slot.judge.version().and_then(|it| it.script.outage()) {
        return Some(format!(
            "{id} was set aside, and what it guards is denied: {outage}"
        ));
    }
    let meanwhile = match &slot.judge {
        Judge::Latest(_) if slot.package.is_some() => return None,
        // A misspelt hook in a file of the user's own is a guard that guards nothing.
        Judge::Latest(version) => {
            let mut faults = version.script.dead_hooks();
            if faults.is_empty() {
                let warning = version.script.warnings().into_iter().next();
                faults.extend(warning.filter(|_| !version.is_guard()));
            }
            return (!faults.is_empty()).then(|| format!("{id}: {}", faults.join(". ")));
        }
        Judge::LastGood(..) => ", so its last good version keeps running",
        Judge::StandIn(duty, _) if !duty.guards.is_empty() => ", so what it guarded is denied",
        Judge::StandIn(..) if withholds => ", so results are withheld",
        Judge::StandIn(..) => ", so it checks no results",
        Judge::Nobody(_) => "",
    };
    Some(match slot.judge.trouble()? {
        Trouble::Gone => format!(
            "{id} is gone{meanwhile} until the next session starts ({})",
            slot.who.source
        ),
        trouble => format!("{id} failed to load{meanwhile}: {}", trouble.cause()),
    })
}

fn about_isolation(plan: &Plan) -> impl Iterator<Item = String> {
    let pressing = plan.isolation_notes.iter().filter(|it| it.is_pressing);
    pressing.map(ToString::to_string)
}

fn about_gap(gap: &Gap) -> Option<String> {
    match gap {
        Gap::Empty(file) => Some(format!(
            "{} is empty or gone, so its last good version counts until the next session starts",
            file.display()
        )),
        Gap::Broken(error) => Some(format!(
            "{error}; {}. Until then its last good version counts",
            error.fix()
        )),
        // It is among the skipped.
        Gap::Unread(_) => None,
    }
}

pub(crate) fn about_drift(drift: &Drift, plan: &Plan) -> Option<String> {
    let root = plan.worktree.as_ref().unwrap_or(&plan.directory);
    let entry = |(path, verb): (&PathBuf, _)| {
        format!(
            "{} ({verb})",
            path.strip_prefix(root).unwrap_or(path).display()
        )
    };
    let fault = match &drift.damage {
        Some(cause) => format!("this project is pinned, but its approved copy is damaged: {cause}"),
        None if drift.waiting.is_empty() => return None,
        None => format!(
            "this project is pinned, so these changes wait and the approved version runs: {}",
            some_of(drift.waiting.iter().map(entry).collect())
        ),
    };
    Some(one_line(&format!(
        "{fault}. To approve the project as it is now, run `hookhost trust --pin` in {}",
        plan.directory.display()
    )))
}

fn about_skipped(plan: &Plan, environment: &Environment) -> Vec<String> {
    let (mut notices, mut untrusted) = (Vec::new(), Vec::new());
    let mut by_variable = BTreeMap::<_, Vec<_>>::new();
    for skipped in &plan.skipped {
        let source = one_line(&skipped.source.to_string());
        match &skipped.reason {
            SkipReason::Untrusted => untrusted.push(source),
            reason @ SkipReason::BrokenConfig(_) => {
                notices.push(one_line(&format!("skipped {source}: {reason}")));
            }
            reason if reason.variable().is_some() => {
                by_variable
                    .entry(reason.to_string())
                    .or_default()
                    .push(source);
            }
            _ => {}
        }
    }
    for (reason, sources) in by_variable {
        notices.push(format!(
            "these were skipped ({reason}): {}. If you did not set that variable, look for it in \
             the project's settings for this agent",
            some_of(sources),
        ));
    }
    if !untrusted.is_empty() {
        let (lack, flag) = match Settings::requiring_pins(environment) {
            Some(file) => (format!("pinned, as {} requires", file.display()), " --pin"),
            None => ("trusted".into(), ""),
        };
        notices.push(format!(
            "this project is not {lack}, so these were skipped: {}. To run them, run `hookhost \
             trust{flag}` in {}",
            some_of(untrusted),
            one_line(&plan.directory.to_string_lossy()),
        ));
    }
    notices
}

fn some_of(mut names: Vec<String>) -> String {
    let more = names.len().saturating_sub(NAMED);
    names.truncate(NAMED);
    names.extend((more > 0).then(|| format!("{more} more")));
    names.join(", ")
}
