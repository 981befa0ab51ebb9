//! Takes the steps of discovery and gathers what they find into a plan.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use url::Url;

use crate::bans::Bans;
use crate::checkouts::Checkouts;
use crate::config::{self, Config, Document, Entry, Inputs, Substitution, settings};
use crate::layout::{self, INLINE, Step};
use crate::scan::{Found, scan};
use crate::{
    ConfigFolder, Discovery, Environment, Error, Gap, Origin, OriginKind, Plan, Plugin, Scope,
    Settings, SkipReason, Skipped, Source, ToolFile, Worktree, entry, files, ids, order, tidy,
};

pub(crate) fn plan(
    discovery: &Discovery,
    environment: &Environment,
    directory: &Path,
) -> Result<Plan, Error> {
    let worktree = layout::git_root(directory);
    let upward = layout::project_dirs(directory, worktree);
    let linked = worktree.and_then(Worktree::at);
    let checkouts =
        (linked.as_ref().and_then(Checkouts::of)).filter(|_| discovery.scope != Scope::NoGlobal);
    let checkouts = checkouts.as_ref();
    let root = worktree.unwrap_or(directory);
    let mut planner = Planner {
        discovery,
        environment,
        checkouts,
        bans: Bans::new(discovery, environment, root, checkouts)?,
        plan: Plan {
            directory: directory.to_owned(),
            worktree: worktree.map(Path::to_owned),
            main_checkout: checkouts.map(|it| it.main.clone()),
            ..Plan::default()
        },
        settings: Map::new(),
        // A new repository moves the root. An existing one changes too often to be watched.
        watch: (upward.iter().filter(|dir| Some(**dir) != worktree))
            .map(|dir| dir.join(".git"))
            .chain(linked.iter().flat_map(Worktree::pointers))
            .collect(),
        meant: HashMap::new(),
    };
    for step in layout::steps(directory, &upward, environment) {
        planner.take(step)?;
    }
    Ok(planner.finish())
}

struct Planner<'a> {
    discovery: &'a Discovery,
    environment: &'a Environment,
    checkouts: Option<&'a Checkouts>,
    bans: Bans<'a>,
    /// Until the end, its plugins include duplicates.
    plan: Plan,
    settings: Map<String, Value>,
    watch: BTreeSet<PathBuf>,
    /// For an entry that leads to no file, the files that it may have been meant for.
    meant: HashMap<Source, Vec<PathBuf>>,
}

