//! The module system of one engine, and the questions that its owner asks of it.

use std::cell::{RefCell, RefMut};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use deno_core::url::Url;
use hookhost_backend::stack::StackLimit;
use node_resolver::ResolutionMode;
use parking_lot::Mutex;

use crate::analysis::Analysis;
use crate::builtins::{Builtins, EmbeddedModules};
use crate::cache::Cache;
use crate::compile::{self, CompiledFile, Language};
use crate::content::Content;
use crate::cycles::Cycles;
use crate::data;
use crate::error::ModuleError;
use crate::graph::{self, Edition, Graph, SourceFile};
use crate::id::{ModuleId, editions};
use crate::kind::FileKind;
use crate::lookup::{Lookup, Target};
use crate::packages::{is_local, unit_of};
use crate::resolve::{self, Resolver};
use crate::text::HeldText;

/// Where modules are cached and looked for.
pub struct ModulesConfig {
    /// The folder for compiled code. With `None`, nothing is written.
    pub cache_dir: Option<PathBuf>,
    /// Folders whose `node_modules` serve a package that is found nowhere else.
    pub fallback_roots: Vec<PathBuf>,
    /// The built-in modules besides Node's.
    pub embedded: EmbeddedModules,
    /// What earlier engines have loaded.
    pub graph: Arc<Mutex<Graph>>,
}

/// The module system of one engine.
pub struct Modules {
    /// How far its engine may recurse, on the thread that made it.
    pub stack: StackLimit,
    pub(crate) builtins: Builtins,
    pub(crate) resolver: Resolver,
    pub(crate) cache: Cache,
    pub(crate) graph: Arc<Mutex<Graph>>,
    /// The local files that this engine has read.
    seen: RefCell<HashSet<Edition>>,
    pub(crate) cycles: RefCell<Cycles>,
    /// What is known of each compiled file.
    pub(crate) analyses: RefCell<HashMap<Edition, Rc<Analysis>>>,
    /// Files compiled to answer a question about them, which the engine will ask for next.
    unclaimed: RefCell<HashMap<Edition, CompiledFile>>,
    /// The source map `mappings` of each transpiled module, by URL.
    pub(crate) mappings: RefCell<HashMap<Url, String>>,
    /// What the engine has been given, by URL.
    pub(crate) loaded: RefCell<HashMap<String, Loaded>>,
}

/// A file that the engine has as a module.
pub(crate) struct Loaded {
    pub(crate) file: Edition,
    pub(crate) is_commonjs: bool,
    /// The engine compiles a module only when it links it, and again if that fails.
    pub(crate) texts: Vec<HeldText>,
}

impl Modules {
    /// Reads nothing yet.
    pub fn new(config: ModulesConfig) -> Self {
        let builtins = Builtins(config.embedded);
        Self {
            stack: StackLimit::for_this_thread(),
            resolver: Resolver::new(builtins, config.fallback_roots),
            builtins,
            cache: Cache::new(config.cache_dir),
            graph: config.graph,
            seen: RefCell::default(),
            cycles: RefCell::default(),
            analyses: RefCell::default(),
            unclaimed: RefCell::default(),
            mappings: RefCell::default(),
            loaded: RefCell::default(),
        }
    }

    /// Adds a folder whose `node_modules` serves packages that are found nowhere else.
    pub fn add_fallback_root(&self, root: PathBuf) {
        self.resolver.add_fallback_root(root);
    }

    /// The URL to `import()` a plugin by. It changes only in [`refresh`](Self::refresh).
    pub fn entry_url(&self, path: &Path) -> Result<Url, ModuleError> {
        let is_recalled = self.graph.lock().recalled.contains(path);
        let real = match is_recalled {
            true => Ok(path.to_owned()),
            false => resolve::real_path(path),
        };
        let path = real.map_err(|source| ModuleError::Read {
            path: path.to_owned(),
            source,
        })?;
        self.graph.lock().add_entry(&path);
        ModuleId::from(self.current(path)).to_url()
    }

    /// The URL for starting a plugin: one whose top-level code has not run as a plugin yet.
    pub fn unstarted_entry_url(&self, path: &Path) -> Result<Url, ModuleError> {
        let mut url = self.entry_url(path)?;
        let was_started = self.graph.lock().started.get(path) == Some(&url);
        if was_started && let Ok(entry) = resolve::real_path(path) {
            self.graph.lock().mark_restarted(&entry);
            self.refresh();
            url = self.entry_url(path)?;
        }
        self.graph
            .lock()
            .started
            .insert(path.to_owned(), url.clone());
        Ok(url)
    }

    /// Notes that importing this plugin failed, so that the next refresh lets it try afresh.
    pub fn mark_failed(&self, entry: &Path) {
        if let Ok(entry) = resolve::real_path(entry) {
            self.graph.lock().mark_failed(&entry);
        }
    }

    /// The packages that this plugin, or anything it imports, asked for and did not find.
    pub fn missing_packages(&self, entry: &Path) -> Vec<String> {
        resolve::real_path(entry)
            .map(|entry| self.graph.lock().missing_packages(&entry))
            .unwrap_or_default()
    }

    /// The local files that this version of a plugin was read from, its own first.
    pub fn sources(&self, entry: &Url) -> Vec<SourceFile> {
        ModuleId::parse(entry.as_str())
            .map(|entry| self.graph.lock().sources(&entry.path))
            .unwrap_or_default()
    }

