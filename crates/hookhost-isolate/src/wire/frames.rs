//! Messages as bytes: a length, a kind and a number, and then the body.

use std::io::{self, Read};

const HEADER: usize = 13;
/// What a pipe holds.
pub(crate) const CHUNK: usize = 64 << 10;

/// Each side numbers its own requests. The other kinds carry the number of the one they are about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A `Request` to the worker, or an `Errand` for the host.
    Request,
    /// A `Request` that is to be met with `Began`, so that the host can tell whom a crash is due to.
    Queued,
    Began,
    Reply,
    Cancel,
    Note,
    /// A `Transcript`. The host keeps it unread, for the next worker.
    Transcript,
}

const KINDS: [Kind; 7] = [
    Kind::Request,
    Kind::Queued,
    Kind::Began,
    Kind::Reply,
    Kind::Cancel,
    Kind::Note,
    Kind::Transcript,
];

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Frame<'a> {
    pub(crate) kind: Kind,
    pub(crate) number: u64,
    pub(crate) body: &'a [u8],
}

impl Frame<'_> {
    /// The body must be within [`most_bytes`](super::most_bytes).
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let length = u32::try_from(self.body.len()).unwrap_or(u32::MAX);
        let (length, number) = (length.to_le_bytes(), self.number.to_le_bytes());
        [&length[..], &[self.kind as u8], &number, self.body].concat()
    }
}

/// For a pipe's `try_io`: has Tokio wait for the next change, since all that is there will be read.
pub(crate) fn not_ready() -> io::Result<()> {
    Err(io::ErrorKind::WouldBlock.into())
}

/// Cuts a stream into frames.
pub(crate) struct Frames {
    chunk: Box<[u8]>,
    buffer: Vec<u8>,
    /// Where the next frame starts.
    start: usize,
    most_bytes: usize,
}

impl Frames {
    pub(crate) fn new(most_bytes: usize) -> Self {
        Self {
            chunk: vec![0; CHUNK].into(),
            buffer: Vec::new(),
            start: 0,
            most_bytes,
        }
    }

    /// Reads once, and gives how many bytes came. The end of the stream is an error.
    pub(crate) fn fill(&mut self, mut source: impl Read) -> io::Result<usize> {
        if self.start > 0 {
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.buffer.shrink_to(2 * CHUNK);
        }
        let count = match source.read(&mut self.chunk) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(count) => count,
            Err(error) => match error.kind() {
                io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted => 0,
                _ => return Err(error),
            },
        };
        self.buffer.extend_from_slice(&self.chunk[..count]);
        Ok(count)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.start == self.buffer.len()
    }

    /// The next frame, if all of it is there. A bad one is known by its header alone.
    pub(crate) fn peek(&self) -> Result<Option<Frame<'_>>, String> {
        let Some(([a, b, c, d, kind, number @ ..], rest)) =
            self.buffer[self.start..].split_first_chunk::<HEADER>()
        else {
            return Ok(None);
        };
        let kind = *KINDS
            .get(usize::from(*kind))
            .ok_or("it is of no known kind")?;
        let length = u32::from_le_bytes([*a, *b, *c, *d]) as usize;
        if length > self.most_bytes {
            return Err(format!("it is over the limit of {} bytes", self.most_bytes));
        }
        let number = u64::from_le_bytes(*number);
        Ok(rest.get(..length).map(|body| Frame { kind, number, body }))
    }

    /// Like [`peek`](Self::peek), and moves on.
    pub(crate) fn take(&mut self) -> Result<Option<Frame<'_>>, String> {
        let Some(Frame { kind, number, body }) = self.peek()? else {
            return Ok(None);
        };
        let body = self.start + HEADER..self.start + HEADER + body.len();
        self.start = body.end;
        let body = &self.buffer[body];
        Ok(Some(Frame { kind, number, body }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_come_out_whole_however_the_stream_is_cut() {
        let sent = Vec::from_iter(KINDS.into_iter().zip(0..).map(|(kind, number)| Frame {
            kind,
            number,
            body: &b"0123456789"[..number as usize],
        }));
        let bytes = Vec::from_iter(sent.iter().flat_map(Frame::to_bytes));
        for size in 1..=bytes.len() {
            let (mut frames, mut expected) = (Frames::new(6), sent.iter());
            for piece in bytes.chunks(size) {
                frames.fill(piece).unwrap();
                while let Some(frame) = frames.take().unwrap() {
                    assert_eq!(Some(&frame), expected.next());
                }
            }
            assert!(frames.is_empty() && expected.next().is_none());
        }
    }

    #[test]
    fn a_bad_header_is_refused_before_its_body_comes() {
        for header in [[7, 0, 0, 0, 0], [0, 0, 0, 0, 7]] {
            let mut frames = Frames::new(6);
            frames.fill(&[&header[..], &[0; 8]].concat()[..]).unwrap();
            assert!(frames.take().is_err());
        }
    }
}
