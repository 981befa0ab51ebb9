//! Asking the project's resident host, and starting one if none listens.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::hash::Hash;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use hookhost::discovery::{Environment, project_root};
use hookhost_bridge::{Agent, Answer, Stamp};
use miette::{Context, IntoDiagnostic, bail};

use super::place::Place;
use super::protocol::{self, Header, Reply};
use super::twins;
use crate::agents::flags::{self, HookFlags};
use crate::options::Options;

/// A host may be on its way out, and so may its successor.
pub(super) const ATTEMPTS: usize = 6;

/// How the variables start that decide which plugins load, and from where.
const SETTINGS: [&str; 7] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "OPENCODE_",
    "npm_config_",
    "NPM_CONFIG_",
];

const OVERRULED: &str = "hookhost is set up twice here, with different flags. Plugins hear each \
    action once, with the flags of the hook that came first; give both the same flags, or remove one";

pub(crate) struct Client {
    place: Place,
    directory: PathBuf,
    program: PathBuf,
    /// The flags that shape a host.
    flags: String,
    is_required: bool,
    due: Option<SystemTime>,
}

impl Client {
    pub(crate) fn new(
        directory: PathBuf,
        options: &Options,
        flags: &HookFlags,
    ) -> miette::Result<Self> {
        let root = project_root(&directory)?;
        let mut options = options.clone();
        (options.project, options.json) = (None, false);
        Ok(Self {
            place: Place::of(&root, &Environment::from_process()),
            directory,
            program: std::env::current_exe().into_diagnostic()?,
            flags: format!(
                "{options:?} {:?}",
                (
                    flags.idle_timeout,
                    &flags.record,
                    flags.max_continuations,
                    flags.prefix_commands,
                    flags.no_log
                )
            ),
            due: SystemTime::now().checked_add(flags.deadline),
            is_required: flags.required,
        })
    }

    pub(crate) fn log_path(&self) -> PathBuf {
        self.place.log_path()
    }

    pub(crate) fn ask(
        &self,
        agent: Agent,
        stamp: &Stamp,
        message: &[u8],
    ) -> miette::Result<Answer> {
        let answer = self.try_hosts(agent, stamp, message).into_diagnostic();
        let place = self.place.path().display();
        match answer.with_context(|| format!("cannot use the resident host in {place}"))? {
            Some(answer) => answer.map_err(miette::Report::msg),
            None => bail!("the resident host ended without an answer; see {place}/host.log"),
        }
    }

    /// A host's answer, or its reason for having none.
    fn try_hosts(
        &self,
        agent: Agent,
        stamp: &Stamp,
        message: &[u8],
    ) -> io::Result<Option<Result<Answer, String>>> {
        let header = Header {
            build: protocol::build(&self.program)?,
            agent: agent.name().into(),
            is_required: self.is_required,
            due: self.due,
            variables: protocol::variables(),
        };
        let first_line = protocol::line(&header)?;
        self.place.enter()?;
        let mut read_by_config = BTreeSet::new();
        for _ in 0..ATTEMPTS {
            let scope = self.scope(&header.variables, &read_by_config)?;
            let socket = Place::socket_name((&scope, &self.flags));
            let meeting = twins::meet(stamp, scope, &socket, || self.connect(&socket, false))?;
            let (host, notice) = (
                meeting.host,
                meeting.is_newly_overruled.then_some(OVERRULED),
            );

            let sent = [&first_line, message]
                .iter()
                .try_for_each(|it| (&host).write_all(it));
            let _shows_as_no_reply = sent.and_then(|()| host.shutdown(Shutdown::Write));
            let lines = BufReader::new(host).lines().map_while(Result::ok);
            let mut replies = lines.map_while(|line| protocol::parse(line.as_bytes()).ok());
            if !matches!(replies.next(), Some(Reply::Taken)) {
                continue;
            }
            match replies.next() {
                Some(Reply::Answer(answer)) => {
                    return Ok(Some(Ok(notice
                        .into_iter()
                        .fold(answer, Answer::with_notice))));
                }
                Some(Reply::Failed(cause)) => return Ok(Some(Err(cause))),
                Some(Reply::DependsOn(names)) => read_by_config.extend(names),
                Some(Reply::Taken | Reply::Tools(_)) | None => break,
            }
        }
        Ok(None)
    }

    /// What hooks that run the same plugins have in common.
    fn scope<'a>(
        &'a self,
        variables: &'a BTreeMap<String, String>,
        read_by_config: &'a BTreeSet<String>,
    ) -> io::Result<impl Hash> {
        let matters = |name: &String| {
            SETTINGS.iter().any(|it| name.starts_with(it)) || read_by_config.contains(name)
        };
        let settings = Vec::from_iter(variables.iter().filter(|it| matters(it.0)));
        // A folder that was deleted and made again is not the one that its host works in.
        let folder = (&self.directory, self.directory.metadata()?.ino());
        Ok((&self.program, folder, settings, read_by_config))
    }

    /// The socket that a hook with this process's flags and variables would try first.
    pub(super) fn own_socket(&self) -> io::Result<String> {
        let (variables, none) = (protocol::variables(), BTreeSet::new());
        let scope = self.scope(&variables, &none)?;
        Ok(Place::socket_name((&scope, &self.flags)))
    }

    pub(super) fn connect_for_tools(&self) -> io::Result<UnixStream> {
        self.place.enter()?;
        self.connect(&self.own_socket()?, true)
    }

    /// A new host is handed a socket that already listens, so there is nothing to poll for.
    fn connect(&self, socket: &str, is_for_tools: bool) -> io::Result<UnixStream> {
        if let Ok(host) = UnixStream::connect(socket) {
            return Ok(host);
        }
        let _one_start = self.place.lock_starts()?;
        if let Ok(host) = UnixStream::connect(socket) {
            return Ok(host);
        }
        let _was_not_stale = fs::remove_file(socket);
        let listener = UnixListener::bind(socket)?;
        fs::set_permissions(socket, Permissions::from_mode(0o600))?;
        let host = UnixStream::connect(socket)?;
        self.start(listener, socket, is_for_tools)?;
        Ok(host)
    }

    fn start(&self, listener: UnixListener, socket: &str, is_for_tools: bool) -> io::Result<()> {
        keep_descriptors_from_children()?;
        let mut command = Command::new(&self.program);
        command
            .args(["resident", socket])
            .args(is_for_tools.then_some("--provisional"))
            .args(flags::given(&["project", "require_trust"]))
            .current_dir(&self.directory)
            .env("PWD", &self.directory)
            .stdin(OwnedFd::from(listener))
            .stdout(Stdio::null())
            .stderr(self.place.open_log()?);
        // SAFETY: `setsid` is one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        if !is_for_tools {
            return command.spawn().map(drop);
        }
        // An agent may end all that descends from its MCP server, and other sessions need the host.
        // SAFETY: `fork` and `_exit` are safe between fork and exec.
        unsafe {
            command.pre_exec(|| match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => Ok(()),
                _ => libc::_exit(0),
            })
        };
        command.status().map(drop)
    }
}

/// An agent waits until every copy of its pipes is closed, so the host must hold none.
fn keep_descriptors_from_children() -> io::Result<()> {
    for entry in fs::read_dir("/dev/fd")? {
        if let Ok(descriptor @ 3..) = entry?.file_name().to_string_lossy().parse::<i32>() {
            // SAFETY: this only sets a flag, and fails harmlessly on a closed descriptor.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}
