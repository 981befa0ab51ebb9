//! A linked worktree, laid over the main checkout whose uncommitted plugins it lacks.

use std::path::{Path, PathBuf};

use crate::{Origin, Pin, Worktree};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Checkouts {
    own: PathBuf,
    pub(crate) main: PathBuf,
}

impl Checkouts {
    pub(crate) fn of(worktree: &Worktree) -> Option<Self> {
        Some(Self {
            own: worktree.root().to_owned(),
            main: worktree.main_checkout()?.to_owned(),
        })
    }

    /// The two as they are in a worktree's own approved copy.
    pub(crate) fn inside(&self, pin: &Pin) -> Self {
        Self {
            own: pin.locate(&self.own),
            main: pin.locate(&self.main),
        }
    }

    /// The same path in the worktree and in the main checkout, if it is in either.
    pub(crate) fn twins(&self, path: &Path) -> Option<[PathBuf; 2]> {
        // One checkout may lie inside the other, and the inner one holds the path.
        let relative = ([&self.own, &self.main].into_iter())
            .filter_map(|root| path.strip_prefix(root).ok())
            .min_by_key(|relative| relative.as_os_str().len())?;
        Some([self.own.join(relative), self.main.join(relative)])
    }

    pub(crate) fn is_in_main(&self, path: &Path) -> bool {
        self.twins(path).is_some_and(|[_, main]| main == path)
    }

    /// Whether this is a config or a folder of the main checkout.
    pub(crate) fn lends(&self, origin: &Origin) -> bool {
        origin.is_project() && origin.file.as_deref().is_some_and(|it| self.is_in_main(it))
    }
}
