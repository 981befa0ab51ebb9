//! The worker's ends of the pipes. Any thread writes, and the engine's reads.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Instant;

use futures::task::AtomicWaker;
use parking_lot::Mutex;
use rustix::io::{fcntl_dupfd_cloexec, ioctl_fionbio, ioctl_fionread};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::unix::pipe;
use tokio::sync::{Semaphore, oneshot};

use crate::wire::{CHUNK, Errand, Frame, Frames, Kind, LINGER, MOST_ERRANDS, Note, not_ready};

/// Clear of the low numbers that programs write to by convention.
const FIRST_PRIVATE_FD: i32 = 50;
const HOST_IS_GONE: &str = "the host has gone";

pub(super) struct Line {
    input: File,
    output: Mutex<File>,
    most_bytes: AtomicUsize,
    inbox: Mutex<Inbox>,
    /// Woken for what was read in the middle of a call.
    reader: AtomicWaker,
    last_errand: AtomicU64,
    room_for_errands: Semaphore,
}

struct Inbox {
    frames: Frames,
    /// All but replies, oldest first.
    messages: VecDeque<Message>,
    awaited: BTreeMap<u64, oneshot::Sender<Vec<u8>>>,
}

pub(super) struct Message {
    pub(super) kind: Kind,
    pub(super) number: u64,
    pub(super) body: Vec<u8>,
}

/// The host is trusted, and the engine has its own limits.
pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    let mut parser = serde_json::Deserializer::from_slice(body);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).map_err(|cause| format!("the host's message has {cause}"))
}

impl Line {
    /// From now on stdin is empty, and stdout leads to stderr, which the host logs.
    pub(super) fn take_over_stdio() -> io::Result<Self> {
        let private = |fd| fcntl_dupfd_cloexec(fd, FIRST_PRIVATE_FD).map(File::from);
        let (stdin, stdout) = (io::stdin(), io::stdout());
        let (input, output) = (private(stdin.as_fd())?, private(stdout.as_fd())?);
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Self {
            input,
            output: Mutex::new(output),
            most_bytes: usize::MAX.into(),
            inbox: Mutex::new(Inbox {
                frames: Frames::new(usize::MAX),
                messages: VecDeque::new(),
                awaited: BTreeMap::new(),
            }),
            reader: AtomicWaker::new(),
            last_errand: 0.into(),
            room_for_errands: Semaphore::new(MOST_ERRANDS - 1),
        })
    }

    /// Refuses to send what the host would refuse to read.
    pub(super) fn limit_to(&self, most_bytes: usize) {
        self.most_bytes.store(most_bytes, Relaxed);
    }

    pub(super) fn send(
        &self,
        kind: Kind,
        number: u64,
        body: &impl Serialize,
    ) -> Result<(), String> {
        let body = &serde_json::to_vec(body).map_err(|cause| cause.to_string())?;
        let limit = self.most_bytes.load(Relaxed);
        if body.len() > limit {
            return Err(format!("it is larger than the limit of {limit} bytes"));
        }
        let bytes = Frame { kind, number, body }.to_bytes();
        (self.output.lock().write_all(&bytes)).map_err(|_| HOST_IS_GONE.into())
    }

    pub(super) fn tell(&self, note: &Note) {
        let _lost = self.send(Kind::Note, 0, note);
    }

    /// Has the host do something. Dropping the future cancels that.
    pub(super) async fn ask<T: DeserializeOwned>(&self, errand: Errand) -> Result<T, String> {
        struct Open<'a>(&'a Line, u64);
        impl Drop for Open<'_> {
            fn drop(&mut self) {
                if self.0.inbox.lock().awaited.remove(&self.1).is_some() {
                    let _lost = self.0.send(Kind::Cancel, self.1, &());
                }
            }
        }
        let _room = self.room_for_errands.acquire().await;
        let (number, reply) = self.open(&errand)?;
        drop(errand);
        let _open = Open(self, number);
        parse(&reply.await.map_err(|_| HOST_IS_GONE)?)
    }

    /// Like [`ask`](Self::ask) for an op that cannot await, which holds up the engine meanwhile.
    pub(super) fn ask_now<T: DeserializeOwned>(&self, errand: &Errand) -> Result<T, String> {
        let (_, mut reply) = self.open(errand)?;
        let body = self.block_until(|_| reply.try_recv().ok());
        self.reader.wake();
        parse(&body?)
    }

    fn open(&self, errand: &Errand) -> Result<(u64, oneshot::Receiver<Vec<u8>>), String> {
        let number = self.last_errand.fetch_add(1, Relaxed) + 1;
        let (sender, reply) = oneshot::channel();
        self.send(Kind::Request, number, errand)?;
        self.inbox.lock().awaited.insert(number, sender);
        Ok((number, reply))
    }

    /// Waits for the next message, without a runtime.
    pub(super) fn next_body(&self) -> Result<Vec<u8>, String> {
        self.block_until(|inbox| Some(inbox.messages.pop_front()?.body))
    }

    fn block_until<T>(&self, mut found: impl FnMut(&mut Inbox) -> Option<T>) -> Result<T, String> {
        let mut wait = || {
            let inbox = &mut *self.inbox.lock();
            ioctl_fionbio(&self.input, false)?;
            let found = loop {
                match found(inbox) {
                    Some(found) => break found,
                    None => inbox.read(&self.input)?,
                };
            };
            ioctl_fionbio(&self.input, true)?;
            io::Result::Ok(found)
        };
        wait().map_err(|_| HOST_IS_GONE.into())
    }

    /// What [`poll_message`](Self::poll_message) waits with.
    pub(super) fn watch(&self) -> io::Result<pipe::Receiver> {
        pipe::Receiver::from_file(self.input.try_clone()?)
    }

    /// The next message. It fails once the host has gone.
    pub(super) fn poll_message(
        &self,
        watch: &pipe::Receiver,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Message>> {
        self.reader.register(cx.waker());
        let inbox = &mut *self.inbox.lock();
        loop {
            if let Some(message) = inbox.messages.pop_front() {
                return Poll::Ready(Ok(message));
            }
            ready!(watch.poll_read_ready(cx))?;
            let _cleared = watch.try_io(not_ready);
            while inbox.read(&self.input)? == CHUNK {}
        }
    }

    /// Stays awake for a moment, or until the next message is there.
    pub(super) fn linger(&self) {
        let since = Instant::now();
        while ioctl_fionread(&self.input) == Ok(0) && since.elapsed() < LINGER {
            std::thread::yield_now();
        }
    }
}

impl Inbox {
    fn read(&mut self, input: &File) -> io::Result<usize> {
        let count = self.frames.fill(input)?;
        while let Some(Frame { kind, number, body }) =
            self.frames.take().map_err(io::Error::other)?
        {
            let body = body.to_vec();
            match kind {
                Kind::Reply => drop(self.awaited.remove(&number).map(|it| it.send(body))),
                _ => self.messages.push_back(Message { kind, number, body }),
            }
        }
        Ok(count)
    }
}
