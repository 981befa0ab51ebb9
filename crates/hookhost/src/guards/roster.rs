//! Who is who from one plan to the next, and who may leave.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hookhost_discovery::{Gap, Grants, Origin, Plan, SkipReason, Source};

use super::judge::{Judge, Trouble};

/// Which plugin or tool file this is.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) id: String,
    pub(crate) source: Source,
    pub(crate) origin: Origin,
}

/// One plugin or tool file, running or not.
#[derive(Clone)]
pub(crate) struct Slot {
    pub(crate) who: Identity,
    /// The name and version of the package that is installed.
    pub(crate) package: Option<(String, String)>,
    pub(crate) judge: Judge,
}

impl Identity {
    /// Its path, or the name of its package, which stays when the version range changes.
    pub(crate) fn name(&self) -> String {
        match &self.source {
            Source::Package(_) => self.id.clone(),
            other => other.to_string(),
        }
    }

    /// What `plan` grants it, if that isolates it.
    pub(crate) fn grants(&self, plan: &Plan) -> Option<Grants> {
        plan.grants(&self.id, &self.source, &self.origin)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.source == other.source || self.name() == other.name()
    }

    /// Whether only the ending differs, as when `guard.js` becomes `guard.ts`, or when the entry
    /// `./guard` no longer leads to its file.
    fn is_respelled(&self, other: &Self) -> bool {
        let (Source::File(one), Source::File(two)) = (&self.source, &other.source) else {
            return false;
        };
        self.id == other.id
            && self.origin.file == other.origin.file
            && (one.parent() == two.parent() || one.starts_with(two) || two.starts_with(one))
    }

    /// The file whose change took it out of the plan: its own in a folder, or else its config.
    pub(crate) fn named_by(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) if path.parent() == self.origin.file.as_deref() => Some(path),
            _ => self.origin.file.as_deref(),
        }
    }

    /// Whether it is still named, but yields to another mention of the same plugin.
    pub(crate) fn is_outranked(&self, plan: &Plan) -> bool {
        let is_duplicate = plan.skipped.iter().any(|it| {
            matches!(
                it.reason,
                SkipReason::Duplicate(_) | SkipReason::Overridden(_)
            ) && it.origin.file == self.origin.file
                && match (&it.source, &self.source) {
                    (Source::Package(_), Source::Package(_)) => self.has_namesake(plan),
                    (skipped, own) => skipped == own,
                }
        });
        is_duplicate || (self.is_in_main_checkout(plan) && self.has_namesake(plan))
    }

    /// Whether the user has switched it off, or the worktree's copy that took its place.
    pub(crate) fn is_switched_off(&self, plan: &Plan) -> bool {
        let is_skipped = plan.skipped.iter().any(|it| {
            matches!(&it.reason, SkipReason::SwitchedOff(id) if *id == self.id)
                && (it.origin.file == self.origin.file || self.is_in_main_checkout(plan))
        });
        is_skipped || plan.switches_off(&self.source, &self.origin)
    }

    fn has_namesake(&self, plan: &Plan) -> bool {
        let mut others = plan.plugins.iter();
        others.any(|it| {
            it.id == self.id && (&it.source, &it.origin.file) != (&self.source, &self.origin.file)
        })
    }

    fn is_in_main_checkout(&self, plan: &Plan) -> bool {
        let is_in = |root: &Option<PathBuf>| match (&self.source, root) {
            (Source::File(path), Some(root)) => plan.original(path).starts_with(root),
            _ => false,
        };
        is_in(&plan.main_checkout) && !is_in(&plan.worktree)
    }
}

/// Whether the second continues from the first.
type Kinship<'a> = &'a dyn Fn(&Identity, &Identity) -> bool;

/// The slots that a new plan continues from.
pub(crate) struct Roster {
    /// In load order. Each is `None` once a plugin of the plan has taken it over.
    earlier: Vec<Option<Slot>>,
    /// For each plugin of the plan, the position of the slot that it took over.
    successions: Vec<Option<usize>>,
}

impl Roster {
    /// Starts from this host's own slots, and from `remembered` guards where it knows less.
    pub(crate) fn new(own: &[Slot], remembered: Vec<Slot>) -> Self {
        let mut earlier = own.to_vec();
        for guard in remembered {
            match earlier.iter_mut().find(|it| it.who.is(&guard.who)) {
                Some(Slot {
                    judge: judge @ Judge::Nobody(_),
                    ..
                }) => {
                    let trouble = judge.trouble().cloned().unwrap_or(Trouble::Gone);
                    *judge = Judge::next(Some(&guard.judge), Err(trouble));
                }
                Some(_) => {}
                None => earlier.push(guard),
            }
        }
        Self {
            earlier: earlier.into_iter().map(Some).collect(),
            successions: Vec::new(),
        }
    }