impl Planner<'_> {
    fn take(&mut self, step: Step) -> Result<(), Error> {
        match step {
            Step::GlobalConfigs(paths) if self.discovery.scope == Scope::NoGlobal => {
                for path in paths {
                    self.add_config_file(OriginKind::GlobalConfig, &path)?;
                }
            }
            Step::GlobalConfigs(paths) => self.add_global_configs(paths),
            Step::Config(kind, path) => {
                for path in self.in_each_checkout(kind, &path) {
                    self.add_config_file(kind, &path)?;
                }
            }
            Step::NamedConfig(path) => {
                let kind = OriginKind::CustomConfig;
                if !path.exists() && !path.is_symlink() {
                    let reason = SkipReason::Ignored("OPENCODE_CONFIG names no file");
                    self.skip_file(&path, Origin::new(kind, &path), reason);
                }
                self.add_config_file(kind, &path)?;
            }
            Step::Folders(kind, dir) => self.add_folders(kind, &dir)?,
            Step::ConfigFolder(kind, dir) => {
                for path in self.in_each_checkout(kind, &dir) {
                    self.add_config_folder(kind, path)?;
                }
            }
            Step::Inline => self.add_inline_config()?,
        }
        Ok(())
    }

    /// A project's path, after its twin in the main checkout if this is a linked worktree.
    fn in_each_checkout(&self, kind: OriginKind, path: &Path) -> Vec<PathBuf> {
        let checkouts = self.checkouts.filter(|_| kind.is_project());
        match checkouts.and_then(|it| it.twins(path)) {
            Some([own, main]) => vec![main, own],
            None => vec![path.to_owned()],
        }
    }

    fn is_lent(&self, origin: &Origin) -> bool {
        self.checkouts.is_some_and(|it| it.lends(origin))
    }

    /// The worktree's version of a file that either checkout may have, or else the main checkout's.
    fn own_version(&mut self, origin: &Origin, path: &Path) -> PathBuf {
        let checkouts = self.checkouts.filter(|_| origin.is_project());
        let Some([own, main]) = checkouts.and_then(|it| it.twins(path)) else {
            return path.to_owned();
        };
        let mut exists =
            |path: &Path| entry::exists(path, &mut |it| _ = self.watch.insert(it.into()));
        if exists(&own) {
            own
        } else if self.bans.allow_main_checkout() && exists(&main) {
            main
        } else {
            path.to_owned()
        }
    }

    fn add_global_configs(&mut self, paths: [PathBuf; 3]) {
        let mut configs = Vec::new();
        for path in paths {
            let origin = Origin::new(OriginKind::GlobalConfig, &path);
            match self.read_config(&path, &origin) {
                Ok(config) => configs.push((path, origin, config)),
                Err(error) => self.skip_file(&path, origin, SkipReason::BrokenConfig(error)),
            }
        }
        while !configs.is_empty() {
            let (_, origin, config) = configs.remove(0);
            self.add_config(config, &origin, |key| {
                let lists_key = |later: &Config| later.lists.iter().any(|list| list.key == key);
                let (last, ..) = configs.iter().rfind(|(.., later)| lists_key(later))?;
                Some(SkipReason::Replaced(last.clone()))
            });
        }
    }

    fn add_config_file(&mut self, kind: OriginKind, path: &Path) -> Result<(), Error> {
        let origin = Origin::new(kind, path);
        match (
            self.read_config(path, &origin),
            self.bans.on_source(&origin),
        ) {
            (Ok(config), ban) => self.add_config(config, &origin, |_| ban.clone()),
            (Err(_), Some(ban)) => self.skip_file(path, origin, ban),
            (Err(error), None) => self.pass_over(path, origin, error)?,
        }
        Ok(())
    }

    fn add_config_folder(&mut self, kind: OriginKind, path: PathBuf) -> Result<(), Error> {
        let Some(ban) = self.bans.on_source(&Origin::new(kind, &path)) else {
            self.add_settings(kind, &path)?;
            self.plan.config_folders.push(ConfigFolder { path, kind });
            return Ok(());
        };
        // Settings only tighten, so a variable that drops them loosens a guard.
        for file in settings::FILE_NAMES.map(|name| path.join(name)) {
            if ban.variable().is_some() && file.is_file() {
                self.skip_file(&file, Origin::new(kind, &file), ban.clone());
            }
        }
        Ok(())
    }

    fn add_settings(&mut self, kind: OriginKind, folder: &Path) -> Result<(), Error> {
        for path in settings::FILE_NAMES.map(|name| folder.join(name)) {
            let origin = Origin::new(kind, &path);
            let max_depth = self.discovery.max_depth;
            match self.read(&path, &origin, |_, it, _| settings::parse(it, max_depth)) {
                Ok(file) => self.plan.settings.tighten(&file),
                Err(error) if self.discovery.last_good.is_none() && !self.is_lent(&origin) => {
                    return Err(error);
                }
                Err(error) => {
                    self.plan.settings = Settings::STRICTEST;
                    self.skip_file(&path, origin, SkipReason::BrokenConfig(error));
                }
            }
        }
        Ok(())
    }

    /// Goes on without a broken config, if the plan can.
    fn pass_over(&mut self, path: &Path, origin: Origin, error: Error) -> Result<(), Error> {
        // A merge in progress in the main checkout must not stop the work here.
        if !self.is_lent(&origin) {
            if self.discovery.last_good.is_none() {
                return Err(error);
            }
            self.plan.gaps.push(Gap::Unread(error.clone()));
        }
        self.skip_file(path, origin, SkipReason::BrokenConfig(error));
        Ok(())
    }

    fn add_inline_config(&mut self) -> Result<(), Error> {
        if let Some(content) = self.environment.var(INLINE) {
            let origin = Origin {
                kind: OriginKind::InlineConfig,
                file: None,
                line: None,
            };
            let path = Path::new(INLINE);
            let limit = self.discovery.max_config_size;
            let text = files::decode(path, content.as_encoded_bytes(), limit)?;
            let mut inputs = Inputs::default();
            let config = self.parse(Document { path, text: &text }, &origin, &mut inputs)?;
            self.depend_on(inputs);
            self.add_place(&origin);
            self.add_config(config, &origin, |_| None);
        }
        Ok(())
    }

    fn read_config(&mut self, path: &Path, origin: &Origin) -> Result<Config, Error> {
        self.add_place(origin);
        self.read(path, origin, |planner, document, inputs| {
            planner.parse(document, origin, inputs)
        })
    }

    /// Reads a file with `parse`, or gives its last good reading if the file is not whole.
    fn read(
        &mut self,
        path: &Path,
        origin: &Origin,
        parse: impl FnOnce(&Self, Document<'_>, &mut Inputs) -> Result<Config, Error>,
    ) -> Result<Config, Error> {
        let mut inputs = Inputs::default();
        let text = inputs.read(path, self.discovery.max_config_size);
        if matches!(text, Ok(None)) && path.is_symlink() {
            let reason = SkipReason::Ignored("a link that leads nowhere");
            self.skip_file(path, origin.clone(), reason);
        }
        let mut config = text.and_then(|text| {
            let text = &text.unwrap_or_default();
            parse(self, Document { path, text }, &mut inputs)
        });
        let last_good = self.discovery.last_good.as_ref();
        if let Some(last_good) = last_good.filter(|_| self.bans.on_source(origin).is_none()) {
            let now = config.as_ref().map(|_| &inputs);
            if let Some((gap, (earlier, its_inputs))) = last_good.instead_of(path, now) {
                self.plan.gaps.push(gap);
                self.depend_on(std::mem::replace(&mut inputs, its_inputs.clone()));
                config = Ok(earlier.clone());
            }
            if let Ok(config) = &config {
                self.plan.last_good.keep(path, config, &inputs);
            }
        }
        self.depend_on(inputs);
        config
    }

    fn parse(
        &self,
        document: Document<'_>,
        origin: &Origin,
        inputs: &mut Inputs,
    ) -> Result<Config, Error> {
        let allowed = self.bans.on_source(origin).is_none();
        let mut substitution = Substitution {
            environment: self.environment,
            base: &self.base_of(origin),
            limit: self.discovery.max_config_size,
            used: 0,
            inputs,
        };
        let substitution = allowed.then_some(&mut substitution);
        config::parse(document, self.discovery.max_depth, substitution)
    }

    fn depend_on(&mut self, inputs: Inputs) {
        self.watch.extend(inputs.files);
        self.plan.variables.extend(inputs.variables);
    }

    fn add_place(&mut self, origin: &Origin) {
        if self.bans.on_source(origin).is_none() && self.bans.on_plugins(origin).is_none() {
            self.plan.places.push(origin.clone());
        }
    }

    /// The folder that a config's relative paths start from.
    fn base_of(&self, origin: &Origin) -> PathBuf {
        let folder = origin.file.as_deref().and_then(Path::parent);
        folder.unwrap_or(&self.plan.directory).to_owned()
    }

    /// Adds a config's settings and entries. `objection` may refuse a list, given its key.
    fn add_config(
        &mut self,
        config: Config,
        origin: &Origin,
        objection: impl Fn(&str) -> Option<SkipReason>,
    ) {
        let has_own_version = self.is_lent(origin)
            && (origin.file.as_deref()).is_some_and(|file| self.own_version(origin, file) != file);
        if self.bans.on_source(origin).is_none() && !has_own_version {
            config::merge(&mut self.settings, config.settings);
        }
        if config.has_stray_plugins_key {
            let file = origin.file.as_deref().unwrap_or(Path::new(INLINE));
            let reason = SkipReason::Ignored("its `plugins` key is not a list");
            self.skip_file(file, origin.clone(), reason);
        }
        let base = self.base_of(origin);
        for list in config.lists {
            let shadowed = SkipReason::Ignored("its key is repeated later in the config");
            let objection = objection(&list.key).or(list.is_shadowed.then_some(shadowed));
            for Entry {
                spec,
                options,
                line,
            } in list.entries
            {
                let empty = SkipReason::Ignored("an empty entry");
                let origin = Origin {
                    line: Some(line),
                    ..origin.clone()
                };
                let objection = objection
                    .clone()
                    .or(spec.trim().is_empty().then_some(empty));
                let source = entry::classify(&spec, &base);
                let missing = self
                    .add_plugin(source, origin, options, objection)
                    .filter(|plugin| plugin.problem.is_some())
                    .map(|plugin| plugin.source.clone());
                if let Some(source) = missing {
                    let (above, below) = (base.parent().unwrap_or(&base), base.join(".opencode"));
                    let bases = [above, &below, &self.plan.directory, self.environment.home()];
                    self.meant
                        .insert(source, entry::other_readings(&spec, &bases));
                }
            }
        }
    }

    /// Gives the plugin, unless it was skipped.
    fn add_plugin(
        &mut self,
        source: Source,
        origin: Origin,
        options: Option<Value>,
        objection: Option<SkipReason>,
    ) -> Option<&Plugin> {
        let source = match source {
            Source::File(path) => Source::File(self.own_version(&origin, &path)),
            package => package,
        };
        if let Some(reason) = objection.or_else(|| self.bans.on_plugins(&origin)) {
            self.plan.skipped.push(Skipped {
                source,
                origin,
                reason,
            });
            return None;
        }
        let mut probed = |path: &Path| _ = self.watch.insert(path.to_owned());
        let plugin = entry::candidate(source, origin, options, &mut probed);
        self.plan.plugins.push(plugin);
        self.plan.plugins.last()
    }

    fn add_folders(&mut self, kind: OriginKind, dir: &Path) -> Result<(), Error> {
        const NAMES: [&str; 4] = ["plugin", "plugins", "tool", "tools"];
        for name in NAMES {
            for (Found { path, objection }, origin) in self.scan(kind, &dir.join(name))? {
                let objection = objection.map(SkipReason::Ignored);
                match (objection, self.bans.on_source(&origin)) {
                    (Some(reason), _) => self.skip_file(&path, origin, reason),
                    (None, ban) if name.starts_with("plugin") => {
                        self.add_plugin(Source::File(path), origin, None, ban);
                    }
                    (None, ban) => {
                        let path = self.own_version(&origin, &path);
                        match ban {
                            Some(reason) => self.skip_file(&path, origin, reason),
                            None => self.add_tool(path, origin),
                        }
                    }
                }
            }
        }
        for dir in self.in_each_checkout(kind, dir) {
            for folder in [dir.clone()]
                .into_iter()
                .chain(NAMES.map(|it| dir.join(it)))
            {
                self.add_manifest(folder, Origin::new(kind, &dir));
            }
        }
        Ok(())
    }

    /// Lists a folder and its twin as one, alphabetically.
    fn scan(&mut self, kind: OriginKind, folder: &Path) -> Result<Vec<(Found, Origin)>, Error> {
        let mut all = Vec::new();
        for folder in self.in_each_checkout(kind, folder) {
            let origin = Origin::new(kind, &folder);
            match (scan(&folder), self.bans.on_source(&origin)) {
                (Err(_), Some(ban)) => self.skip_file(&folder, origin, ban),
                (found, _) => all.extend(found?.into_iter().map(|it| (it, origin.clone()))),
            }
            self.add_place(&Origin::new(kind, &folder));
            self.watch.insert(folder);
        }
        all.sort_by_cached_key(|(found, _)| found.rank());
        Ok(all)
    }

    fn add_manifest(&mut self, folder: PathBuf, origin: Origin) {
        let manifest = folder.join("package.json");
        // OpenCode leaves a manifest in each of its folders. Alone, it is no cause to ask for trust.
        let matters = |ban| self.plan.skipped.iter().any(|it| it.reason == ban);
        match self.bans.on_source(&origin) {
            _ if !manifest.is_file() => {}
            None => self.plan.install_dirs.push(folder),
            Some(ban) if !self.is_lent(&origin) && matters(ban.clone()) => {
                self.skip_file(&manifest, origin, ban);
            }
            Some(_) => {}
        }
        self.watch.insert(manifest);
    }

    fn add_tool(&mut self, path: PathBuf, origin: Origin) {
        let id = format!("tool:{}", path.file_stem().unwrap_or_default().display());
        self.watch.insert(path.clone());
        self.plan.tools.push(ToolFile { id, path, origin });
    }

    fn skip_file(&mut self, path: &Path, origin: Origin, reason: SkipReason) {
        self.plan.skipped.push(Skipped {
            source: Source::File(path.to_owned()),
            origin,
            reason,
        });
    }

    fn finish(self) -> Plan {
        let Self {
            mut plan,
            mut settings,
            watch,
            environment,
            ..
        } = self;
        plan.plugins = order::deduplicate(plan.plugins, &mut plan.skipped, |origin| {
            layout::variable_behind(origin, &plan.directory, environment)
        });
        plan.tools = order::deduplicate_tools(plan.tools, &mut plan.skipped);
        tidy::excuse_misplaced(&mut plan, &self.meant);
        ids::make_unique(&mut plan.plugins, &mut plan.tools);
        tidy::forget_what_loads(&mut plan);
        if let Some(checkouts) = self.checkouts {
            tidy::forget_twins(&mut plan, checkouts);
        }

        let mut seen = HashSet::new();
        plan.install_dirs
            .retain(|dir| seen.insert(files::real_path(dir)));

        // OpenCode always has these, and plugins add to them without looking.
        for key in ["agent", "mode", "command"] {
            settings.entry(key).or_insert_with(|| json!({}));
        }
        settings.insert("plugin".into(), plan.plugins.iter().map(as_entry).collect());
        plan.config = Value::Object(settings);
        plan.watch = watch.into_iter().collect();
        plan
    }
}

/// A plugin as OpenCode shows it in its merged config.
fn as_entry(plugin: &Plugin) -> Value {
    let spec = match &plugin.source {
        Source::File(path) => {
            Url::from_file_path(path).map_or_else(|()| plugin.source.to_string(), String::from)
        }
        Source::Package(spec) => spec.clone(),
    };
    match &plugin.options {
        Some(options) => json!([spec, options]),
        None => json!(spec),
    }
}
