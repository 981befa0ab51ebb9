//! The approved copy of a pinned project, whose code must import nothing that can still change.

use std::path::{Path, PathBuf};

/// A folder that holds each approved file under its whole absolute path.
#[derive(Clone, Copy)]
pub(crate) struct ApprovedCopy<'a>(&'a Path);

impl<'a> ApprovedCopy<'a> {
    /// The one that `file` is in. Other files cost no system call.
    pub(crate) fn around(file: &'a Path) -> Option<Self> {
        let is_one = |it: &&Path| it.ends_with("copy") && it.join(".hookhost-pin.json").exists();
        file.ancestors().filter(is_one).last().map(Self)
    }

    pub(crate) fn holds(self, path: &Path) -> bool {
        path.starts_with(self.0)
    }

    /// Where it has the file with this absolute and normal path.
    pub(crate) fn locate(self, path: &Path) -> PathBuf {
        self.0.iter().chain(path.iter().skip(1)).collect()
    }
}
