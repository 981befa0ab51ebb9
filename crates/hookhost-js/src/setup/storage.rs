//! What plugins keep in `storage`: one SQLite file, which makes each write atomic and durable and
//! lets processes share it. `docs/opencode-2.md` states the format, which must stay readable.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};
use serde::Deserialize;

const FILE: &str = "storage.sqlite";
/// The file's `user_version`. It is 0 until the first write.
const VERSION: i64 = 1;
const SCHEMA: &str = "CREATE TABLE entry (
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (plugin, key)
)";
/// How long a call waits for other processes' writes.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Request {
    Get {
        key: String,
    },
    Set {
        key: String,
        json: String,
    },
    Remove {
        key: String,
    },
    Scan {
        prefix: String,
        after: Option<String>,
        limit: u32,
    },
}

impl Request {
    /// The bytes that it would store.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Set { key, json } => key.len() + json.len(),
            _ => 0,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot use the storage file {}: {cause}", path.display())]
pub(super) struct Error {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("it has format {0}, and this hookhost knows format {VERSION}; upgrade hookhost")]
    Newer(i64),
}

/// Keys with their values as JSON, in the order of the keys.
type Entries = Vec<(String, String)>;

pub(super) fn serve(folder: &Path, plugin: &str, request: &Request) -> Result<Entries, Error> {
    let path = folder.join(FILE);
    transact(folder, &path, plugin, request).map_err(|cause| Error { path, cause })
}

fn transact(folder: &Path, path: &Path, plugin: &str, request: &Request) -> Result<Entries, Cause> {
    let creates = matches!(request, Request::Set { .. });
    if creates {
        create_private(folder, path)?;
    } else if !path.try_exists()? {
        return Ok(Vec::new());
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // SQLite waits for a lock only if the transaction asks for it at its start.
    let transaction = connection.transaction_with_behavior(match request {
        Request::Set { .. } | Request::Remove { .. } => TransactionBehavior::Immediate,
        Request::Get { .. } | Request::Scan { .. } => TransactionBehavior::Deferred,
    })?;
    match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
        VERSION => {}
        0 if creates => {
            transaction.execute(SCHEMA, ())?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        0 => return Ok(Vec::new()),
        newer => return Err(Cause::Newer(newer)),
    }
    let entries = run(&transaction, plugin, request)?;
    transaction.commit()?;
    Ok(entries)
}

fn run(database: &Connection, plugin: &str, request: &Request) -> rusqlite::Result<Entries> {
    let select = |sql, parameters: &[&dyn rusqlite::ToSql]| {
        let mut statement = database.prepare(sql)?;
        let rows = statement.query_map(parameters, |row| Ok((row.get(0)?, row.get(1)?)))?;
        rows.collect::<rusqlite::Result<Entries>>()
    };
    match request {
        Request::Get { key } => select(
            "SELECT key, value FROM entry WHERE plugin = ? AND key = ?",
            &[&plugin, key],
        ),
        // No UTF-8 text has the byte FF, so every key with the prefix sorts before that.
        Request::Scan {
            prefix,
            after,
            limit,
        } => select(
            "SELECT key, value FROM entry
             WHERE plugin = ?1 AND key >= max(?2, ifnull(?3, '')) AND key IS NOT ?3
               AND key < ?2 || x'ff'
             ORDER BY key LIMIT ?4",
            &[&plugin, prefix, after, limit],
        ),
        Request::Set { key, json } => {
            let sql = "INSERT OR REPLACE INTO entry VALUES (?, ?, ?)";
            database.execute(sql, (plugin, key, json))?;
            Ok(Vec::new())
        }
        Request::Remove { key } => {
            let sql = "DELETE FROM entry WHERE plugin = ? AND key = ?";
            database.execute(sql, (plugin, key))?;
            Ok(Vec::new())
        }
    }
}

/// Plugins keep tokens here. SQLite gives its journal the mode of the file.
fn create_private(folder: &Path, path: &Path) -> io::Result<()> {
    let (mut folders, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folders.recursive(true).create(folder)?;
    // An existing file is not opened: closing it would drop this process's SQLite locks on it.
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
