//! Who descends from whom, as `/proc` shows it.

use std::fs;

/// Where one process or thread stands.
#[derive(Clone, Copy)]
pub(crate) struct Process {
    pub(crate) id: i32,
    pub(crate) parent: i32,
    pub(crate) group: i32,
}

impl Process {
    pub(crate) fn of(id: i32) -> Option<Self> {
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

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        numbers_in("/proc").filter_map(|id| Self::of(id.cast_signed()))
    }

    pub(crate) fn is_child(self) -> bool {
        self.parent.cast_unsigned() == std::process::id()
    }

    pub(crate) fn is_descendant(self) -> bool {
        std::iter::successors(Some(self), |it| Self::of(it.parent)).any(Self::is_child)
    }
}

/// The processes or threads that a folder of `/proc` lists.
pub(crate) fn numbers_in(folder: &str) -> impl Iterator<Item = u32> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|it| it.file_name().to_str()?.parse().ok())
}
