//! Lines on their way out, and the bound on what waits for a slow reader.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// The bytes that may wait to be written. A longer line waits alone.
const ROOM: usize = 16 << 20;

enum Item {
    Line(String, OwnedSemaphorePermit),
    /// Answered once all before it is written.
    Flush(oneshot::Sender<()>),
}

/// Writes whole lines in order. Clones share the stream.
#[derive(Clone)]
pub(crate) struct Outbox {
    queue: mpsc::UnboundedSender<Item>,
    room: Arc<Semaphore>,
    /// Cancelled once the reader has left.
    pub(super) closed: CancellationToken,
}

impl Outbox {
    pub(crate) fn new(output: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        let (queue, items) = mpsc::unbounded_channel();
        let closed = CancellationToken::new();
        let close = closed.clone().drop_guard();
        tokio::spawn(async move {
            let _close = close;
            write(output, items).await
        });
        Self {
            queue,
            room: Arc::new(Semaphore::new(ROOM)),
            closed,
        }
    }

    /// Queues a line, once there is room for it.
    pub(crate) async fn send(&self, line: String) {
        if let Ok(room) = self.room.clone().acquire_many_owned(size(&line)).await {
            let _reader_left = self.queue.send(Item::Line(line, room));
        }
    }

    /// Queues a line if there is room for it now.
    pub(super) fn offer(&self, line: String) -> bool {
        let room = self.room.clone().try_acquire_many_owned(size(&line));
        room.is_ok_and(|room| self.queue.send(Item::Line(line, room)).is_ok())
    }

    /// Waits until no line is waiting for room.
    pub(crate) async fn has_room(&self) {
        let _given_back = self.room.acquire().await;
    }

    pub(crate) async fn flush(&self) {
        let (done, written) = oneshot::channel();
        let _reader_left = self.queue.send(Item::Flush(done));
        let _either_way = written.await;
    }
}

fn size(line: &str) -> u32 {
    line.len().min(ROOM) as u32
}

async fn write(
    output: impl AsyncWrite + Unpin,
    mut items: mpsc::UnboundedReceiver<Item>,
) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some(item) = items.recv().await {
        match item {
            Item::Line(line, _room) => {
                output.write_all(line.as_bytes()).await?;
                output.write_all(b"\n").await?;
                if items.is_empty() {
                    output.flush().await?;
                }
            }
            Item::Flush(done) => {
                output.flush().await?;
                let _nobody_waits = done.send(());
            }
        }
    }
    Ok(())
}
