//! The result of discovery.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::address::without_credentials;
use crate::{Error, Gap, IsolationNote, LastGood, Pin, Settings, SwitchedOff};

/// What to install and load for one working directory, and what was left out.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The working directory's real path.
    pub directory: PathBuf,
    /// The root of the git checkout that holds it.
    pub worktree: Option<PathBuf>,
    /// In a linked worktree, the repository's main checkout, which adds what the worktree lacks.
    pub main_checkout: Option<PathBuf>,
    /// The plugins, in load order.
    pub plugins: Vec<Plugin>,
    /// Everything that was found and does not load.
    pub skipped: Vec<Skipped>,
    /// The files of `tool/` and `tools/` folders, in load order.
    pub tools: Vec<ToolFile>,
    /// The folders whose `package.json` must be installed before plugins load.
    pub install_dirs: Vec<PathBuf>,
    /// The config folders whose content counts, in load order. Many do not exist.
    pub config_folders: Vec<ConfigFolder>,
    /// Every config merged into one object. Its `plugin` list is that of this plan.
    pub config: Value,
    /// The files and folders whose change, creation or removal can alter this plan, sorted. Many
    /// do not exist. Of a folder, only the list of its direct children matters.
    pub watch: Vec<PathBuf>,
    /// The variables that configs read through `{env:NAME}`.
    pub variables: BTreeSet<String>,
    /// What the `hookhost.jsonc` files set.
    pub settings: Settings,
    /// What the user should know about their `isolate` keys.
    #[doc(hidden)]
    pub isolation_notes: Vec<IsolationNote>,
    /// The approved copy that the project's part was planned from.
    #[doc(hidden)]
    pub pin: Option<Pin>,
    /// Every config and folder that may name plugins here, whether or not it exists.
    #[doc(hidden)]
    pub places: Vec<Origin>,
    /// For [`Discovery::last_good`](crate::Discovery::last_good), if that was used.
    #[doc(hidden)]
    pub last_good: LastGood,
    /// The configs that it had to plan around.
    #[doc(hidden)]
    pub gaps: Vec<Gap>,
    /// All that the user has switched off, here or elsewhere.
    #[doc(hidden)]
    pub switched_off: SwitchedOff,
}

impl Plan {
    /// The project's own path for one in its approved copy. Any other stays as it is.
    #[doc(hidden)]
    pub fn original(&self, path: &Path) -> PathBuf {
        (self.pin.as_ref()).map_or_else(|| path.to_owned(), |pin| pin.original(path))
    }
}

/// A folder that may hold a config: the global one, a `.opencode`, or the administrator's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigFolder {
    /// Its absolute path.
    pub path: PathBuf,
    /// The kind of a config in it, which says whose it is.
    pub kind: OriginKind,
}

/// One plugin to load.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plugin {
    /// A short name, unique in the plan: the package's name or the file's stem, qualified only
    /// while another plugin has the same one.
    pub id: String,
    /// Where its code is.
    pub source: Source,
    /// Where it was asked for.
    pub origin: Origin,
    /// The object that its config entry passes to it.
    pub options: Option<Value>,
    /// Why it cannot load, if that is known already: its path leads to no file.
    pub problem: Option<Error>,
}

/// Where a plugin's code is. It displays as the path or the spec, less any credentials in a URL.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Source {
    /// The absolute path of the module to import.
    File(PathBuf),
    /// A package spec to install, as written.
    Package(String),
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Package(spec) => f.pad(&without_credentials(spec)),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "File({path:?})"),
            Self::Package(spec) => write!(f, "Package({:?})", without_credentials(spec)),
        }
    }
}

/// The config line or the folder that asked for something.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// Which of the sources it is.
    pub kind: OriginKind,
    /// The config file or the scanned folder. Inline config and the program have none.
    pub file: Option<PathBuf>,
    /// The entry's line in the config, from 1.
    pub line: Option<usize>,
}

impl Origin {
    pub(crate) fn new(kind: OriginKind, file: impl Into<PathBuf>) -> Self {
        Self {
            kind,
            file: Some(file.into()),
            line: None,
        }
    }

    /// Whether this came with the project, and so needs trust, rather than from the user.
    pub fn is_project(&self) -> bool {
        self.kind.is_project()
    }

    /// Whether this is the administrator's, and so not the user's to overrule.
    pub fn is_managed(&self) -> bool {
        self.kind == OriginKind::ManagedConfig
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        if let Some(file) = &self.file {
            write!(f, " {}", file.display())?;
        }
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        Ok(())
    }
}

