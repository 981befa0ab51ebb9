//! The options of a host.

mod start;

use std::fmt;
use std::path::{self, PathBuf};
use std::sync::Arc;

use hookhost_bus::{Limits, Plugin};
use hookhost_context::{Client, Context, Url, Variables};
use hookhost_discovery::{Environment, Grants, Scope, Source};
use serde_json::Value;

#[cfg(doc)]
use crate::Host;
use crate::packages::PackageOptions;

type ClientMaker = Arc<dyn Fn(Context) -> Arc<dyn Client> + Send + Sync>;
type ContextAdapter = Arc<dyn Fn(Context) -> Context + Send + Sync>;

/// Sets up a [`Host`] or a `LocalHost`. Start with [`Host::builder`].
#[derive(Clone)]
#[must_use]
pub struct Builder {
    pub(crate) directory: PathBuf,
    /// With the [`variables`](Self::variables) applied.
    pub(crate) environment: Environment,
    pub(crate) variables: Variables,
    named: Vec<(Source, Option<Value>)>,
    isolated: Vec<(String, Grants)>,
    pub(crate) worker_program: Option<PathBuf>,
    pub(crate) scope: Scope,
    only: Vec<PathBuf>,
    pub(crate) require_trust: bool,
    pub(crate) first_plugins: Vec<Plugin>,
    pub(crate) plugins: Vec<Plugin>,
    pub(crate) client: Option<Arc<dyn Client>>,
    pub(crate) before_standalone: Option<ClientMaker>,
    pub(crate) adapt_context: Option<ContextAdapter>,
    pub(crate) server_url: Option<Url>,
    pub(crate) packages: PackageOptions,
    pub(crate) strict: bool,
    pub(crate) limits: Limits,
    pub(crate) allow_answers_prompts: bool,
    pub(crate) prefer_setup: bool,
    pub(crate) skip_setup: bool,
    pub(crate) watch: bool,
    pub(crate) remember_guards: bool,
    pub(crate) nested_only: bool,
    pub(crate) protect_guards: bool,
    pub(crate) protected_files: Vec<PathBuf>,
    outlasts_broken_config: bool,
}

