//! Which projects the user trusts to run code.

mod pin;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::pin::Pin;
use crate::{Environment, Error, ErrorKind, Scope, Worktree, files, project_root, stored};

const VERSION: u32 = 1;
/// Its name carries the version of the copies' layout.
const PINS: &str = "pins-1";

/// The user's decisions on folders, in `hookhost/trust.json` under the data folder.
///
/// A decision belongs to a folder's real path and covers its subfolders and all later edits, as in
/// an editor. The nearest decision wins. A linked [`Worktree`] with none of its own shares its
/// repository's. Any number of processes may use the store at once.
#[derive(Clone, Debug)]
pub struct TrustStore {
    path: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Decisions {
    version: u32,
    /// `false` marks an exception inside a trusted folder, or a pinned folder.
    folders: BTreeMap<PathBuf, bool>,
}

/// How far a folder is trusted, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// None of its plugins run.
    Refused,
    /// Its approved copy runs.
    Pinned,
    /// It runs as it is.
    Trusted,
}

impl Decisions {
    /// The decision that holds for a folder, with the folder that it was made for.
    fn on(&self, real: &Path, pins: &Path) -> Option<(Standing, &Path)> {
        let own = |dir: &Path| {
            let (dir, trusted) = self.folders.get_key_value(dir)?;
            Some((Standing::of(dir, *trusted, pins), &**dir))
        };
        let nearest = |dir: &Path| dir.ancestors().find_map(own);
        for dir in real.ancestors() {
            if let Some(decision) = own(dir) {
                return Some(decision);
            }
            if let Some(worktree) = Worktree::at(dir) {
                // Of the repository and the folder around the worktree, the stricter counts.
                let decisions = [worktree.repository(), dir].map(nearest);
                return decisions.into_iter().flatten().min_by_key(|it| it.0);
            }
        }
        None
    }
}

impl Standing {
    /// A pin is stored as a refusal with a copy, so a release that knows no pins runs nothing there.
    fn of(folder: &Path, trusted: bool, pins: &Path) -> Self {
        match trusted {
            true => Self::Trusted,
            false if Pin::of(folder, pins).folder().is_dir() => Self::Pinned,
            false => Self::Refused,
        }
    }
}

impl TrustStore {
    /// The store of this environment's user. Nothing is created until a folder is trusted.
    pub fn new(environment: &Environment) -> Self {
        Self {
            path: environment.data_dir().join("hookhost/trust.json"),
        }
    }

    /// The file that holds the decisions.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether `folder` is trusted as it is. A pinned folder is not: only its approved copy is, which
    /// [`Discovery::require_trust`](crate::Discovery::require_trust) plans from.
    ///
    /// # Errors
    ///
    /// If the folder does not exist, or the store is damaged or from a newer release.
    pub fn is_trusted(&self, folder: impl AsRef<Path>) -> Result<bool, Error> {
        Ok(self.standing(folder.as_ref())?.0 == Standing::Trusted)
    }

    /// The scope to discover `directory` with. Trust is asked of its [`project_root`], because
    /// plugins load from there too. [`Discovery::require_trust`](crate::Discovery::require_trust)
    /// also asks it of the main checkout that lends plugins to a worktree.
    ///
    /// # Errors
    ///
    /// As [`is_trusted`](Self::is_trusted).
    pub fn scope(&self, directory: impl AsRef<Path>) -> Result<Scope, Error> {
        Ok(if self.is_trusted(project_root(directory)?)? {
            Scope::All
        } else {
            Scope::GlobalOnly
        })
    }

    /// Trusts `folder`, which is usually a [`project_root`], and ends its pin. Returns whether that
    /// changed anything.
    ///
    /// # Errors
    ///
    /// As [`is_trusted`](Self::is_trusted), or if the store cannot be written.
    pub fn trust(&self, folder: impl AsRef<Path>) -> Result<bool, Error> {
        let real = files::real_dir(folder.as_ref())?;
        self.update(|decisions| {
            decisions.folders.insert(real.clone(), true);
            Ok(vec![real])
        })
    }

    /// Ends trust in `folder`, all inside it and its linked worktrees, even if a parent stays
    /// trusted or the folder is gone. Returns whether that changed anything.
    ///
    /// # Errors
    ///
    /// If the store is damaged, from a newer release, or cannot be written.
    pub fn revoke(&self, folder: impl AsRef<Path>) -> Result<bool, Error> {
        let folder = folder.as_ref();
        let absolute = std::path::absolute(folder).map_err(|cause| Error::io(folder, &cause))?;
        let real = files::real_path(&absolute);
        let worktrees = Worktree::all_of(&real);
        let roots = || worktrees.iter().map(Worktree::root).chain([&*real]);
        self.update(|decisions| {
            let mut ended = Vec::from_iter(decisions.folders.keys().cloned());
            ended.retain(|dir| roots().any(|root| dir.starts_with(root)));
            decisions.folders.retain(|dir, _| !ended.contains(dir));
            let runs = |root| {
                (decisions.on(root, &self.pins())).is_some_and(|it| it.0 > Standing::Refused)
            };
            if roots().any(runs) {
                decisions.folders.insert(real.clone(), false);
            }
            ended.push(real.clone());
            Ok(ended)
        })
    }

    /// A real path, as those of loaded modules are.
    fn pins(&self) -> PathBuf {
        files::real_path(self.path.parent().unwrap_or(&self.path)).join(PINS)
    }

    fn load(&self) -> Result<Decisions, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let Some(text) = files::read_text(&self.path, u64::MAX)? else {
            return Ok(Decisions::default());
        };
        let damaged = |cause: serde_json::Error| {
            let message = format!("the trust store is damaged: {cause}");
            let fix = "repair it, or delete it and trust your projects again";
            Error::new(ErrorKind::Syntax, &self.path, message, fix)
        };
        let Header { version } = serde_json::from_str(&text).map_err(damaged)?;
        if version != VERSION {
            let message = format!("the trust store has format {version}, not {VERSION}");
            let fix = "upgrade hookhost";
            return Err(Error::new(ErrorKind::Invalid, &self.path, message, fix));
        }
        serde_json::from_str(&text).map_err(damaged)
    }

    /// Writers take turns under a lock and swap the file whole, so readers need no lock. `change`
    /// gives the folders whose pins end.
    fn update(
        &self,
        change: impl FnOnce(&mut Decisions) -> io::Result<Vec<PathBuf>>,
    ) -> Result<bool, Error> {
        let failed = |cause| Error::io(&self.path, &cause);
        let _one_writer = stored::lock(&self.path).map_err(failed)?;

        let mut decisions = self.load()?;
        let before = decisions.folders.clone();
        let unpinned = change(&mut decisions).map_err(failed)?;
        let mut changed = decisions.folders != before;
        if changed {
            decisions.version = VERSION;
            stored::save(&self.path, &decisions).map_err(failed)?;
        }
        for pin in unpinned.iter().map(|it| self.place_of_pin(it)) {
            if pin.folder().exists() {
                std::fs::remove_dir_all(pin.folder()).map_err(|it| Error::io(pin.folder(), &it))?;
                changed = true;
            }
        }
        Ok(changed)
    }
}