/// The kinds of place that plugins come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OriginKind {
    /// A config in `~/.config/opencode` or `~/.opencode`.
    GlobalConfig,
    /// A folder of scripts in one of those two.
    GlobalFolder,
    /// A config in the project, or in one of its `.opencode` folders.
    ProjectConfig,
    /// A folder of scripts in one of the project's `.opencode` folders.
    ProjectFolder,
    /// The file named by `OPENCODE_CONFIG`, or a config in `OPENCODE_CONFIG_DIR`.
    CustomConfig,
    /// A folder of scripts in `OPENCODE_CONFIG_DIR`.
    CustomFolder,
    /// The text of `OPENCODE_CONFIG_CONTENT`.
    InlineConfig,
    /// The administrator's config in `/etc/opencode`.
    ManagedConfig,
    /// The program that embeds the host, through [`Discovery::plugin`](crate::Discovery::plugin).
    Program,
}

impl OriginKind {
    pub(crate) fn is_project(self) -> bool {
        matches!(self, Self::ProjectConfig | Self::ProjectFolder)
    }

    pub(crate) fn is_folder(self) -> bool {
        matches!(
            self,
            Self::GlobalFolder | Self::ProjectFolder | Self::CustomFolder
        )
    }
}

impl Display for OriginKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::GlobalConfig => "global config",
            Self::GlobalFolder => "global folder",
            Self::ProjectConfig => "project config",
            Self::ProjectFolder => "project folder",
            Self::CustomConfig => "custom config",
            Self::CustomFolder => "custom folder",
            Self::InlineConfig => "OPENCODE_CONFIG_CONTENT",
            Self::ManagedConfig => "managed config",
            Self::Program => "the program's own list",
        })
    }
}

/// A module whose exports are custom tools, named after the file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolFile {
    /// A short name like a plugin's, unique among the plan's plugins and tool files.
    pub id: String,
    /// The module's absolute path.
    pub path: PathBuf,
    /// The folder it was found in.
    pub origin: Origin,
}

/// Something that was found and does not load.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Skipped {
    /// The plugin, or the whole file, that was left out.
    pub source: Source,
    /// Where it was found.
    pub origin: Origin,
    /// Why it was left out.
    pub reason: SkipReason,
}

impl Skipped {
    /// Whether this is a [`Misplaced`](SkipReason::Misplaced) entry for that plugin.
    pub fn was_meant_for(&self, plugin: &Source) -> bool {
        matches!((&self.reason, plugin), (SkipReason::Misplaced(meant), Source::File(file)) if meant == file)
    }
}

/// Why something does not load. It displays as a phrase for the user.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SkipReason {
    /// It is the project's, and the project is not trusted or the scope was
    /// [`Scope::GlobalOnly`](crate::Scope::GlobalOnly).
    #[error("the project is not trusted")]
    Untrusted,
    /// The same package or the same real file loads from this later place.
    #[error("duplicate, overridden by {0}")]
    Duplicate(Origin),
    /// Of the global config files, only the last one's list counts.
    #[error("its list is replaced by the one in {}", .0.display())]
    Replaced(PathBuf),
    /// This variable turns it off.
    #[error("turned off by {0}")]
    Disabled(&'static str),
    /// It would load, but this variable moves the user's config or trust to another folder.
    #[error("{0} points away from the folder that lets it load")]
    Redirected(&'static str),
    /// A config that this variable brings in lists it with another version or other options.
    #[error("{0} replaces its version or its options")]
    Overridden(&'static str),
    /// The entry leads to no file. It was meant for this one, which loads anyway.
    #[error("the entry leads to no file, since a path starts at its config's folder; {} loads \
             without it, so correct or remove it", .0.display())]
    Misplaced(PathBuf),
    /// A global config file, or one of a worktree's main checkout, is broken, which does not stop
    /// the other sources.
    #[error("the config is broken: {0}; {fix}", fix = .0.fix())]
    BrokenConfig(Error),
    /// The user switched it off with `hookhost disable`. This is its id.
    #[error("you disabled it; `hookhost enable {0}` turns it on again")]
    SwitchedOff(String),
    /// It is no plugin, for the reason given: a test file, a dangling link, an empty entry.
    #[error("{0}")]
    Ignored(&'static str),
}

impl SkipReason {
    /// The variable that keeps it from loading, if one does.
    pub fn variable(&self) -> Option<&'static str> {
        match self {
            Self::Disabled(name) | Self::Redirected(name) | Self::Overridden(name) => Some(name),
            _ => None,
        }
    }
}
