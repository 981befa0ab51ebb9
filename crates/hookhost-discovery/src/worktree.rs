//! Git's linked worktrees, and the repository that each belongs to.

use std::fs;
use std::path::{Path, PathBuf};

use crate::files;

/// Git's own limit on a `.git` file.
const MAX_POINTER: u64 = 1 << 20;

/// A checkout that `git worktree add` made.
///
/// Any folder can have a `.git` file that names any repository, so a folder counts only if the
/// repository names it back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    root: PathBuf,
    /// The folder `worktrees/NAME` that the repository keeps for it.
    record: PathBuf,
    git_dir: PathBuf,
}

impl Worktree {
    /// The linked worktree whose root is `folder`, if there is one.
    pub fn at(folder: impl AsRef<Path>) -> Option<Self> {
        let folder = folder.as_ref();
        let record = follow(&folder.join(".git"), "gitdir: ")?;
        let worktree = Self::recorded_in(&fs::canonicalize(record).ok()?)?;
        (worktree.root == files::real_path(folder)).then_some(worktree)
    }

    /// The linked worktrees of the repository that is checked out, or bare, in `folder`.
    pub fn all_of(folder: impl AsRef<Path>) -> Vec<Self> {
        let folder = files::real_path(folder.as_ref());
        let dot_git = folder.join(".git");
        let git_dirs = [follow(&dot_git, "gitdir: ").unwrap_or(dot_git), folder];
        let listings = git_dirs.iter().map(|dir| dir.join("worktrees").read_dir());
        (listings.flatten().flatten().flatten())
            .filter_map(|record| Self::at(Self::recorded_in(&record.path())?.root))
            .collect()
    }

    /// The real path of the worktree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The real path of the repository's main checkout. A bare repository has none.
    pub fn main_checkout(&self) -> Option<&Path> {
        (self.git_dir.parent()).filter(|_| self.git_dir.ends_with(".git"))
    }

    /// The folder whose trust the worktree shares: the main checkout, or else git's own folder.
    pub fn repository(&self) -> &Path {
        self.main_checkout().unwrap_or(&self.git_dir)
    }

    /// The real path of the repository's own folder, which git needs in any of its worktrees.
    #[doc(hidden)]
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The two files that make the link.
    pub(crate) fn pointers(&self) -> [PathBuf; 2] {
        [self.root.join(".git"), self.record.join("gitdir")]
    }

    /// The repository is the one that holds the record. The record's `commondir` is only a claim.
    fn recorded_in(record: &Path) -> Option<Self> {
        let records = record.parent().filter(|it| it.ends_with("worktrees"))?;
        let dot_git = follow(&record.join("gitdir"), "")?;
        // The record outlives a deleted worktree, whose path another user may then take.
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let owner = |path: &Path| path.symlink_metadata().ok().map(|it| it.uid());
            if owner(&dot_git) != owner(record) {
                return None;
            }
        }
        Some(Self {
            root: fs::canonicalize(dot_git.parent()?).ok()?,
            record: record.to_owned(),
            git_dir: records.parent()?.to_owned(),
        })
    }
}

/// The path that `file` holds after `prefix`. It may be relative to the file.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = files::read_text(file, MAX_POINTER).ok()??;
    let path = text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']);
    Some(file.parent()?.join(path))
}
