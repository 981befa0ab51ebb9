//! The resident host: one process that keeps a project's plugins loaded between hooks.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hookhost::discovery::{Environment, project_root};
use hookhost_bridge::{Agent, Envelope, ToolQuery, ToolReply};
use miette::{Context, IntoDiagnostic};
use rustix::process::geteuid;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{Instant, interval, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::RECEIPT;
use super::log_file::LogFile;
use super::place::Place;
use super::plugins::Plugins;
use super::protocol::{self, Header, Reply};
use crate::agents::flags::HookFlags;
use crate::app::App;
use crate::decisions::calls::PROBE_SESSION;
use crate::exit::Exit;
use crate::signals::interruptible;
use crate::terminal;

/// How often a host makes sure that it can still be reached.
const SOCKET_CHECK: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The name of the socket that stdin listens on
    socket: PathBuf,
    /// It was started by `mcp`, to which an agent may give fewer variables than to a hook
    #[arg(long)]
    provisional: bool,
    #[command(flatten)]
    flags: HookFlags,
}

pub(crate) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let place = Place::of(&project_root(&app.directory)?, &Environment::from_process());
    let resident = Resident::new(app, args, place.clone());
    let served = async { resident?.serve(app, &place.path().join(&args.socket)).await };
    served
        .await
        .into_diagnostic()
        .context("the resident host cannot go on")?;
    Ok(Exit::Done)
}

struct Resident<'a> {
    flags: &'a HookFlags,
    log: Arc<LogFile>,
    build: String,
    plugins: Plugins<'a>,
    outdated: CancellationToken,
    /// Whether it would still give way to a hook that has more variables.
    is_provisional: Cell<bool>,
}

impl<'a> Resident<'a> {
    fn new(app: &'a App, args: &'a Args, place: Place) -> io::Result<Self> {
        let flags = &args.flags;
        // Never closed, so that `stop` waits for the very end of this process.
        std::mem::forget(place.register()?);
        let log = Arc::new(LogFile::new(place.clone()));
        terminal::send_notes_to({
            let log = log.clone();
            move |note| log.write(note)
        });
        Ok(Self {
            flags,
            build: protocol::build(&std::env::current_exe()?)?,
            plugins: Plugins::new(app, flags, place),
            outdated: CancellationToken::new(),
            is_provisional: args.provisional.into(),
            log,
        })
    }

    async fn serve(&self, app: &App, socket: &Path) -> io::Result<()> {
        let listener = OwnedFd::from(app.stdin.try_clone()?);
        let listener = std::os::unix::net::UnixListener::from(listener);
        listener.set_nonblocking(true)?;
        let listener = UnixListener::from_std(listener)?;
        let identity = || socket.metadata().map(|it| (it.ino(), it.mtime_nsec())).ok();
        let own_socket = identity();
        log_step(format_args!("started in {}", app.directory.display()));

        let mut talks = FuturesUnordered::new();
        let (mut last_talk, mut checks) = (Instant::now(), interval(SOCKET_CHECK));
        let why = loop {
            let idle = sleep_until(last_talk + self.flags.idle_timeout);
            tokio::select! {
                biased;
                outdated = interruptible(self.outdated.cancelled()) => break match outdated {
                    Ok(()) => "a new one must take over",
                    Err(_) => "it was told to",
                },
                accepted = listener.accept() => talks.push(self.talk(accepted?.0)),
                Some(was_use) = talks.next() => if was_use {
                    last_talk = Instant::now();
                },
                () = idle, if talks.is_empty() => break "it is idle",
                _ = checks.tick() => match identity() == own_socket {
                    true => self.log.check(),
                    false => break "its socket is gone",
                },
            }
        };
        log_step(format_args!("stops: {why}"));
        if identity() == own_socket {
            let _already_gone = std::fs::remove_file(socket);
        }
        let finish = async {
            let _nobody_waits_longer = timeout(self.flags.deadline, talks.count()).await;
            self.plugins.shutdown().await;
        };
        // Whoever got in before the socket went is hung up on, and turns to a new host.
        let turn_away = async {
            while listener.accept().await.is_ok() {}
            std::future::pending().await
        };
        tokio::select! { () = finish => Ok(()), never = turn_away => never }
    }

    /// Says whether it counts as use, which a server's look for edits does not.
    async fn talk(&self, stream: UnixStream) -> bool {
        self.answer(stream).await.unwrap_or_else(|error| {
            tracing::warn!("a hook went unanswered: {error}");
            true
        })
    }

    async fn answer(&self, stream: UnixStream) -> io::Result<bool> {
        let mut stream = admit(stream, geteuid().as_raw())?;
        let (mut header, mut message) = (Vec::new(), Vec::new());
        let read = async {
            stream.read_until(b'\n', &mut header).await?;
            stream.read_to_end(&mut message).await
        };
        timeout(self.flags.deadline, read).await??;

        #[derive(serde::Deserialize)]
        struct AnyRelease {
            build: Option<String>,
        }
        match serde_json::from_slice::<AnyRelease>(&header)?.build {
            None => return self.answer_server(stream, &header, &message).await,
            Some(build) if build != self.build => self.outdated.cancel(),
            Some(_) => {
                let header = serde_json::from_slice(&header)?;
                match self.is_provisional.get() && !self.plugins.have_variables_of(&header) {
                    true => self.outdated.cancel(),
                    false => self.answer_hook(stream, header, message).await?,
                }
            }
        }
        Ok(true)
    }

