//! What answers for a guard of which no version runs.

use std::path::PathBuf;

use hookhost_bus::{
    Cause, FileAccess, HookKind, HookPoint, Payload, Plugin, Settings, Verdict, withheld_by,
};
use hookhost_discovery::Source;

use super::judge::{Judge, Trouble};
use super::roster::{Identity, Slot};
use super::version::Duty;
use crate::links::real_path;

/// What is denied for a guard whose own hooks are unknown. Of the two hooks that hear every call
/// first, this is the one that a host for nested hooks calls too.
pub(super) const EVERY_CALL: HookPoint = HookPoint::ToolsCall;

/// Denies what a guard guarded, except for the work of mending it.
pub(crate) struct StandIn {
    id: String,
    is_mandatory: bool,
    duty: Duty,
    reason: String,
    /// The real paths of the files in which the fault may lie.
    suspects: Vec<PathBuf>,
}

impl StandIn {
    pub(crate) fn of(slot: &Slot) -> Option<Self> {
        match &slot.judge {
            Judge::StandIn(duty, trouble) => Some(Self::new(&slot.who, duty.clone(), trouble)),
            _ => None,
        }
    }

    /// For something that cannot be read, and of which nothing is remembered.
    pub(crate) fn of_unknown(who: &Identity, trouble: &Trouble) -> Self {
        let duty = Duty {
            guards: vec![EVERY_CALL],
            ..Duty::default()
        };
        Self {
            reason: format!(
                "{} may guard this and cannot be loaded, so it is denied until that is fixed: {}",
                who.id,
                trouble.cause()
            ),
            ..Self::new(who, duty, trouble)
        }
    }

    fn new(who: &Identity, duty: Duty, trouble: &Trouble) -> Self {
        let (id, cause) = (&who.id, trouble.cause());
        let mut suspects = duty.files.clone();
        suspects.extend(duty.configs.iter().chain(&who.origin.file).cloned());
        if let Source::File(path) = &who.source {
            suspects.push(path.clone());
        }
        match trouble {
            Trouble::Failed(failure) => suspects.extend(failure.files.iter().cloned()),
            Trouble::Hidden(_, file) => suspects = vec![file.clone()],
            Trouble::Gone => {}
        }
        let reason = match trouble {
            Trouble::Gone => format!(
                "{id} guards this, but {cause} ({}), so it is denied until the plugin is back or \
                 a new session starts",
                who.source
            ),
            Trouble::Failed(_) | Trouble::Hidden(..) => format!(
                "{id} guards this and failed to load, so it is denied until the plugin is fixed \
                 or removed: {cause}"
            ),
        };
        Self {
            id: id.clone(),
            is_mandatory: who.origin.is_managed(),
            suspects: suspects.iter().filter_map(|it| real_path(it)).collect(),
            duty,
            reason,
        }
    }

    /// With `withholds`, it also holds back the results that the guard would have checked.
    pub(crate) fn into_plugin(self, settings: &Settings, withholds: bool) -> Plugin {
        let results = HookPoint::Flat(HookKind::ToolResult);
        let mut points = self.duty.guards.clone();
        points.extend((withholds && self.duty.checks_results).then_some(results));
        let plugin = Plugin::new(self.id.as_str()).mandatory(self.is_mandatory);
        let shared = std::sync::Arc::new((self, settings.clone()));
        points.into_iter().fold(plugin, |plugin, point| {
            let shared = shared.clone();
            plugin.at(point, move |payload| shared.0.judge(payload, &shared.1))
        })
    }

    fn judge(&self, payload: &Payload, settings: &Settings) -> Verdict {
        let are_suspects = |files: &[PathBuf]| files.iter().all(|it| self.suspects.contains(it));
        let (id, is_result) = (&self.id, payload.kind() == HookKind::ToolResult);
        let verdict = match FileAccess::of(payload, settings) {
            Some(FileAccess::Read(files)) if are_suspects(&files) => Verdict::none(),
            Some(FileAccess::Change(files)) if are_suspects(&files) => match is_result {
                true => Verdict::none(),
                false => Verdict::ask(format!(
                    "{id} cannot be loaded, and this changes one of its files"
                )),
            },
            _ if is_result => Verdict::deny(withheld_by(id)),
            _ => Verdict::deny(&self.reason),
        };
        verdict.caused_by(Cause::Crash)
    }
}
