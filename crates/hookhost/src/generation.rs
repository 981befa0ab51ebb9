//! The result of one load or reload.

use std::path::Path;
use std::time::{Duration, Instant};

use hookhost_bus::Plugin;
use hookhost_discovery::{Gap, Plan, Source};

use crate::guards::judge::Trouble;
use crate::guards::roster::{Slot, dangling_link};
use crate::pin::drift::Drift;
use crate::scripts::Script;
use crate::stamps::Stamps;

/// Whether to try again what failed before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retry {
    /// Asked for by name: a plugin that was set aside gets another chance too.
    Everything,
    /// Some file has changed, and may have cured a failure.
    Failures,
    /// A session is starting. A plugin that threw may depend on something that is no module.
    Throws,
    /// Probably nothing has changed. A failure can take a whole load deadline to repeat.
    Nothing,
}

#[derive(Default)]
pub(crate) struct Generation {
    pub(crate) plan: Plan,
    pub(crate) slots: Vec<Slot>,
    /// These deny in the place of guards of which no version runs.
    pub(crate) stand_ins: Vec<Plugin>,
    /// Asks before the guards are changed, if that is turned on.
    pub(crate) protection: Option<Plugin>,
    pub(crate) drift: Drift,
    pub(crate) stamps: Stamps,
    pub(crate) recheck: Option<Recheck>,
}

/// A reload that is due although no stamp has changed.
#[derive(Clone, Copy)]
pub(crate) struct Recheck {
    pub(crate) at: Instant,
    /// How many have gone before it without a change in between.
    pub(crate) round: u32,
}

impl Recheck {
    /// Files in doubt are looked at again at once. But a plugin can put its own files in doubt with
    /// each load, so later rounds wait longer and longer.
    pub(crate) fn new(round: u32, in_doubt: bool) -> Self {
        let seconds = if in_doubt && round < 2 {
            0
        } else {
            1 << round.min(6)
        };
        Self {
            at: Instant::now() + Duration::from_secs(seconds),
            round,
        }
    }
}

impl Generation {
    pub(crate) fn scripts(&self) -> impl Iterator<Item = &dyn Script> {
        let versions = self.slots.iter().filter_map(|slot| slot.judge.version());
        versions.map(|version| &*version.script)
    }

    /// Whether `next` has no plugin that this lacks, and draws on the same places and settings.
    pub(crate) fn knows_all_of(&self, next: &Plan) -> bool {
        let is_known = |source: &Source| self.slots.iter().any(|it| it.who.source == *source);
        next.places == self.plan.places
            && next.settings == self.plan.settings
            && next.plugins.iter().all(|it| is_known(&it.source))
    }

    /// The files whose absence, or emptiness, is not believed until a session starts.
    pub(crate) fn absences(&self) -> impl Iterator<Item = &Path> {
        let plugins = self
            .slots
            .iter()
            .filter_map(|slot| match slot.judge.trouble()? {
                Trouble::Gone => slot.who.named_by(),
                Trouble::Failed(failure) => failure.emptied.as_deref(),
                Trouble::Hidden(..) => None,
            });
        let configs = self.plan.gaps.iter().filter_map(|gap| match gap {
            Gap::Empty(file) => dangling_link(file).is_none().then_some(&**file),
            Gap::Broken(_) | Gap::Unread(_) => None,
        });
        plugins.chain(configs)
    }

    pub(crate) fn broken_config(&self) -> Option<&hookhost_discovery::Error> {
        self.plan.gaps.iter().find_map(|gap| match gap {
            Gap::Broken(error) | Gap::Unread(error) => Some(error),
            Gap::Empty(_) => None,
        })
    }
}
