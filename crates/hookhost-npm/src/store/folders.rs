//! Installing a config folder's `package.json`.

use std::path::Path;

use super::{Check, Store, absolute, note_if_still_shared};
use crate::error::Error;
use crate::files;
use crate::folder::Folder;
use crate::locks::PackageLock;

impl Store {
    /// Installs the dependencies in `folder`'s `package.json` into its own `node_modules`, and
    /// tells whether anything had to be installed. A folder without that file needs nothing.
    /// A `package-lock.json` beside it is followed, and never written.
    pub async fn install_folder(&self, folder: impl AsRef<Path>) -> Result<bool, Error> {
        self.provide_folder(folder.as_ref(), Check::Presence).await
    }

    /// Like [`install_folder`](Self::install_folder). A file that was edited there is no damage.
    #[doc(hidden)]
    pub async fn provide_folder(&self, folder: &Path, check: Check) -> Result<bool, Error> {
        let path = absolute(folder);
        let Some(folder) = self.read_folder(&path)? else {
            return Ok(false);
        };
        if folder.may_be_shared() {
            note_if_still_shared(folder.clone().unshare().await);
        }
        let config = || self.config(Some(&path));
        (folder.package_lock.iter()).for_each(PackageLock::warn_if_out_of_step);
        let can_be_completed =
            || folder.lacks_an_optional_package() && config().is_ok_and(|it| !self.is_offline(&it));
        let is_complete = || {
            folder.is_current()
                && (check == Check::Presence || !(folder.has_lost_a_file() || can_be_completed()))
        };
        if is_complete() {
            return Ok(false);
        }
        let subject = path.display().to_string();
        self.supervise(&subject, async {
            let lock = folder.lock().await?;
            if is_complete() {
                return Ok(false);
            }
            let guide = (folder.package_lock.as_ref()).map(|it| it.guide.clone());
            let job = self.job(
                &subject,
                folder.wanted.clone(),
                guide.unwrap_or_default(),
                config()?,
            );
            let staging = self.stage(job, folder.own_folder()).await?;
            let folder = folder.clone();
            files::blocking(move || {
                let _lock = lock;
                folder.adopt(&staging).map(|()| true)
            })
            .await
        })
        .await
    }

    /// Whether [`install_folder`](Self::install_folder) has nothing to do. This writes nothing.
    #[doc(hidden)]
    pub fn has_installed_folder(&self, folder: &Path) -> bool {
        (self.read_folder(&absolute(folder))).is_ok_and(|it| it.is_none_or(|it| it.is_current()))
    }

    /// The folder with its `package-lock.json`, if it has a `package.json`.
    fn read_folder(&self, path: &Path) -> Result<Option<Folder>, Error> {
        let Some(mut folder) = Folder::read(path)? else {
            return Ok(None);
        };
        if !folder.wanted.specs.is_empty()
            && files::is_taken(&path.join(PackageLock::NAME))
            && self.config(Some(path))?.flag("package-lock") != Some(false)
        {
            folder.package_lock = PackageLock::read(path, &folder.wanted)?;
        }
        Ok(Some(folder))
    }
}
