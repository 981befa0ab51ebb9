//! Finds, compiles and versions the files that plugins import, as Bun would load them.
//!
//! A specifier is resolved to a file ([`resolve`]), which is compiled ([`compile`], through
//! [`cache`]) and handed to the engine under a URL that carries its version ([`id`]). Whatever is
//! not an ES module gets a generated one in front of it ([`glue`]). [`graph`] remembers who
//! imported what, so that a reload gives new versions to exactly the files that need them.

mod analysis;
mod builtins;
mod cache;
mod compile;
mod cycles;
mod data;
mod error;
mod exports;
mod function;
mod glue;
mod graph;
mod id;
mod kind;
mod loader;
mod manifest;
mod nesting;
mod node_services;
mod ops;
mod recovery;
mod request;
mod resolve;
mod scanner;
mod source_map;
mod transpile;
mod tsconfig;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use deno_core::url::Url;
use node_resolver::ResolutionMode;

use self::analysis::Analysis;
pub(crate) use self::builtins::{DENO_MODULES, DENO_SCRIPTS};
use self::cache::Cache;
use self::compile::{Language, Script};
use self::cycles::Cycles;
pub(crate) use self::error::ModuleError;
use self::graph::Graph;
pub use self::graph::SourceFile;
use self::id::ModuleId;
pub(crate) use self::ops::extension;
use self::resolve::{Lookup, Resolver, Target};
use crate::crashes::stack::StackTop;

/// Where modules are cached and looked for.
#[derive(Debug, Clone, Default)]
pub(crate) struct ModulesConfig {
    /// The folder for compiled code. With `None`, nothing is written.
    pub(crate) cache_dir: Option<PathBuf>,
    /// Folders whose `node_modules` serve a package that is found nowhere else.
    pub(crate) fallback_roots: Vec<PathBuf>,
}

/// The module system of one engine.
pub(crate) struct Modules {
    pub(crate) stack: StackTop,
    resolver: Resolver,
    cache: Cache,
    graph: RefCell<Graph>,
    /// The URL under which each plugin was last started.
    started: RefCell<HashMap<PathBuf, Url>>,
    cycles: RefCell<Cycles>,
    /// What is known of each compiled file, until its version changes.
    analyses: RefCell<HashMap<PathBuf, Rc<Analysis>>>,
    /// Files compiled to answer a question about them, which the engine will ask for next.
    unclaimed: RefCell<HashMap<PathBuf, Script>>,
    /// The source map `mappings` of each transpiled module, by URL.
    mappings: RefCell<HashMap<Url, String>>,
}

impl Modules {
    pub(crate) fn new(config: ModulesConfig) -> Self {
        Self {
            stack: StackTop::here(),
            resolver: Resolver::new(config.fallback_roots),
            cache: Cache::new(config.cache_dir),
            graph: RefCell::default(),
            started: RefCell::default(),
            cycles: RefCell::default(),
            analyses: RefCell::default(),
            unclaimed: RefCell::default(),
            mappings: RefCell::default(),
        }
    }

    /// Adds a folder whose `node_modules` serves packages that are found nowhere else.
    pub(crate) fn add_fallback_root(&self, root: PathBuf) {
        self.resolver.add_fallback_root(root);
    }

    /// The URL to `import()` a plugin by. It changes only in [`refresh`](Self::refresh).
    pub(crate) fn entry_url(&self, path: &Path) -> Result<Url, ModuleError> {
        let path = resolve::real_path(path).map_err(|source| ModuleError::Read {
            path: path.to_owned(),
            source,
        })?;
        self.graph.borrow_mut().add_entry(&path);
        self.id(path).to_url()
    }

    /// The URL for starting a plugin: one whose top-level code has not run as a plugin yet.
    pub(crate) fn unstarted_entry_url(&self, path: &Path) -> Result<Url, ModuleError> {
        let mut url = self.entry_url(path)?;
        if self.started.borrow().get(path) == Some(&url)
            && let Ok(entry) = resolve::real_path(path)
        {
            self.graph.borrow_mut().mark_restarted(&entry);
            self.refresh();
            url = self.entry_url(path)?;
        }
        self.started
            .borrow_mut()
            .insert(path.to_owned(), url.clone());
        Ok(url)
    }

    /// Notes that importing this plugin failed, so that the next refresh lets it try afresh.
    pub(crate) fn mark_failed(&self, entry: &Path) {
        if let Ok(entry) = resolve::real_path(entry) {
            self.graph.borrow_mut().mark_failed(&entry);
        }
    }

