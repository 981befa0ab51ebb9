//! Everything a plugin is handed, in one value.

use std::fmt;
use std::panic::UnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use crate::shell::StandIn;
use crate::{Client, Output, Project, Reply, Request, Shell, StandaloneClient, Variables};

/// What OpenCode reports when no server is listening.
const PLACEHOLDER_URL: &str = "http://localhost:4096/";

/// The project, shell and client that plugins share. Cheap to clone.
#[derive(Clone)]
pub struct Context(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    project: Project,
    directory: PathBuf,
    server_url: Url,
    client: Arc<dyn Client>,
    shell: Shell,
    variables: Variables,
}

impl Context {
    /// A context for work in `directory`, with a [`StandaloneClient`]. `git_root` is the root of
    /// the repository that holds `directory`, if there is one. Reads no file.
    pub fn new(directory: impl Into<PathBuf>, git_root: Option<PathBuf>) -> Self {
        let directory = directory.into();
        let project = Project::new(git_root);
        Self(Arc::new(Parts {
            server_url: Url::parse(PLACEHOLDER_URL).expect("the placeholder is a URL"),
            client: Arc::new(StandaloneClient::new(&project, &directory)),
            shell: Shell::new(&directory),
            variables: Variables::default(),
            project,
            directory,
        }))
    }

    /// Sends plugins' `client` calls to `client`.
    #[must_use]
    pub fn with_client(mut self, client: Arc<dyn Client>) -> Self {
        Arc::make_mut(&mut self.0).client = client;
        self
    }

    /// Sets the address that plugins see as `serverUrl`.
    #[must_use]
    pub fn with_server_url(mut self, url: Url) -> Self {
        Arc::make_mut(&mut self.0).server_url = url;
        self
    }

    /// Sets how many bytes of one command's output are kept; see [`Shell::with_output_limit`].
    #[must_use]
    pub fn with_output_limit(mut self, bytes: usize) -> Self {
        let parts = Arc::make_mut(&mut self.0);
        parts.shell = parts.shell.clone().with_output_limit(bytes);
        self
    }

    /// Shows `stand_in` each command of `$`. One that it has an output for does not run.
    #[must_use]
    #[doc(hidden)]
    pub fn with_shell_stand_in(
        mut self,
        stand_in: impl Fn(&str) -> Option<Output> + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.0).shell.stand_in = Some(StandIn(Arc::new(stand_in)));
        self
    }

    /// What was given to [`with_shell_stand_in`](Self::with_shell_stand_in).
    #[doc(hidden)]
    pub fn shell_stand_in(&self) -> Option<impl Fn(&str) -> Option<Output>> {
        self.0.shell.stand_in.as_ref().map(|it| &*it.0)
    }

    /// Gives the project the time and the id that it has in another process.
    #[must_use]
    #[doc(hidden)]
    pub fn mirroring_project(
        mut self,
        time: u64,
        find_id: impl FnOnce() -> String + Send + UnwindSafe + 'static,
    ) -> Self {
        (Arc::make_mut(&mut self.0).project).mirror(time, Box::new(find_id));
        self
    }

    /// What answers the plugins' calls.
    #[doc(hidden)]
    pub fn client(&self) -> &dyn Client {
        &*self.0.client
    }

    /// Sets the variables that plugins start with.
    #[must_use]
    #[doc(hidden)]
    pub fn with_variables(mut self, variables: Variables) -> Self {
        Arc::make_mut(&mut self.0).variables = variables;
        self
    }

    /// The variables that plugins start with.
    #[doc(hidden)]
    pub fn variables(&self) -> &Variables {
        &self.0.variables
    }

    /// The project.
    pub fn project(&self) -> &Project {
        &self.0.project
    }

    /// The folder the agent works in.
    pub fn directory(&self) -> &Path {
        &self.0.directory
    }

    /// The root of the repository, or `/` outside one.
    pub fn worktree(&self) -> &Path {
        self.0.project.worktree()
    }

    /// The address of the agent's server, or a placeholder if it has none.
    pub fn server_url(&self) -> &Url {
        &self.0.server_url
    }

    /// The shell behind `$`.
    pub fn shell(&self) -> &Shell {
        &self.0.shell
    }

    /// Passes a plugin's call to the client.
    ///
    /// An `app.log` call is logged before this function returns, so records keep their order. The
    /// client hears of it too, but cannot make it fail.
    pub fn send(&self, request: Request) -> impl Future<Output = Reply> + Send + use<> {
        let is_log = request.operation == "app.log";
        if is_log {
            request.log_body("level");
        }
        let client = Arc::clone(&self.0.client);
        async move {
            let reply = client.send(request).await;
            if is_log { Reply::ok(true) } else { reply }
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("directory", &self.directory())
            .field("worktree", &self.worktree())
            .finish_non_exhaustive()
    }
}
