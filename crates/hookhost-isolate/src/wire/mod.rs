//! What a host and its worker say to each other, as JSON in [frames](Frame).
//!
//! The worker reads its stdin and writes its stdout. It is first sent a [`Setup`] and a transcript,
//! and replies to number 0 with [`Loaded`]. No message names a plugin: the pipe says who speaks.

mod frames;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use hookhost_bus::Limits;
use hookhost_bus::script::{Failure, PackedCall};
use hookhost_bus::tools::{PermissionRequest, ToolUpdate};
use hookhost_js::SourceFile;
use hookhost_js::apart::{StorageCall, Summary};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::frames::{CHUNK, Frame, Frames, Kind, not_ready};
use crate::confinement::Confinement;

/// The first argument of a worker. The second is the host's [`version`].
pub(crate) const COMMAND: &str = "hookhost-worker";
/// The number of the request to load.
pub(crate) const LOAD: u64 = 0;
/// How many errands a worker may have open.
pub(crate) const MOST_ERRANDS: usize = 1024;
/// How long each side looks for the next message before it sleeps. Waking takes longer than most hooks.
pub(crate) const LINGER: Duration = Duration::from_micros(50);

/// The release, and which build of it as far as these messages go.
pub(crate) fn version() -> String {
    let mut hasher = DefaultHasher::new();
    [include_str!("mod.rs"), include_str!("frames.rs")].hash(&mut hasher);
    format!(
        "{}+{:08x}",
        env!("CARGO_PKG_VERSION"),
        hasher.finish() as u32
    )
}

/// The size of one message: a returned value, a changed output, and what is around them.
pub(crate) fn most_bytes(limits: &Limits) -> usize {
    let bytes = limits
        .max_payload
        .saturating_mul(2)
        .saturating_add(16 << 20);
    bytes.min(u32::MAX as usize)
}

/// All that a worker needs to load its plugin.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) confinement: Confinement,
    pub(crate) limits: Limits,
    pub(crate) id: String,
    pub(crate) path: PathBuf,
    pub(crate) options: Option<Value>,
    pub(crate) tool_name: Option<String>,
    pub(crate) prefer_setup: bool,
    pub(crate) skip_setup: bool,
    pub(crate) directory: PathBuf,
    pub(crate) git_root: Option<PathBuf>,
    pub(crate) project_time: u64,
    pub(crate) home: Option<PathBuf>,
    pub(crate) server_url: String,
    pub(crate) cache_dir: PathBuf,
    pub(crate) fallback_roots: Vec<PathBuf>,
    /// The host may answer commands of `$` itself, as it does in a plugin's tests.
    pub(crate) stands_in: bool,
}

pub(crate) type Loaded = Result<Offers, Unloaded>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Unloaded {
    pub(crate) failure: Failure,
    pub(crate) missing_packages: Vec<String>,
}

impl From<String> for Unloaded {
    fn from(cause: String) -> Self {
        Self {
            failure: Failure::Broken(cause),
            missing_packages: Vec::new(),
        }
    }
}

/// What a plugin has now.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Offers {
    pub(crate) summary: Summary,
    /// Where each of its handlers listens.
    pub(crate) handlers: Vec<String>,
}

/// What the host asks. Each gets an `Answer`.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request<'a> {
    Call(PackedCall<'a>),
    Task {
        name: String,
        argument: Value,
        timeout: Option<Duration>,
    },
    /// Whether the plugin's files have changed.
    Refresh,
    SyntaxError(PathBuf),
    /// To do the work that is ready.
    Flush,
    /// To let the commands of `$` finish.
    Drain,
    /// To stop the code that is running after each of these times.
    StopAfter(Vec<Duration>),
    Dispose,
    /// To run the `exit` listeners and end the children, within this time.
    End(Duration),
}

/// What the worker asks.
#[derive(Serialize, Deserialize)]
pub(crate) enum Errand {
    /// Gets a [`ClientReply`].
    Client(ClientCall),
    /// Gets a list of one event, or an empty one at the end.
    NextEvent(u64),
    Ask(u32, PermissionRequest),
    Credential(u32),
    /// Gets Base64.
    TakeBytes(u32),
    Store(StorageCall),
    /// Gets a [`CommandOutput`], unless the command is to run.
    StandIn(String),
    ProjectId,
    ClaimAddress(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ClientCall {
    pub(crate) operation: String,
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) query: Vec<(String, String)>,
    pub(crate) body: Option<Value>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ClientReply {
    Json(u16, Value),
    /// A subscription, by its number.
    Events(u64),
}

/// An exit code, stdout and stderr.
pub(crate) type CommandOutput = (i32, Vec<u8>, Vec<u8>);

/// What the worker tells.
#[derive(Serialize, Deserialize)]
pub(crate) enum Note {
    Log(Record),
    /// The text of a failure that the plugin may keep to itself.
    Failed(String),
    Offers(Offers),
    Files(Files),
    /// The engine is beyond use, for this reason.
    Broken(String),
    Report(u32, ToolUpdate),
    /// As Base64.
    GiveBytes(u32, String),
    Unsubscribe(u64),
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Files {
    /// The local files that the plugin was read from, if that is news.
    pub(crate) sources: Option<Vec<SourceFile>>,
    /// Those that it has imported or tried to.
    pub(crate) imports: Vec<PathBuf>,
}

/// A `tracing` event.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) speaker: Speaker,
    pub(crate) level: String,
    pub(crate) message: String,
    /// JSON text.
    pub(crate) extra: Option<String>,
    pub(crate) location: Option<String>,
    pub(crate) stack: String,
    pub(crate) is_mistake: bool,
    pub(crate) escaped_as: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Speaker {
    /// These are its own words.
    #[default]
    Plugin,
    /// This is an error that it threw.
    Thrown,
    /// The engine says this about it.
    Engine,
}