    /// The packages that this plugin, or anything it imports, asked for and did not find.
    pub(crate) fn missing_packages(&self, entry: &Path) -> Vec<String> {
        resolve::real_path(entry)
            .map(|entry| self.graph.borrow().missing_packages(&entry))
            .unwrap_or_default()
    }

    /// The local files that this version of a plugin was read from, its own first.
    pub(crate) fn sources(&self, entry: &Url) -> Vec<SourceFile> {
        ModuleId::parse(entry.as_str())
            .map(|entry| self.graph.borrow().sources(&entry.path))
            .unwrap_or_default()
    }

    /// Gives a new version to every file that changed or failed, and to all that import one.
    pub(crate) fn refresh(&self) {
        self.resolver.forget();
        let renewed = self.graph.borrow_mut().refresh(&self.resolver);
        self.analyses
            .borrow_mut()
            .retain(|path, _| !renewed.contains(graph::unit_of(path)));
        self.unclaimed.borrow_mut().clear();
    }

    /// For each of `urls`, the first of these plugins that uses the module in that version.
    pub(crate) fn find_users<T: Copy>(
        &self,
        urls: &[String],
        entries: &[(T, Url)],
    ) -> Vec<Option<T>> {
        let graph = self.graph.borrow();
        let entries: Vec<_> = entries
            .iter()
            .filter_map(|(plugin, entry)| Some((*plugin, ModuleId::parse(entry.as_str())?.path)))
            .collect();
        let used: Vec<_> = entries
            .iter()
            .map(|(plugin, entry)| (*plugin, graph.used_by([graph::unit_of(entry)])))
            .collect();
        let user = |url: &String| {
            let id = ModuleId::parse(url).filter(|id| id.version == graph.version(&id.path))?;
            let unit = graph::unit_of(&id.path);
            let (plugin, _) = used.iter().find(|(_, units)| units.contains(unit))?;
            Some(*plugin)
        };
        urls.iter().map(user).collect()
    }

    /// Every file outside `node_modules` that a plugin has loaded or tried to, sorted.
    pub(crate) fn local_files(&self) -> Vec<PathBuf> {
        self.graph.borrow().local_files()
    }

    /// How many files and packages have been asked for. It only grows.
    pub(crate) fn count(&self) -> usize {
        self.graph.borrow().len()
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.cache
    }

    /// The current version of a file.
    fn id(&self, path: PathBuf) -> ModuleId {
        let version = self.graph.borrow().version(&path);
        ModuleId::new(path, version)
    }

    /// Resolves what `importer` asks for and records the answer.
    fn locate(
        &self,
        specifier: &str,
        importer: &Path,
        mode: ResolutionMode,
    ) -> Result<Target, ModuleError> {
        let lookup = Lookup {
            specifier: specifier.to_owned(),
            importer: importer.to_owned(),
            mode,
        };
        let outcome = self.resolver.resolve(&lookup);
        self.graph.borrow_mut().record_lookup(lookup, &outcome);
        outcome
    }

    /// Reads a file and records its content.
    fn read(&self, path: &Path) -> Result<graph::Content, ModuleError> {
        let content = self.graph.borrow_mut().read(path);
        content.map_err(|source| ModuleError::Read {
            path: path.to_owned(),
            source,
        })
    }

    fn read_data(
        &self,
        path: &Path,
        format: data::Format,
    ) -> Result<serde_json::Value, ModuleError> {
        data::parse(format, path, &self.read(path)?.text())
    }

    fn analysis(&self, path: &Path) -> Result<Rc<Analysis>, ModuleError> {
        if let Some(known) = self.analyses.borrow().get(path) {
            return Ok(known.clone());
        }
        let script = self.claim(path)?;
        let analysis = script.analysis.clone();
        self.unclaimed.borrow_mut().insert(path.to_owned(), script);
        Ok(analysis)
    }

    /// Compiles a file, unless that was just done.
    fn claim(&self, path: &Path) -> Result<Script, ModuleError> {
        if let Some(script) = self.unclaimed.borrow_mut().remove(path) {
            return Ok(script);
        }
        let content = self.read(path)?;
        let language = Language::of(path);
        let options = self.resolver.compiler_options(path);
        self.graph.borrow_mut().record_options(path, &options);
        let script = compile::compile(path, &content, language, &options, &self.cache)?;
        self.analyses
            .borrow_mut()
            .insert(path.to_owned(), script.analysis.clone());
        Ok(script)
    }

    /// Takes a file's code in order to run it under `url`.
    fn claim_as(&self, path: &Path, url: &Url) -> Result<Script, ModuleError> {
        let mut script = self.claim(path)?;
        if let Some(mappings) = script.mappings.take() {
            self.mappings.borrow_mut().insert(url.clone(), mappings);
        }
        Ok(script)
    }
}
