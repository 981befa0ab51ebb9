//! The project that plugins work in.

use std::fs;
use std::panic::UnwindSafe;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use sha1::{Digest, Sha1};
use url::Url;

/// The id of everything that is not a git repository with a commit.
const GLOBAL_ID: &str = "global";

/// A git repository, or the one "global" project that every other folder belongs to.
#[derive(Clone, Debug)]
pub struct Project {
    git_root: Option<PathBuf>,
    opened: SystemTime,
    id: Arc<LazyLock<String, FindId>>,
}

type FindId = Box<dyn FnOnce() -> String + Send + UnwindSafe>;

impl Project {
    pub(crate) fn new(git_root: Option<PathBuf>) -> Self {
        let root = git_root.clone();
        let find_id: FindId = Box::new(move || {
            root.as_deref()
                .and_then(|root| {
                    recorded_id(root)
                        .or_else(|| remote_id(root))
                        .or_else(|| first_commit(root))
                })
                .unwrap_or_else(|| GLOBAL_ID.to_owned())
        });
        Self {
            git_root,
            opened: SystemTime::now(),
            id: Arc::new(LazyLock::new(find_id)),
        }
    }

    /// Takes on the [`time`](Self::time) and the id that it has in another process.
    pub(crate) fn mirror(&mut self, time: u64, find_id: FindId) {
        self.opened = UNIX_EPOCH + Duration::from_millis(time);
        self.id = Arc::new(LazyLock::new(find_id));
    }

    /// The id that OpenCode gives the repository: a hash of its `origin`, else its first commit,
    /// else `global`.
    ///
    /// The first call may run `git`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The root of the repository, or `/` outside one.
    pub fn worktree(&self) -> &Path {
        self.git_root.as_deref().unwrap_or(Path::new("/"))
    }

    /// `git` in a repository.
    pub fn vcs(&self) -> Option<&'static str> {
        self.git_root.is_some().then_some("git")
    }

    /// When the host opened the project, in milliseconds since the Unix epoch.
    pub fn time(&self) -> u64 {
        let elapsed = self.opened.duration_since(UNIX_EPOCH).unwrap_or_default();
        elapsed.as_millis() as u64
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut project = json!({
            "id": self.id(),
            "worktree": self.worktree().to_string_lossy(),
            "time": { "created": self.time(), "updated": self.time() },
            "sandboxes": [],
        });
        if let Some(vcs) = self.vcs() {
            project["vcs"] = vcs.into();
        }
        project
    }
}

/// Plugins key their stored data by the id, so OpenCode's own record comes first.
fn recorded_id(root: &Path) -> Option<String> {
    let text = fs::read_to_string(root.join(".git/opencode")).ok()?;
    let id = text.trim();
    (!id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| id.to_owned())
}

/// Clones of one repository share an id, whichever protocol they use.
fn remote_id(root: &Path) -> Option<String> {
    let address = git(root, &["remote", "get-url", "origin"])?;
    let url = Url::parse(address.trim()).ok().filter(Url::has_host);
    let (host, path) = match &url {
        Some(url) => (url.host_str()?, url.path()),
        None if address.contains("://") => return None,
        // `user@host:path`
        None => address.trim().split_once(':')?,
    };
    let host = host.rsplit('@').next()?.to_lowercase();
    let path = path.trim_matches('/').trim_end_matches(".git");
    Some(format!(
        "{:x}",
        Sha1::digest(format!("git-remote:{host}/{path}"))
    ))
}

fn first_commit(root: &Path) -> Option<String> {
    let commits = git(root, &["rev-list", "--max-parents=0", "HEAD", "--"])?;
    commits.lines().min().map(str::to_owned)
}

fn git(root: &Path, arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.args(arguments).current_dir(root).stdin(Stdio::null());
    String::from_utf8(git.output().ok()?.stdout).ok()
}
