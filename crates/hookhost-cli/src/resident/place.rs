//! The private folder of a project's resident hosts: their sockets, their log and their locks.

use std::fs::{self, DirBuilder, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use hookhost::discovery::Environment;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{Flock, FlockType, Pid, Signal, fcntl_getlk, geteuid, kill_process};
use sha2::{Digest, Sha256};

/// How long a host may take to end before it is killed.
const STOP_GRACE: Duration = Duration::from_secs(7);

#[derive(Clone, Debug)]
pub(crate) struct Place(PathBuf);

impl Place {
    /// The place of the project with this real path. Every release must agree on it.
    pub(crate) fn of(root: &Path, environment: &Environment) -> Self {
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let plain = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        let mut name: String = name.chars().filter(plain).take(24).collect();
        name.push('.');
        let digest = Sha256::digest(root.as_os_str().as_encoded_bytes());
        name.extend(digest[..8].iter().map(|byte| format!("{byte:02x}")));
        Self(Self::parent(environment).join(name))
    }

    /// The place of every project that has had a host.
    pub(crate) fn all(environment: &Environment) -> io::Result<Vec<Self>> {
        match fs::read_dir(Self::parent(environment)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?.map(|entry| Ok(Self(entry?.path()))).collect(),
        }
    }

    fn parent(environment: &Environment) -> PathBuf {
        environment.state_dir().join("hookhost/hosts")
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn log_path(&self) -> PathBuf {
        self.0.join("host.log")
    }

    pub(super) fn sessions_path(&self) -> PathBuf {
        self.0.join("sessions")
    }

    /// Makes the folder, private to the user, the working directory. From there a socket's path
    /// is only its name, which fits the system's limit however long the home's path is.
    pub(super) fn enter(&self) -> io::Result<()> {
        if std::env::set_current_dir(&self.0).is_err() {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&self.0)?;
            std::env::set_current_dir(&self.0)?;
        }
        let folder = fs::metadata(".")?;
        if folder.uid() != geteuid().as_raw() {
            return Err(io::Error::other("the folder belongs to another user"));
        }
        match folder.mode() & 0o077 {
            0 => Ok(()),
            _ => fs::set_permissions(".", Permissions::from_mode(0o700)),
        }
    }

    /// The name of the socket for hosts that were started alike.
    pub(super) fn socket_name(key: impl Hash) -> String {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        format!("{:016x}.sock", hasher.finish())
    }

    /// The names of the sockets here. Not each need have a host.
    pub(super) fn sockets(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| name.ends_with(".sock")).collect()
    }

    /// Connects from any working directory, through a link if the path is too long for a socket.
    pub(super) fn connect(&self, socket: &str) -> io::Result<UnixStream> {
        if self.0.metadata()?.uid() != geteuid().as_raw() {
            return Err(io::Error::other("the folder belongs to another user"));
        }
        match UnixStream::connect(self.0.join(socket)) {
            Err(error) if error.kind() == ErrorKind::InvalidInput => {
                let folder = tempfile::tempdir_in("/tmp")?;
                let link = folder.path().join("hosts");
                std::os::unix::fs::symlink(&self.0, &link)?;
                UnixStream::connect(link.join(socket))
            }
            connected => connected,
        }
    }

    /// Waits until no other process is starting a host here.
    pub(super) fn lock_starts(&self) -> io::Result<File> {
        let lock = self.open("start.lock")?;
        lock.lock()?;
        Ok(lock)
    }

    pub(super) fn open_log(&self) -> io::Result<File> {
        self.open("host.log")
    }

    /// Takes the right to set the log aside, unless another host has it.
    pub(super) fn lock_log(&self) -> io::Result<File> {
        let lock = self.open("log.lock")?;
        lock.try_lock()?;
        Ok(lock)
    }

    /// Marks this process as a running host, for as long as the file is open. The kernel knows who
    /// holds a lock, so unlike a recorded process id this is never stale.
    pub(super) fn register(&self) -> io::Result<File> {
        let running = self.open("running.lock")?;
        fcntl_lock(&running, FlockOperation::LockShared)?;
        Ok(running)
    }

    /// Ends the hosts that run here, even a hung one, and counts them.
    pub(crate) fn stop(&self) -> io::Result<usize> {
        let running = match File::open(self.0.join("running.lock")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
            running => running?,
        };
        // An agent that is still at work would otherwise start hosts as fast as they are stopped.
        let _no_starts = self.lock_starts()?;
        let mut stopped = 0;
        while let Some(host) = holder(&running)? {
            let ends_on = |signal| {
                let _already_gone = kill_process(host, signal);
                let start = Instant::now();
                while holder(&running)? == Some(host) {
                    if start.elapsed() > STOP_GRACE {
                        return Ok(false);
                    }
                    sleep(Duration::from_millis(5));
                }
                io::Result::Ok(true)
            };
            if !ends_on(Signal::TERM)? && !ends_on(Signal::KILL)? {
                let message = format!("process {} does not end", host.as_raw_nonzero());
                return Err(io::Error::other(message));
            }
            stopped += 1;
        }
        Ok(stopped)
    }

    fn open(&self, name: &str) -> io::Result<File> {
        let mut options = File::options();
        options
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(self.0.join(name))
    }
}

fn holder(running: &File) -> io::Result<Option<Pid>> {
    let lock = fcntl_getlk(running, &Flock::from(FlockType::WriteLock))?;
    Ok(lock.and_then(|lock| lock.pid))
}
