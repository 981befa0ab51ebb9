//! Two hooks with different flags have a host each. When an agent gives both the same message, they
//! must meet at one host, which then lets plugins hear it once.
//!
//! The first hook notes its socket in a small table of fixed size, and the second finds it there.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hookhost_bridge::Stamp;

/// In the working directory, which is the hosts' folder. The number is its format.
const FILE: &str = "twins.1";
/// A row is a key, the second at which it lapses, and a socket's name.
const ROW: usize = 64;
/// Rows in each half: one half for messages, and one for sessions, which must outlast them.
const ROWS: u64 = 512;
const SESSION: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(super) struct Meeting {
    pub(super) host: UnixStream,
    /// Whether this hook has just found that another's host serves its session.
    pub(super) is_newly_overruled: bool,
}

impl Meeting {
    fn alone(host: UnixStream) -> Self {
        Self {
            host,
            is_newly_overruled: false,
        }
    }
}

/// Connects to the host that has this message already, and otherwise by `connect` to the socket
/// `own`. Only hooks of one `scope` meet, as they run the same plugins.
pub(super) fn meet(
    stamp: &Stamp,
    scope: impl Hash,
    own: &str,
    connect: impl FnOnce() -> io::Result<UnixStream>,
) -> io::Result<Meeting> {
    if !stamp.is_marked() {
        return connect().map(Meeting::alone);
    }
    // Held until the socket listens, so that a twin which finds its name can connect.
    let Ok(table) = Table::lock() else {
        return connect().map(Meeting::alone);
    };
    let message = Row::of((&scope, stamp.digest), 0);
    // Once beaten, a hook follows the winner, or each host's plugins would know half the session.
    let session = Row::of((&scope, stamp.session, own), ROWS);
    let followed = table.get(session).filter(|_| !stamp.starts_session);
    let other = table.get(message).or_else(|| followed.clone());
    let other = (other.filter(|other| other != own))
        .and_then(|other| Some((UnixStream::connect(&other).ok()?, other)));
    let (host, socket) = match other {
        Some(other) => other,
        None => (connect()?, own.to_owned()),
    };
    table.set(message, &socket, stamp.window());
    let is_new = followed.as_deref().unwrap_or(own) != socket;
    if is_new || stamp.starts_session {
        table.set(session, &socket, SESSION);
    }
    Ok(Meeting {
        host,
        is_newly_overruled: is_new && socket != own,
    })
}

#[derive(Clone, Copy)]
struct Row {
    key: [u8; 8],
    offset: u64,
}

impl Row {
    fn of(key: impl Hash, first_row: u64) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let key = hasher.finish();
        Self {
            key: key.to_le_bytes(),
            offset: (first_row + key % ROWS) * ROW as u64,
        }
    }
}

struct Table(File);

impl Table {
    fn lock() -> io::Result<Self> {
        let mut options = File::options();
        let file = options
            .read(true)
            .write(true)
            .create(true)
            .mode(0o600)
            .open(FILE)?;
        file.lock()?;
        Ok(Self(file))
    }

    fn get(&self, row: Row) -> Option<String> {
        let mut bytes = [0; ROW];
        self.0.read_exact_at(&mut bytes, row.offset).ok()?;
        let (lapses, socket) = bytes.strip_prefix(&row.key)?.split_first_chunk()?;
        let socket = str::from_utf8(socket).ok()?.trim_end_matches('\0');
        (now().as_secs() <= u64::from_le_bytes(*lapses)).then(|| socket.to_owned())
    }

    /// On a full disk, plugins may hear a message twice, which is better than blocking the agent.
    fn set(&self, row: Row, socket: &str, lasts: Duration) {
        let lapses = (now() + lasts).as_secs().to_le_bytes();
        let mut bytes = [&row.key, &lapses, socket.as_bytes()].concat();
        bytes.resize(ROW, 0);
        let _goes_unnoted = self.0.write_all_at(&bytes, row.offset);
    }
}

fn now() -> Duration {
    (SystemTime::now().duration_since(UNIX_EPOCH)).unwrap_or_default()
}