    /// Takes out the slot that each of the plan's plugins continues from.
    pub(crate) fn take_over<'a>(
        &mut self,
        planned: impl Iterator<Item = &'a Identity> + Clone,
        plan: &Plan,
    ) -> Vec<Option<Slot>> {
        let mut taken: Vec<_> = planned.clone().map(|_| None).collect();
        self.successions = vec![None; taken.len()];
        // A worktree's own copy takes over from the main checkout's, even if it does not load.
        let outranks = |old: &Identity, new: &Identity| old.id == new.id && old.is_outranked(plan);
        let kinships: [Kinship<'_>; 3] = [&Identity::is, &Identity::is_respelled, &outranks];
        for is_heir in kinships {
            for (index, who) in planned.clone().enumerate() {
                let matches =
                    |it: &Option<Slot>| it.as_ref().is_some_and(|it| is_heir(&it.who, who));
                if taken[index].is_none()
                    && let Some(position) = self.earlier.iter().position(matches)
                {
                    taken[index] = self.earlier[position].take();
                    self.successions[index] = Some(position);
                }
            }
        }
        taken
    }

    /// The slots that no plugin of the plan took over.
    pub(crate) fn absent(&self) -> impl Iterator<Item = &Slot> {
        self.earlier.iter().flatten()
    }

    /// Puts the absent guards back among the plan's `slots`, each where it was. Those whose file is
    /// in `released` leave instead, and are returned.
    pub(crate) fn keep_absent(
        self,
        slots: &mut Vec<Slot>,
        plan: &Plan,
        released: &BTreeSet<PathBuf>,
    ) -> Vec<Identity> {
        let (mut positions, mut departed) = (self.successions, Vec::new());
        let absent = (self.earlier.into_iter().enumerate()).filter_map(|(at, it)| Some((at, it?)));
        for (position, slot) in absent {
            let Some(trouble) = why_absent(&slot, slots, plan) else {
                continue;
            };
            let named_by = slot.who.named_by();
            if matches!(trouble, Trouble::Gone) && named_by.is_some_and(|it| released.contains(it))
            {
                departed.push(slot.who);
                continue;
            }
            let is_earlier = |it: &Option<usize>| it.is_some_and(|it| it < position);
            let at = positions
                .iter()
                .rposition(is_earlier)
                .map_or(0, |at| at + 1);
            let judge = Judge::next(Some(&slot.judge), Err(trouble));
            positions.insert(at, Some(position));
            slots.insert(at, Slot { judge, ..slot });
        }
        departed
    }
}

/// What keeps a slot that the plan lacks, or `None` if nothing is lost by its going.
fn why_absent(slot: &Slot, present: &[Slot], plan: &Plan) -> Option<Trouble> {
    let matters = match &slot.judge {
        Judge::Latest(version) | Judge::LastGood(version, _) => version.intervenes(),
        Judge::StandIn(..) => true,
        Judge::Nobody(_) => false,
    };
    // Trust and variables take whole places away, on purpose. Inline config cannot be half saved.
    let place = slot.who.origin.file.as_ref()?;
    let place_counts = plan.places.iter().any(|it| it.file.as_ref() == Some(place));
    let yields = slot.who.is_outranked(plan) || slot.who.is_switched_off(plan);
    if !matters || !place_counts || yields || has_moved(slot, present) {
        return None;
    }
    // An approved copy cannot be half saved either.
    if let (Some(pin), Source::File(path)) = (&plan.pin, &slot.who.source)
        && pin.has_dropped(path)
    {
        return None;
    }
    let unread = plan.skipped.iter().filter_map(|it| match &it.reason {
        SkipReason::BrokenConfig(error) => Some(error),
        _ => None,
    });
    let held = plan.gaps.iter().filter_map(|gap| match gap {
        Gap::Broken(error) => Some(error),
        Gap::Empty(_) | Gap::Unread(_) => None,
    });
    if let Some(error) = unread.chain(held).find(|error| error.path() == place) {
        let cause = SkipReason::BrokenConfig(error.clone()).to_string();
        return Some(Trouble::Hidden(cause, place.clone()));
    }
    let has_failed = |it: &&Slot| it.who.id == slot.who.id && matches!(it.judge, Judge::Nobody(_));
    if let Some(Source::File(path)) = present.iter().find(has_failed).map(|it| &it.who.source) {
        let cause = format!("it has moved to {}, where it fails", path.display());
        return Some(Trouble::Hidden(cause, path.clone()));
    }
    Some(match slot.who.named_by().and_then(dangling_link) {
        Some(link) => {
            let cause = format!("{} is a link that leads nowhere", link.display());
            Trouble::Hidden(cause, link.to_owned())
        }
        None => Trouble::Gone,
    })
}

/// Whether the same code now runs under another name.
fn has_moved(slot: &Slot, present: &[Slot]) -> bool {
    let digest = slot.judge.duty().and_then(|duty| duty.digest);
    let is_twin =
        |it: &Slot| matches!(&it.judge, Judge::Latest(new) if new.duty().digest == digest);
    digest.is_some() && present.iter().any(is_twin)
}

/// The link on the way to `path` whose target has gone. That is a fault, and no removal.
pub(crate) fn dangling_link(path: &Path) -> Option<&Path> {
    path.ancestors().find(|it| it.is_symlink() && !it.exists())
}