    async fn answer_server(
        &self,
        mut stream: BufReader<UnixStream>,
        header: &[u8],
        query: &[u8],
    ) -> io::Result<bool> {
        let (header, query) = (protocol::parse(header)?, protocol::parse(query)?);
        if let ToolQuery::Call(_) = query {
            // From here on, plugins have state to lose.
            self.is_provisional.set(false);
        }
        stream.write_all(&protocol::line(&Reply::Taken)?).await?;
        let hang_up = hang_up(stream.get_ref())?;
        // A tool has no deadline, so `stop` would wait for it in vain.
        let abandoned = async { drop(interruptible(hang_up).await) };
        let Some(reply) = self.plugins.serve_tools(&query, &header, abandoned).await else {
            return Ok(true);
        };
        if reply.is_err() && !self.plugins.are_loaded() {
            self.outdated.cancel();
        }
        let was_use = !matches!(reply, Ok(ToolReply::Standing { .. } | ToolReply::Unknown));
        stream
            .write_all(&protocol::line(&Reply::Tools(reply))?)
            .await?;
        Ok(was_use)
    }

    async fn answer_hook(
        &self,
        mut stream: BufReader<UnixStream>,
        header: Header,
        message: Vec<u8>,
    ) -> io::Result<()> {
        let agent = Agent::ALL.iter().find(|agent| agent.name() == header.agent);
        let envelope = agent.and_then(|agent| Envelope::read(*agent, &message).ok());
        let envelope = envelope.ok_or_else(|| io::Error::other("it names no known event"))?;

        stream.write_all(&protocol::line(&Reply::Taken)?).await?;
        let abandoned = hang_up(stream.get_ref())?;
        let message = envelope.parse(&message);
        let is_probe =
            (message.as_ref()).is_ok_and(|it| it.session_id().starts_with(PROBE_SESSION));
        // A host that `doctor` starts has a terminal's variables, so it too gives way to an agent's.
        let is_unused = self.is_provisional.get() || !self.plugins.are_loaded();
        self.is_provisional.set(is_probe && is_unused);
        let mut reply = match message {
            Err(cause) => Reply::Failed(cause.to_string()),
            Ok(message) => match self.plugins.answer(message, &header, abandoned).await {
                Ok(Some(reply)) => reply,
                Ok(None) => return Err(io::Error::other("its caller gave up, so it was dropped")),
                Err(error) => {
                    let cause = crate::agents::describe(&error);
                    tracing::error!("{cause}");
                    // With no state to keep, make way for a hook with a mended environment.
                    if !self.plugins.are_loaded() {
                        self.outdated.cancel();
                    }
                    Reply::Failed(cause)
                }
            },
        };
        if is_probe && let Reply::Answer(answer) = &mut reply {
            (answer.output).insert(RECEIPT.into(), env!("CARGO_PKG_VERSION").into());
        }
        stream.write_all(&protocol::line(&reply)?).await
    }
}

/// Resolves once the hook has gone. It closed its sending side long before, so reading cannot tell.
fn hang_up(stream: &UnixStream) -> io::Result<impl Future<Output = ()> + use<>> {
    let socket = UnixStream::from_std(stream.as_fd().try_clone_to_owned()?.into())?;
    Ok(async move {
        while let Ok(state) = socket.ready(Interest::WRITABLE).await
            && !state.is_write_closed()
        {
            // It is always writable. Saying otherwise makes the next wait last until a change.
            let not_yet = || Err::<(), _>(io::ErrorKind::WouldBlock.into());
            let _as_told = socket.try_io(Interest::WRITABLE, not_yet);
        }
    })
}

/// Hangs up on any user but `owner`, whatever the modes of the socket and its folder allow.
fn admit(stream: UnixStream, owner: u32) -> io::Result<BufReader<UnixStream>> {
    match stream.peer_cred()?.uid() == owner {
        true => Ok(BufReader::new(stream)),
        false => Err(io::Error::other("it came from another user")),
    }
}

fn log_step(step: std::fmt::Arguments<'_>) {
    let now = humantime::format_rfc3339_seconds(SystemTime::now());
    tracing::info!("{now}: host {} {step}", std::process::id());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only root can connect as someone else, so here it is the owner who differs.
    #[tokio::test]
    async fn only_the_owner_is_admitted() {
        let user = geteuid().as_raw();
        let (_hook, host) = UnixStream::pair().unwrap();
        assert!(admit(host, user).is_ok());

        let (mut hook, host) = UnixStream::pair().unwrap();
        let refusal = admit(host, user.wrapping_add(1)).unwrap_err();
        assert_eq!(refusal.to_string(), "it came from another user");
        assert_eq!(hook.read(&mut [0]).await.unwrap(), 0);
    }
}
