//! Which projects the user trusts to run code.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Environment, Error, ErrorKind, Scope, Worktree, files, project_root};

const VERSION: u32 = 1;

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
    /// `false` marks an exception inside a trusted folder.
    folders: BTreeMap<PathBuf, bool>,
}

impl Decisions {
    fn trusts(&self, real: &Path) -> bool {
        for dir in real.ancestors() {
            if let Some(decision) = self.folders.get(dir) {
                return *decision;
            }
            if let Some(worktree) = Worktree::at(dir) {
                // Of the repository and the folder around the worktree, a refusal by either counts.
                let decisions = [worktree.repository(), dir].map(|it| self.nearest(it));
                return decisions.into_iter().flatten().min() == Some(true);
            }
        }
        false
    }

    fn nearest(&self, real: &Path) -> Option<bool> {
        real.ancestors()
            .find_map(|dir| self.folders.get(dir).copied())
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

    /// Whether `folder` is trusted.
    ///
    /// # Errors
    ///
    /// If the folder does not exist, or the store is damaged or from a newer release.
    pub fn is_trusted(&self, folder: impl AsRef<Path>) -> Result<bool, Error> {
        Ok(self.load()?.trusts(&files::real_dir(folder.as_ref())?))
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

    /// Trusts `folder`, which is usually a [`project_root`]. Returns whether that changed anything.
    ///
    /// # Errors
    ///
    /// As [`is_trusted`](Self::is_trusted), or if the store cannot be written.
    pub fn trust(&self, folder: impl AsRef<Path>) -> Result<bool, Error> {
        let real = files::real_dir(folder.as_ref())?;
        self.update(|decisions| _ = decisions.folders.insert(real, true))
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
            (decisions.folders).retain(|dir, _| !roots().any(|root| dir.starts_with(root)));
            if roots().any(|root| decisions.trusts(root)) {
                decisions.folders.insert(real.clone(), false);
            }
        })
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

    /// Writers take turns under a lock and swap the file whole, so readers need no lock.
    fn update(&self, change: impl FnOnce(&mut Decisions)) -> Result<bool, Error> {
        let failed = |cause| Error::io(&self.path, &cause);
        let lock = self.create_private("lock").map_err(failed)?;
        lock.lock().map_err(failed)?;

        let mut decisions = self.load()?;
        let before = decisions.folders.clone();
        change(&mut decisions);
        if decisions.folders == before {
            return Ok(false);
        }
        decisions.version = VERSION;
        self.save(&decisions).map_err(failed)?;
        Ok(true)
    }

    fn save(&self, decisions: &Decisions) -> io::Result<()> {
        let text = serde_json::to_string_pretty(decisions)?;
        let mut draft = self.create_private("new")?;
        writeln!(draft, "{text}")?;
        draft.sync_all()?;
        std::fs::rename(self.path.with_extension("new"), &self.path)
    }

    /// Creates a sibling of the store that only the user can open.
    fn create_private(&self, extension: &str) -> io::Result<std::fs::File> {
        let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            folder.mode(0o700);
            file.mode(0o600);
        }
        if let Some(parent) = self.path.parent() {
            folder.recursive(true).create(parent)?;
        }
        let path = self.path.with_extension(extension);
        file.write(true).create(true).truncate(true).open(path)
    }
}
