use std::fmt;
use std::sync::Arc;

/// A step of an install. `subject` is the spec, or the folder whose `package.json` is installed.
///
/// What is already installed causes no events. Every `Started` is followed by one `Finished`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// The installer was set to work.
    #[non_exhaustive]
    Started {
        /// What is being installed.
        subject: String,
    },
    /// One more package of the tree is on disk. Only the native installer reports this.
    #[non_exhaustive]
    Fetched {
        /// What is being installed.
        subject: String,
        /// How many packages are on disk.
        done: usize,
        /// How many the tree needs.
        total: usize,
    },
    /// The install ended, failed or was cancelled.
    #[non_exhaustive]
    Finished {
        /// What was being installed.
        subject: String,
        /// Whether it is now installed.
        success: bool,
    },
}

#[derive(Clone)]
pub(crate) struct Listener(pub(crate) Arc<dyn Fn(Progress) + Send + Sync>);

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}

/// Reports `Started` now and `Finished` when dropped, so a cancelled install is reported too.
pub(crate) struct Activity<'a> {
    listener: &'a Listener,
    subject: &'a str,
    success: bool,
}

impl<'a> Activity<'a> {
    pub(crate) fn start(listener: &'a Listener, subject: &'a str) -> Self {
        (listener.0)(Progress::Started {
            subject: subject.to_owned(),
        });
        Self {
            listener,
            subject,
            success: false,
        }
    }

    pub(crate) fn finish(mut self, success: bool) {
        self.success = success;
    }
}

impl Drop for Activity<'_> {
    fn drop(&mut self) {
        (self.listener.0)(Progress::Finished {
            subject: self.subject.to_owned(),
            success: self.success,
        });
    }
}
