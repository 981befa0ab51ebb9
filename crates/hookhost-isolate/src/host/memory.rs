//! How much memory a worker and all that it started hold, from `/proc`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::processes::{Process, numbers_in};

/// What counts: pages that no file stands behind, wherever they are.
const FIELDS: [&str; 3] = ["RssAnon:", "RssShmem:", "VmSwap:"];

pub(super) struct Gauge {
    limit: u64,
    /// The process that the host started, and those below it. Orphans stay below it.
    family: BTreeSet<u32>,
    /// All others, so that each process is looked into once.
    strangers: BTreeSet<u32>,
    /// The number of the system's newest process at the last look.
    newest: Option<String>,
    was_over: bool,
}

impl Gauge {
    pub(super) fn new(root: u32, limit: u64) -> Self {
        Self {
            limit,
            family: BTreeSet::from([root]),
            strangers: BTreeSet::from([0]),
            newest: None,
            was_over: false,
        }
    }

    /// Finds the processes that have started since the last look.
    pub(super) fn look_around(&mut self) {
        let load = fs::read_to_string("/proc/loadavg").ok();
        let newest = load.and_then(|it| Some(it.split_whitespace().next_back()?.to_owned()));
        if newest.is_some() && newest == self.newest {
            return;
        }
        self.newest = newest;
        let all = BTreeSet::from_iter(numbers_in("/proc").chain([0]));
        self.family.retain(|it| all.contains(it));
        self.strangers.retain(|it| all.contains(it));
        let is_new = |it: &u32| !self.family.contains(it) && !self.strangers.contains(it);
        let new = all.into_iter().filter(is_new);
        let mut parents = BTreeMap::from_iter(new.filter_map(|it| Some((it, parent_of(it)?))));
        // One whose parent has just gone stays unknown, and is looked into again.
        let mut unplaced = usize::MAX;
        while parents.len() < unplaced {
            unplaced = parents.len();
            parents.retain(|process, parent| {
                let mut sides = [&mut self.family, &mut self.strangers].into_iter();
                let side = sides.find(|it| it.contains(parent));
                side.map(|it| it.insert(*process)).is_none()
            });
        }
        if unplaced > 0 {
            self.newest = None;
        }
    }

    /// How much more they may take, or `None` if they are past the limit.
    pub(super) fn headroom(&mut self) -> Option<u64> {
        let each = Vec::from_iter(self.family.iter().map(|it| held_by(*it)));
        let total: u64 = each.iter().sum();
        // Between its fork and its exec, a child shows all of its parent's memory as its own.
        let was_over = std::mem::replace(&mut self.was_over, total > self.limit);
        let is_past = was_over && self.was_over || each.iter().any(|it| *it > self.limit);
        (!is_past).then(|| self.limit.saturating_sub(total))
    }

    /// Like [`headroom`](Self::headroom), for what needs no second look.
    pub(super) fn is_past_at_a_glance(&self) -> bool {
        self.family.iter().any(|it| held_by(*it) > self.limit)
    }
}

fn parent_of(process: u32) -> Option<u32> {
    Some(Process::of(process.cast_signed())?.parent.cast_unsigned())
}

/// A process whose first thread has ended shows its memory only under the others.
fn held_by(process: u32) -> u64 {
    let in_status = |folder: String| {
        let status = fs::read(folder + "/status").ok()?;
        let kibibytes = |line: &str| {
            let rest = FIELDS.iter().find_map(|it| line.strip_prefix(it))?;
            rest.split_whitespace().next()?.parse::<u64>().ok()
        };
        (String::from_utf8_lossy(&status)
            .lines()
            .filter_map(kibibytes))
        .reduce(|all, it| all + it)
    };
    let threads = format!("/proc/{process}/task");
    let held = in_status(format!("/proc/{process}"))
        .or_else(|| numbers_in(&threads).find_map(|it| in_status(format!("{threads}/{it}"))));
    held.unwrap_or_default() << 10
}
