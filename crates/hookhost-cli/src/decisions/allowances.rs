//! The calls that the user lets through once. Each is a file, and whoever deletes it has used it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hookhost::discovery::Environment;
use hookhost_bridge::Action;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::entry::timestamp;

pub(crate) const LIFETIME: Duration = Duration::from_secs(10 * 60);
const VERSION: u32 = 1;

pub(crate) struct Allowances(PathBuf);

#[derive(Serialize, Deserialize)]
struct Allowance {
    version: u32,
    /// Of the denial.
    id: String,
    given: String,
}

/// Stands for this action in the project at `root`.
pub(super) fn key(root: &Path, action: &Action) -> String {
    let digest = Sha256::new_with_prefix(action.digest());
    let digest = digest.chain_update(root.as_os_str().as_encoded_bytes());
    format!("{:x}", digest.finalize())
}

impl Allowances {
    pub(crate) fn of(environment: &Environment) -> Self {
        Self(super::folder(environment).join("allowed"))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Allows what was denied under `id`, from now on. Says whether it was not allowed already.
    pub(crate) fn give(&self, key: &str, id: &str) -> io::Result<bool> {
        if !key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(io::Error::other("its line in the log is damaged"));
        }
        super::create_private(&self.0)?;
        self.sweep()?;
        let allowance = Allowance {
            version: VERSION,
            id: id.into(),
            given: timestamp(SystemTime::now()),
        };
        let (path, draft) = (self.0.join(key), NamedTempFile::new_in(&self.0)?);
        serde_json::to_writer(&draft, &allowance)?;
        let is_new = valid_id(&path).is_none();
        draft.persist(path)?;
        Ok(is_new)
    }

    /// Uses an allowance up, and gives the id of the denial that it was for.
    pub(super) fn take(&self, key: &str) -> Option<String> {
        let path = self.0.join(key);
        valid_id(&path).filter(|_| fs::remove_file(&path).is_ok())
    }

    fn sweep(&self) -> io::Result<()> {
        for file in fs::read_dir(&self.0)?.flatten() {
            let age = file.metadata().and_then(|it| it.modified());
            if age.is_ok_and(|it| it.elapsed().is_ok_and(|age| age > LIFETIME)) {
                let _swept_by_another = fs::remove_file(file.path());
            }
        }
        Ok(())
    }
}

fn valid_id(path: &Path) -> Option<String> {
    let allowance: Allowance = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    // A clock that was set back must not make it last longer.
    let age = humantime::parse_rfc3339(&allowance.given).ok()?.elapsed();
    (allowance.version == VERSION && age.ok()? < LIFETIME).then_some(allowance.id)
}
