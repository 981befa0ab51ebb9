//! Why a host could not start or reload.

/// A problem with the host as a whole. One plugin's failure is in its
/// [`PluginReport`](crate::PluginReport) instead.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[non_exhaustive]
pub enum Error {
    /// The directory, a config file or the trust store cannot be used.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Discovery(#[from] hookhost_discovery::Error),
    /// A plugin did not load, and the host is [strict](crate::Builder::strict).
    #[error("the plugin {id} did not load: {cause}")]
    #[non_exhaustive]
    PluginFailed {
        /// The plugin's id.
        id: String,
        /// What went wrong.
        cause: String,
    },
    /// The name given to [`update`](crate::Host::update) is not that of an npm plugin.
    #[error("no npm plugin is named `{0}`")]
    UnknownPackage(String),
    /// [`build_local`](crate::Builder::build_local) ran outside a current-thread Tokio runtime.
    #[error("a LocalHost needs a current-thread Tokio runtime")]
    #[diagnostic(help("use `#[tokio::main(flavor = \"current_thread\")]`, or `build` for a Host"))]
    WrongRuntime,
    /// No process can have a variable that was given to [`env`](crate::Builder::env).
    #[error("the variable {0:?} cannot be set")]
    #[diagnostic(help("a name must not be empty or hold `=`, and neither it nor its value a NUL"))]
    InvalidVariable(String),
    /// Files cannot be watched.
    #[error("cannot watch files: {0}")]
    Watch(#[source] crate::BoxError),
    /// The host has been shut down.
    #[error("the host has shut down")]
    ShutDown,
}