    /// Parses a file as it is on disk, and keeps no trace of it.
    pub fn check(&self, path: &Path) -> Result<(), ModuleError> {
        let content = std::fs::read(path).map(Content::new);
        let content = content.map_err(|source| ModuleError::Read {
            path: path.to_owned(),
            source,
        })?;
        let options = self.resolver.compiler_options(path);
        match FileKind::of(path) {
            FileKind::Script => {
                compile::compile(path, &content, Language::of(path), &options, &self.cache)
                    .map(drop)
            }
            FileKind::Data(format) => data::parse(format, path, &content.text()).map(drop),
            FileKind::Text | FileKind::Wasm | FileKind::Addon | FileKind::Asset => Ok(()),
        }
    }

    /// Gives a new version to every file that changed or failed, and to all that import one.
    pub fn refresh(&self) {
        self.resolver.forget();
        self.graph.lock().refresh(&self.resolver);
        for (file, _) in self.unclaimed.take() {
            self.seen.borrow_mut().remove(&file);
        }
    }

    /// Forgets the replaced versions of files that none of these plugins uses.
    pub fn keep_only<'a>(&self, entries: impl Iterator<Item = &'a Url>) {
        let mut graph = self.graph.lock();
        graph.keep_only(editions(entries));
        self.analyses.borrow_mut().retain(|file, _| graph.has(file));
        self.seen.borrow_mut().retain(|file| graph.has(file));
    }

    /// For each of `urls`, the first of these plugins that uses the module in that version.
    pub fn find_users<T: Copy>(&self, urls: &[String], entries: &[(T, Url)]) -> Vec<Option<T>> {
        let graph = self.graph.lock();
        let entries: Vec<_> = entries
            .iter()
            .filter_map(|(plugin, entry)| Some((*plugin, ModuleId::parse(entry.as_str())?.path)))
            .collect();
        let used: Vec<_> = entries
            .iter()
            .map(|(plugin, entry)| (*plugin, graph.used_by([unit_of(entry)])))
            .collect();
        let user = |url: &String| {
            let id = ModuleId::parse(url).filter(|id| id.version == graph.version(&id.path))?;
            let unit = unit_of(&id.path);
            let (plugin, _) = used.iter().find(|(_, units)| units.contains(unit))?;
            Some(*plugin)
        };
        urls.iter().map(user).collect()
    }

    /// Every file outside `node_modules` that a plugin has loaded or tried to, sorted.
    pub fn local_files(&self) -> Vec<PathBuf> {
        self.graph.lock().local_files()
    }

    /// How many files and packages have been asked for. It only grows.
    pub fn count(&self) -> usize {
        self.graph.lock().len()
    }

    pub(crate) fn current(&self, path: PathBuf) -> Edition {
        let version = self.graph.lock().version(&path);
        Edition { path, version }
    }

    /// Resolves what `importer` asks for, with the version of it, and records the answer.
    pub(crate) fn locate(
        &self,
        specifier: &str,
        importer: &Edition,
        mode: ResolutionMode,
    ) -> Result<(Target, u32), ModuleError> {
        let lookup = Lookup {
            specifier: specifier.to_owned(),
            importer: importer.path.clone(),
            mode,
        };
        if let Some(link) = self.graph.lock().link(&lookup, importer.version) {
            return Ok(link);
        }
        let outcome = self.resolver.resolve(&lookup);
        let version = self
            .graph
            .lock()
            .record_lookup(lookup, importer.version, &outcome);
        Ok((outcome?, version))
    }

    /// Reads a file and records its content.
    pub(crate) fn read(&self, file: &Edition) -> Result<Content, ModuleError> {
        let is_repeat = is_local(&file.path) && !self.seen.borrow_mut().insert(file.clone());
        graph::read(&self.graph, file, is_repeat).map_err(|source| ModuleError::Read {
            path: file.path.clone(),
            source,
        })
    }

    pub(crate) fn read_data(
        &self,
        file: &Edition,
        format: data::Format,
    ) -> Result<serde_json::Value, ModuleError> {
        data::parse(format, &file.path, &self.read(file)?.text())
    }

    pub(crate) fn analysis(&self, file: &Edition) -> Result<Rc<Analysis>, ModuleError> {
        if let Some(known) = self.analyses.borrow().get(file) {
            return Ok(known.clone());
        }
        let script = self.claim(file)?;
        let analysis = script.analysis.clone();
        self.unclaimed.borrow_mut().insert(file.clone(), script);
        Ok(analysis)
    }

    /// Compiles a file, unless that was just done.
    pub(crate) fn claim(&self, file: &Edition) -> Result<CompiledFile, ModuleError> {
        if let Some(script) = self.unclaimed.borrow_mut().remove(file) {
            return Ok(script);
        }
        let (path, content) = (&file.path, self.read(file)?);
        let options = self.resolver.compiler_options(path);
        let options = self.graph.lock().options(file, options);
        let script = compile::compile(path, &content, Language::of(path), &options, &self.cache)?;
        self.analyses
            .borrow_mut()
            .insert(file.clone(), script.analysis.clone());
        Ok(script)
    }

    /// Notes that the engine is being given `file` under `url`.
    pub(crate) fn note_loaded(&self, url: &Url, file: Edition) -> RefMut<'_, Loaded> {
        RefMut::map(self.loaded.borrow_mut(), |loaded| {
            loaded.entry(url.to_string()).or_insert(Loaded {
                file,
                is_commonjs: false,
                texts: Vec::new(),
            })
        })
    }

    /// Takes a file's code in order to run it under `url`.
    pub(crate) fn claim_as(&self, file: &Edition, url: &Url) -> Result<CompiledFile, ModuleError> {
        let mut script = self.claim(file)?;
        if let Some(mappings) = script.mappings.take() {
            self.mappings.borrow_mut().insert(url.clone(), mappings);
        }
        Ok(script)
    }
}
