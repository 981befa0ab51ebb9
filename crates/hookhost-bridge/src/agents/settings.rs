//! Where an agent's hooks are registered, and what it takes for the agent to run them.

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
    /// Without this, a comment voids the whole file.
    pub allows_comments: bool,
    /// The settings that turn every hook off: a JSON pointer, and the value that does so.
    pub off_switches: &'static [(&'static str, bool)],
    /// Whether it reads the git root's file when started in a subfolder.
    pub reads_root_from_subfolder: bool,
    /// Whether, in a linked worktree, it reads the main checkout's file and not the worktree's.
    pub reads_main_checkout: bool,
    /// The variable by which it tells a hook which folder it opened.
    pub project_variable: Option<&'static str>,
    /// What the user must do before it runs a new hook.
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

/// The unit of a time-out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    /// Seconds.
    Seconds,
    /// Milliseconds.
    Milliseconds,
}
