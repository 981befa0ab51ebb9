//! The in-process installer: resolve, download, lay out.

mod arrange;
mod catalog;
mod downloads;
mod executables;
mod fetch;
mod hoist;
mod http;
mod layout;
mod resolve;
mod session;
mod supply;

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;

use self::session::{Goal, Session};
use crate::error::Error;
use crate::installer::{Installer, Job};
use crate::tree::Tree;

/// Installs with Deno's npm crates, so it needs no Node, npm or Bun. It cannot fetch from git.
///
/// The work runs on a thread that lives only while there is some. Installs that overlap share it,
/// and fetch what they have in common once.
#[derive(Debug, Default)]
pub struct NativeInstaller {
    sessions: Mutex<Vec<Weak<Session>>>,
}

impl NativeInstaller {
    /// The tree that the job would get on any platform, with checksums.
    pub(crate) async fn pin(&self, job: Job) -> Result<Tree, Error> {
        self.session_for(&job)?.run(job, Goal::Pin).await
    }

    fn session_for(&self, job: &Job) -> Result<Arc<Session>, Error> {
        let mut sessions = self.sessions.lock();
        sessions.retain(|session| session.strong_count() > 0);
        let mut live = sessions.iter().filter_map(Weak::upgrade);
        if let Some(session) = live.find(|session| session.settings == job.settings) {
            return Ok(session);
        }
        let session = Arc::new(Session::start(job.settings.clone())?);
        sessions.push(Arc::downgrade(&session));
        Ok(session)
    }
}

#[async_trait]
impl Installer for NativeInstaller {
    async fn install(&self, job: &Job) -> Result<(), Error> {
        let session = self.session_for(job)?;
        session.run(job.clone(), Goal::Install).await.map(drop)
    }
}
