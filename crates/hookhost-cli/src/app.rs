//! What every command starts from: the flags, the streams, and ways to get a runtime and a host.

use std::fs::File;
use std::path::{Path, PathBuf};

use hookhost::context::{ServerClient, Url};
use hookhost::discovery::Environment;
use hookhost::npm::BunInstaller;
use hookhost::{Builder, Host};
use miette::{Context, IntoDiagnostic, miette};

use crate::options::{Installer, Options};
use crate::signals::{self, interruptible};
use crate::stdio::{self, Stdout};
use crate::terminal;

/// The running program itself, even once its file has been replaced by another release's.
const THIS_PROGRAM: &str = "/proc/self/exe";

pub(crate) struct App {
    pub(crate) options: Options,
    /// The working directory, after `-C`.
    pub(crate) directory: PathBuf,
    /// The working directory before `-C`, unless it is gone.
    pub(crate) started_in: Option<PathBuf>,
    /// The real stdin. `std::io::stdin` is empty.
    pub(crate) stdin: File,
    /// The real stdout. `std::io::stdout` leads to stderr.
    pub(crate) stdout: Stdout,
}

impl App {
    /// Sets the process up. It starts no thread, and must be called before any is started.
    pub(crate) fn start(options: Options) -> miette::Result<Self> {
        terminal::style_errors();
        terminal::log::init(options.log_level);
        let started_in = std::env::current_dir().ok();
        let directory = enter(options.project.as_deref())?;
        keep_bytecode_in_our_cache();
        let (stdin, stdout) = stdio::take()
            .into_diagnostic()
            .context("cannot set stdin and stdout aside")?;
        Ok(Self {
            options,
            directory,
            started_in,
            stdin,
            stdout,
        })
    }

    /// A host for the working directory, set up as the flags say.
    pub(crate) fn builder(&self) -> miette::Result<Builder> {
        let options = &self.options;
        let mut builder = Host::builder(&self.directory)
            .worker_program(THIS_PROGRAM)
            .limits(options.limits())
            .offline(options.offline)
            .strict(options.strict)
            .prefer_setup(options.prefer_setup)
            .allow_answers_prompts(options.allow_answers_prompts)
            .on_progress(terminal::progress::listener());
        if options.installer == Installer::Bun {
            builder = builder.installer(BunInstaller::default());
        }
        if let Some(url) = &options.server {
            let client = ServerClient::new(url.clone(), &self.directory).into_diagnostic()?;
            builder = builder
                .client(client)
                .server_url(without_credentials(url.clone()));
        }
        Ok(builder)
    }

    /// Runs a command's work on a new runtime. From here on a signal asks for a shutdown, so the
    /// work must wait only inside [`with_host`] or [`interruptible`].
    pub(crate) fn block_on<T>(
        &self,
        work: impl Future<Output = miette::Result<T>>,
    ) -> miette::Result<T> {
        let runtime = signals::listen(self.options.limits().shutdown_timeout)
            .and_then(|()| {
                tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()
            })
            .into_diagnostic()
            .context("cannot start the runtime")?;
        let result = runtime.block_on(work);
        runtime.shutdown_background();
        result
    }
}

/// Loads the plugins, does `work` and shuts them down, also after an error or a signal.
pub(crate) async fn with_host<T>(
    builder: Builder,
    work: impl AsyncFnOnce(&Host) -> miette::Result<T>,
) -> miette::Result<T> {
    let host = interruptible(builder.build()).await??;
    let result = interruptible(work(&host)).await;
    host.shutdown().await;
    result?
}

/// `fetch` refuses a URL with a password in it.
fn without_credentials(mut url: Url) -> Url {
    let _always_http = (url.set_username(""), url.set_password(None));
    url
}

/// The engine takes that folder only from the environment, which a library cannot change soundly.
fn keep_bytecode_in_our_cache() {
    let cache = Environment::from_process().cache_dir().join("hookhost");
    if let Some((name, folder)) = hookhost::bytecode_variable(&cache) {
        // SAFETY: the process has one thread, so nothing reads the environment meanwhile.
        unsafe { std::env::set_var(name, folder) };
    }
}

/// Changes to `project`, if given, and gives the working directory.
fn enter(project: Option<&Path>) -> miette::Result<PathBuf> {
    let unusable = |cause| {
        let name = terminal::plain(project.unwrap_or(Path::new(".")).display());
        miette!(
            help = "name an existing folder with -C",
            "cannot work in {name}: {cause}"
        )
    };
    let Some(project) = project else {
        return std::env::current_dir().map_err(unusable);
    };
    let entered = std::env::set_current_dir(project).and_then(|()| std::env::current_dir());
    let directory = entered.map_err(unusable)?;
    // SAFETY: the process has one thread, so nothing reads the environment meanwhile.
    unsafe { std::env::set_var("PWD", &directory) };
    Ok(directory)
}
