//! The pipe to a process, which may not be reading. Writing to it never blocks.

use std::collections::VecDeque;
use std::io::{PipeReader, PipeWriter, Write};

use crate::wire::{Frame, Kind};

/// What a message that waits costs, besides its bytes.
const OVERHEAD: usize = 64;

pub(super) struct Outbox {
    pipe: PipeWriter,
    /// A copy of the process's end. It tells how much is unread, and spares the host a `SIGPIPE`.
    far_end: PipeReader,
    waiting: VecDeque<Vec<u8>>,
    /// How much of the first of those has gone.
    offset: usize,
    /// The length of the stream so far, and how much of that is in the pipe or beyond.
    length: u64,
    written: u64,
}

impl Outbox {
    pub(super) fn new(pipe: PipeWriter, far_end: PipeReader) -> Self {
        Self {
            pipe,
            far_end,
            waiting: VecDeque::new(),
            offset: 0,
            length: 0,
            written: 0,
        }
    }

    /// Gives the place in the stream where the message starts.
    pub(super) fn send(&mut self, kind: Kind, number: u64, body: &[u8]) -> u64 {
        let (bytes, start) = (Frame { kind, number, body }.to_bytes(), self.length);
        self.length += bytes.len() as u64;
        self.waiting.push_back(bytes);
        self.flush();
        start
    }

    pub(super) fn flush(&mut self) {
        while let Some(first) = self.waiting.front()
            && let Ok(count @ 1..) = self.pipe.write(&first[self.offset..])
        {
            self.offset += count;
            self.written += count as u64;
            if self.offset == first.len() {
                self.offset = 0;
                self.waiting.pop_front();
            }
        }
    }

    /// The memory that waits for room in the pipe.
    pub(super) fn backlog(&self) -> usize {
        (self.length - self.written) as usize + self.waiting.len() * OVERHEAD
    }

    /// How far the process has read.
    pub(super) fn read_so_far(&self) -> u64 {
        let unread = rustix::io::ioctl_fionread(&self.far_end).unwrap_or_default();
        self.written.saturating_sub(unread)
    }
}
