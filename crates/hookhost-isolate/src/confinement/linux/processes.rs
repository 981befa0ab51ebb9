//! Who descends from whom, as `/proc` shows it.

use std::fs;

/// Where one process or thread stands.
#[derive(Clone, Copy)]
pub(super) struct Process {
    pub(super) id: i32,
    pub(super) parent: i32,
    pub(super) group: i32,
}

impl Process {
    pub(super) fn of(id: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name before this may hold anything.
        let mut fields = stat.rsplit_once(") ")?.1.split(' ').skip(1);
        let mut next = || fields.next()?.parse().ok();
        Some(Self {
            id,
            parent: next()?,
            group: next()?,
        })
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|it| Self::of(it.file_name().to_str()?.parse().ok()?))
    }

    pub(super) fn is_child(self) -> bool {
        self.parent.cast_unsigned() == std::process::id()
    }

    pub(super) fn is_descendant(self) -> bool {
        std::iter::successors(Some(self), |it| Self::of(it.parent)).any(Self::is_child)
    }
}
