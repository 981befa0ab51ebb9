//! Reading lines of a bounded length.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::wire::{Fault, INVALID_REQUEST};

pub(crate) struct Lines<R> {
    input: BufReader<R>,
    max_line: usize,
    is_in_long_line: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(crate) fn new(input: R, max_line: usize) -> Self {
        Self {
            input: BufReader::new(input),
            max_line,
            is_in_long_line: false,
        }
    }

    /// The next line that is not blank, or the fault that it is too long. `None` at the end.
    pub(crate) async fn next(&mut self) -> Option<Result<Vec<u8>, Fault>> {
        let max_line = self.max_line;
        loop {
            let mut text = Vec::new();
            let mut limited = (&mut self.input).take((max_line as u64).saturating_add(1));
            if !matches!(limited.read_until(b'\n', &mut text).await, Ok(1..)) {
                return None;
            }
            let is_cut = text.len() > max_line && !text.ends_with(b"\n");
            if std::mem::replace(&mut self.is_in_long_line, is_cut) || text.trim_ascii().is_empty()
            {
                continue;
            }
            if is_cut {
                let message = format!("the line is longer than the limit of {max_line} bytes");
                return Some(Err(Fault::new(INVALID_REQUEST, message)));
            }
            return Some(Ok(text));
        }
    }
}
