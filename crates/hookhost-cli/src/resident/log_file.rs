//! The log that a project's resident hosts share, held to its size whoever writes and whenever.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};

use super::place::Place;

/// The most that the log holds, and so does the one set aside before it.
const BOUND: u64 = 8 << 20;
/// A longer record is cut.
const LONGEST_RECORD: usize = 128 << 10;
/// Hosts do not wait for each other to write, so several may fill the same last room.
const FULL: u64 = BOUND - 8 * LONGEST_RECORD as u64;

/// This process's stderr and stdout, which follow the log when it is set aside.
pub(super) struct LogFile(Mutex<Place>);

impl LogFile {
    pub(super) fn new(place: Place) -> Self {
        Self(Mutex::new(place))
    }

    /// Adds a record. With the log out of order there is nowhere left to complain.
    pub(super) fn write(&self, record: &str) {
        let kept = &record[..record.floor_char_boundary(LONGEST_RECORD)];
        let line = match record.len() - kept.len() {
            0 => format!("{kept}\n"),
            cut => format!("{kept}… ({cut} more bytes)\n"),
        };
        let place = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if make_room(&place).is_ok_and(|length| length + line.len() as u64 <= BOUND) {
            let _disk_is_full = io::stderr().write_all(line.as_bytes());
        }
    }

    /// Catches up with what native code wrote straight to the streams.
    pub(super) fn check(&self) {
        let _next_time = make_room(&self.0.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

/// Sets a full log aside, moves the streams to the current one, and gives its length.
fn make_room(place: &Place) -> io::Result<u64> {
    let path = place.log_path();
    let is_full = || fs::metadata(&path).is_ok_and(|log| log.len() > FULL);
    // Looking again under the lock keeps a second host from setting the new log aside too.
    if is_full()
        && let Ok(_one_host) = place.lock_log()
        && is_full()
    {
        fs::rename(&path, path.with_extension("old.log"))?;
    }
    let own = rustix::fs::fstat(io::stderr())?;
    match fs::metadata(&path) {
        Ok(log) if log.ino() == own.st_ino => Ok(log.len()),
        _ => {
            let log = place.open_log()?;
            rustix::stdio::dup2_stderr(&log)?;
            rustix::stdio::dup2_stdout(&log)?;
            Ok(log.metadata()?.len())
        }
    }
}