impl Builder {
    pub(crate) fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            environment: Environment::from_process(),
            variables: Variables::default(),
            named: Vec::new(),
            isolated: Vec::new(),
            worker_program: None,
            scope: Scope::All,
            only: Vec::new(),
            require_trust: false,
            first_plugins: Vec::new(),
            plugins: Vec::new(),
            client: None,
            before_standalone: None,
            adapt_context: None,
            server_url: None,
            packages: PackageOptions::default(),
            strict: false,
            limits: Limits::default(),
            allow_answers_prompts: false,
            prefer_setup: false,
            skip_setup: false,
            watch: false,
            remember_guards: false,
            nested_only: false,
            protect_guards: false,
            protected_files: Vec::new(),
            outlasts_broken_config: false,
        }
    }

    /// Finds configs, caches and stored data from this home and these variables, not the process's.
    /// Plugins do not see them: for that, use [`env`](Self::env).
    pub fn environment(self, environment: Environment) -> Self {
        Self {
            environment: environment.overlaid(self.variables.iter()),
            ..self
        }
    }

    /// Sets a variable for this host alone. Its plugins, their `$` and their children see it, and so
    /// do discovery and installs. The process's environment is never changed.
    pub fn env(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.with_variable(name.into(), Some(value.into()))
    }

    /// Hides a variable from all that would see it through [`env`](Self::env).
    pub fn env_remove(self, name: impl Into<String>) -> Self {
        self.with_variable(name.into(), None)
    }

    /// Hides the process's variables from plugins, so that they see only those of
    /// [`env`](Self::env). Discovery and installs keep their [`environment`](Self::environment).
    pub fn env_clear(mut self) -> Self {
        self.variables.hide_process();
        self
    }

    fn with_variable(mut self, name: String, value: Option<String>) -> Self {
        self.variables.insert(name, value);
        self.environment = self.environment.overlaid(self.variables.iter());
        self
    }

    /// Chooses whose plugins may load. The default is [`Scope::All`].
    pub fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// Leaves out the project's plugins, config and installs unless the user's
    /// [`TrustStore`](hookhost_discovery::TrustStore) trusts it. Use this when the user did not
    /// choose the directory for us. A pinned project runs from its approved copy.
    pub fn require_trust(self, require_trust: bool) -> Self {
        Self {
            require_trust,
            ..self
        }
    }

    /// Adds a Rust plugin. These come after the discovered plugins, in the order they are added.
    pub fn plugin(mut self, plugin: Plugin) -> Self {
        self.plugins.push(plugin);
        self
    }

    /// Adds a Rust plugin that comes before every discovered plugin, in the order they are added.
    ///
    /// It is first in each hook, and in each stage of a tool call. A call that it denies as a
    /// [`ToolCall`](crate::hooks::ToolCall) is seen by no other plugin. One that it lets pass can
    /// still be rewritten: to judge what will run, listen for
    /// [`FinalToolCall`](crate::hooks::FinalToolCall) too.
    pub fn plugin_first(mut self, plugin: Plugin) -> Self {
        self.first_plugins.push(plugin);
        self
    }

    /// Adds a JavaScript or TypeScript plugin that no config names: a file, or a package's folder.
    /// A relative path starts at the process's directory. `options` is a JSON object or `None`.
    ///
    /// It loads after the user's and the project's plugins, whatever the scope, trust and variables
    /// say. With [`Scope::NamedOnly`], nothing is discovered.
    pub fn plugin_path(
        mut self,
        path: impl Into<PathBuf>,
        options: impl Into<Option<Value>>,
    ) -> Self {
        let path = path.into();
        let source = Source::File(path::absolute(&path).unwrap_or(path));
        self.named.push((source, options.into()));
        self
    }

    /// Like [`plugin_path`](Self::plugin_path), for a package to install, such as `some-guard@2`.
    pub fn plugin_package(
        mut self,
        spec: impl Into<String>,
        options: impl Into<Option<Value>>,
    ) -> Self {
        self.named
            .push((Source::Package(spec.into()), options.into()));
        self
    }

    /// Runs the plugin with this id, or with `"*"` every other script, in a confined process of its
    /// own. It counts like a key of `isolate` in the user's settings: where several apply, the
    /// plugin gets what all of them grant.
    ///
    /// This needs Linux and a [`worker_program`](Self::worker_program). Without either, the plugin
    /// fails to load.
    pub fn isolate(mut self, id: impl Into<String>, grants: Grants) -> Self {
        self.isolated.push((id.into(), grants));
        self
    }

    /// The program that isolated plugins run in: the `hookhost` command of this same version, or one
    /// of yours that calls `run_as_worker`. A relative path starts at the process's directory.
    ///
    /// Settings can isolate a plugin too, and it does not load unless this is set.
    pub fn worker_program(self, program: impl Into<PathBuf>) -> Self {
        let program = program.into();
        Self {
            worker_program: Some(path::absolute(&program).unwrap_or(program)),
            ..self
        }
    }

    /// Answers the plugins' `client` calls. The default is a
    /// [`StandaloneClient`](hookhost_context::StandaloneClient).
    pub fn client(self, client: impl Client) -> Self {
        Self {
            client: Some(Arc::new(client)),
            ..self
        }
    }

    /// Puts a client in front of the default one, which it reaches through the context.
    #[doc(hidden)]
    pub fn client_before_standalone(
        self,
        make: impl Fn(Context) -> Arc<dyn Client> + Send + Sync + 'static,
    ) -> Self {
        Self {
            before_standalone: Some(Arc::new(make)),
            ..self
        }
    }

    /// Has the last word on the context that plugins are given.
    #[doc(hidden)]
    pub fn adapt_context(self, adapt: impl Fn(Context) -> Context + Send + Sync + 'static) -> Self {
        Self {
            adapt_context: Some(Arc::new(adapt)),
            ..self
        }
    }

    /// Adds to the real paths of `Discovery::only`.
    #[doc(hidden)]
    pub fn only_plugins(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.only.extend(paths);
        self
    }

    /// The `serverUrl` that plugins are given.
    pub fn server_url(self, url: Url) -> Self {
        Self {
            server_url: Some(url),
            ..self
        }
    }

    /// Never connects to a registry. A plugin that is not installed fails, and says so.
    pub fn offline(mut self, offline: bool) -> Self {
        self.packages.offline = offline;
        self
    }

    /// Installs with this instead of the built-in installer.
    #[cfg(feature = "npm")]
    pub fn installer(mut self, installer: impl hookhost_npm::Installer + 'static) -> Self {
        self.packages.installer = Some(Arc::new(installer));
        self
    }

    /// Hears how installs are going.
    #[cfg(feature = "npm")]
    pub fn on_progress(
        mut self,
        listener: impl Fn(hookhost_npm::Progress) + Send + Sync + 'static,
    ) -> Self {
        self.packages.on_progress = Some(Arc::new(listener));
        self
    }

    /// Refuses to start if any plugin fails to load. By default the others run.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Sets deadlines and size limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Lets a guard's "allow" answer `permission.ask`. This is off by default, because most guards
    /// return it for everything that they do not block. In [`Host::run_tool`], it also lets a
    /// plugin confirm a call that a guard asks about.
    pub fn allow_answers_prompts(self, allow_answers_prompts: bool) -> Self {
        Self {
            allow_answers_prompts,
            ..self
        }
    }

    /// Runs a module that supports both generations of OpenCode through `setup` or `effect`,
    /// not `server`.
    pub fn prefer_setup(self, prefer_setup: bool) -> Self {
        Self {
            prefer_setup,
            ..self
        }
    }

    /// Imports a module that has `setup` or `effect` and runs none of its entry points, for an agent
    /// that runs such plugins itself, as OpenCode 2 does.
    pub fn skip_setup(self, skip_setup: bool) -> Self {
        Self { skip_setup, ..self }
    }

    /// Reloads as soon as a plugin, a file that it imports or a config changes. Without this, a
    /// reload happens at each new session and on [`Host::reload`].
    pub fn watch(self, watch: bool) -> Self {
        Self { watch, ..self }
    }

    /// Lets a guard leave only on purpose, whatever happens to its files.
    ///
    /// A plugin or config that is broken, empty or gone keeps its last good version running. One that
    /// was deleted leaves at the next `session.created` or [`Host::reload`]. A host that has no good
    /// version denies what the plugin guarded, which is kept in the user's state folder, but lets
    /// the agent read its files and ask to edit them. [`Host::notices`] says which of these holds.
    pub fn remember_guards(self, remember_guards: bool) -> Self {
        Self {
            remember_guards,
            ..self
        }
    }

    /// While a guard is loaded, answers "ask" to a tool call that would change plugins, their local
    /// imports, configs, or hookhost's settings and data, or that runs a command such as
    /// `hookhost trust`. The user's or the administrator's `"protect": false` turns this off again.
    pub fn protect_guards(self, protect_guards: bool) -> Self {
        Self {
            protect_guards,
            ..self
        }
    }

    /// Adds files and folders to those of [`protect_guards`](Self::protect_guards), such as your
    /// agent's settings. A relative path counts in every folder of the project.
    pub fn protect_files(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        (self.protected_files).extend(paths.into_iter().map(Into::into));
        self
    }

    /// With guards remembered, starts in spite of a broken config, so that an agent can mend it.
    #[doc(hidden)]
    pub fn outlast_broken_config(self) -> Self {
        Self {
            outlasts_broken_config: true,
            ..self
        }
    }

    /// Calls only the nested hooks of discovered plugins, for an agent that runs the flat ones itself.
    pub fn nested_only(self, nested_only: bool) -> Self {
        Self {
            nested_only,
            ..self
        }
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("directory", &self.directory)
            .finish_non_exhaustive()
    }
}
