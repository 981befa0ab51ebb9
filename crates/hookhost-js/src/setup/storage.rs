//! What plugins keep in `storage`: one SQLite file, which makes each write atomic and durable and
//! lets processes share it. `docs/opencode-2.md` states the format, which must stay readable.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};
use serde::{Deserialize, Serialize};

const FILE: &str = "storage.sqlite";
/// The file's `user_version`. It is 0 until the first write.
const VERSION: i64 = 1;
const SCHEMA: &str = "CREATE TABLE entry (
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (plugin, key)
)";
/// Which plugins have written under a name that is not their id. The first of them adds this.
const WRITERS: &str = "CREATE TABLE IF NOT EXISTS writer (
    name TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (name, id)
)";
/// How long a call waits for other processes' writes.
const PATIENCE: Duration = Duration::from_secs(30);

/// One call of a plugin's `storage`.
#[derive(Debug, Serialize, Deserialize)]
pub struct StorageCall {
    /// The id that the host knows the plugin by.
    pub(crate) plugin: String,
    /// The id that it exports, which its entries are kept under.
    name: String,
    request: Request,
}

/// Marks the call of an isolated plugin, which may export another's id.
#[derive(Clone, Copy)]
pub(crate) struct Stranger {
    /// How much one call may read.
    pub(crate) most_bytes: usize,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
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

impl StorageCall {
    /// The bytes that it would store.
    pub(crate) fn size(&self) -> usize {
        match &self.request {
            Request::Set { key, json } => key.len() + json.len(),
            _ => 0,
        }
    }
}

pub(crate) fn too_large(limit: usize) -> String {
    format!("a storage entry may hold {limit} bytes at most")
}

#[derive(Debug, thiserror::Error)]
#[error("cannot use the storage file {}: {cause}", path.display())]
pub(crate) struct Error {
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
    #[error("one call may read {0} bytes at most; scan with a lower `limit`")]
    TooMuch(usize),
}

/// Keys with their values as JSON, in the order of the keys.
pub type Entries = Vec<(String, String)>;

pub(crate) fn serve(
    folder: &Path,
    call: &StorageCall,
    stranger: Option<Stranger>,
) -> Result<Entries, Error> {
    let path = folder.join(FILE);
    transact(folder, &path, call, stranger).map_err(|cause| Error { path, cause })
}

fn transact(
    folder: &Path,
    path: &Path,
    call: &StorageCall,
    stranger: Option<Stranger>,
) -> Result<Entries, Cause> {
    let StorageCall {
        plugin,
        name,
        request,
    } = call;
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
    let entries = match stranger {
        Some(it) => run(
            &transaction,
            &shelf(&transaction, call)?,
            request,
            it.most_bytes,
        )?,
        None => {
            if creates && plugin != name {
                transaction.execute(WRITERS, ())?;
                transaction
                    .execute("INSERT OR IGNORE INTO writer VALUES (?, ?)", (name, plugin))?;
            }
            run(&transaction, name, request, usize::MAX)?
        }
    };
    transaction.commit()?;
    Ok(entries)
}

/// What an isolated plugin's entries are kept under: the name that it exports only if that is known
/// to be its own, and else one that no other plugin can come by.
fn shelf(
    database: &Connection,
    StorageCall { plugin, name, .. }: &StorageCall,
) -> rusqlite::Result<String> {
    let mut writers = Vec::<String>::new();
    if database.table_exists(None, "writer")? {
        let mut statement = database.prepare("SELECT id FROM writer WHERE name = ?")?;
        writers = (statement.query_map([name], |row| row.get(0))?).collect::<Result<_, _>>()?;
    }
    let is_own = writers.contains(plugin) || writers.is_empty() && plugin == name;
    Ok(match is_own {
        true => name.clone(),
        false => format!("isolated/{}", serde_json::json!([plugin, name])),
    })
}

fn run(
    database: &Connection,
    plugin: &str,
    request: &Request,
    most_bytes: usize,
) -> Result<Entries, Cause> {
    let select = |sql, parameters: &[&dyn rusqlite::ToSql]| {
        let mut statement = database.prepare(sql)?;
        let rows = statement.query_map(parameters, |row| Ok((row.get(0)?, row.get(1)?)))?;
        let (mut entries, mut bytes) = (Entries::new(), 0);
        for row in rows {
            let (key, json): (String, String) = row?;
            bytes += key.len() + json.len();
            if bytes > most_bytes {
                return Err(Cause::TooMuch(most_bytes));
            }
            entries.push((key, json));
        }
        Ok(entries)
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
