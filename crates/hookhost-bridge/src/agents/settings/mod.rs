//! Where an agent's hooks are registered, and what it takes for the agent to run them.

mod consent;
mod review;

pub(super) use self::consent::TRUSTED_FOLDERS;
pub use self::consent::{Lack, Start};
pub use self::review::{Base, Document, Layer, Objection, Review, is_on};
pub(super) use self::review::{Kind, Strictness, switch};

/// The name under which agents know our MCP server.
pub const SERVER: &str = "hookhost";

/// An agent's settings files.
#[derive(Debug)]
pub struct Settings {
    /// The names of its program, any of which shows that it is installed.
    pub programs: &'static [&'static str],
    /// The project's file, from the project's folder.
    pub project_file: &'static str,
    /// The agent's own folder, from the user's home.
    pub home: &'static str,
    /// What moves that folder.
    pub home_variable: Option<HomeVariable>,
    /// The user's file, from the agent's own folder.
    pub global_file: &'static str,
    /// How an event lists its hooks.
    pub shape: Shape,
    /// The key of a hook's time-out.
    pub timeout_key: &'static str,
    /// The unit of that time-out.
    pub timeout_unit: TimeUnit,
    /// The longest time-out that it takes without a warning for the end of a session.
    pub longest_at_end: Option<std::time::Duration>,
    /// The key that has it block an action when the hook fails or is late.
    pub fail_closed_key: Option<&'static str>,
    /// Whether any exit status but 0 and 1 counts as a denial, that of a missing program too.
    pub blocks_on_any_failure: bool,
    /// What a file may hold.
    pub syntax: Syntax,
    /// Where the project's file counts.
    pub coverage: Coverage,
    /// The files that can switch hooks off, each overruling those before it.
    pub layers: &'static [Layer],
    /// The variables that switch hooks off.
    pub off_variables: &'static [&'static str],
    /// Why it would not run the hooks of a file whose syntax it accepts.
    pub review: fn(&Review<'_>) -> Vec<Objection>,
    /// What the user has yet to allow in the agent before it runs the hooks of a sound file.
    pub consent: fn(&Start<'_>) -> Option<Lack>,
    /// The file that lists the folders in which it runs hooks, from the agent's own folder.
    pub trust_file: Option<&'static str>,
    /// Whether hooks get the variables under `env` in its layers.
    pub has_env_key: bool,
    /// The files of variables, of which it loads the first from its folder upwards, or else in the home.
    pub env_files: &'static [&'static str],
    /// The variable by which it tells a hook which folder it opened.
    pub project_variable: Option<&'static str>,
    /// What the user must do before it runs a new hook.
    pub approval: Option<&'static str>,
    /// Where it lists MCP servers.
    pub servers: Servers,
}

/// An agent's list of MCP servers: `mcp_servers` in a TOML file, and otherwise `mcpServers`.
#[derive(Debug)]
pub struct Servers {
    /// The project's file, from the project's folder.
    pub project_file: &'static str,
    /// Another agent's project file that it reads too.
    pub borrowed_file: Option<&'static str>,
    /// The user's file, from the agent's own folder.
    pub global_file: &'static str,
    /// Whether that file is beside the agent's folder instead, unless a variable moves the folder.
    pub is_beside_home: bool,
    /// A JSON object of what a new entry has beside its command.
    pub fields: &'static str,
    /// What it replaces with the folder that it opened, if it starts servers elsewhere.
    pub folder_placeholder: Option<&'static str>,
    /// The variable in which it tells a server the session that it starts with.
    pub session_variable: Option<&'static str>,
    /// The key in a call's `_meta` that has the session.
    pub session_key: Option<&'static str>,
    /// What the user must do before it starts a server from the project's file.
    pub approval: Option<&'static str>,
}

/// A variable that moves an agent's own folder.
#[derive(Clone, Copy, Debug)]
pub enum HomeVariable {
    /// It names the folder itself.
    Folder(&'static str),
    /// It stands for the user's home, so it names the folder's parent.
    Parent(&'static str),
}

/// The shape of a file's hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `{"hooks": {EVENT: [{"hooks": [{"type": "command", "command": …}]}]}}`
    Grouped,
    /// `{"version": 1, "hooks": {EVENT: [{"type": "command", "command": …}]}}`
    Flat,
}

/// What an agent accepts beyond plain JSON. None takes a trailing comma.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    /// Comments.
    pub comments: bool,
    /// A byte order mark.
    pub byte_order_mark: bool,
    /// A key that comes twice in one object.
    pub repeated_keys: bool,
}

/// Where a project's file counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Only in the folder that the agent is started in.
    Folder,
    /// Anywhere in the checkout whose root has it.
    Checkout,
    /// Likewise, but in a linked worktree the main checkout's copy is read in its place.
    Repository,
}

/// The unit of a time-out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    /// Seconds.
    Seconds,
    /// Milliseconds.
    Milliseconds,
}
