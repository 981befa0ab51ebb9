//! Takes the steps of discovery and gathers what they find into a plan.

mod folders;
mod named;
mod only;
mod reading;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use url::Url;

use crate::bans::Bans;
use crate::checkouts::Checkouts;
use crate::config::{self, Config, Document, Entry, Inputs, settings};
use crate::layout::{self, INLINE, Step};
use crate::{
    ConfigFolder, Discovery, Environment, Error, Origin, OriginKind, Plan, Plugin, Scope,
    SkipReason, Skipped, Source, SwitchStore, TrustStore, Worktree, entry, files, ids, isolation,
    order, tidy,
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
    let main_checkout = checkouts.as_ref().map(|it| it.main.clone());
    let root = worktree.unwrap_or(directory);
    let mut pin = match discovery.require_trust && discovery.scope.has_project() {
        true => TrustStore::new(environment).pin_for(directory, root)?,
        false => None,
    };
    let checkouts = match &mut pin {
        None => checkouts,
        Some(pin) if pin.project == root => checkouts.map(|it| it.inside(pin)),
        Some(pin) => {
            pin.borrower = linked.as_ref().and_then(Checkouts::of);
            None
        }
    };
    let checkouts = checkouts.as_ref();
    let steps = match discovery.scope {
        Scope::NamedOnly => vec![Step::Program],
        _ => layout::steps(directory, &upward, environment, pin.as_ref()),
    };
    let mut planner = Planner {
        discovery,
        environment,
        checkouts,
        bans: Bans::new(discovery, environment, root, checkouts, pin.is_some())?,
        plan: Plan {
            directory: directory.to_owned(),
            worktree: worktree.map(Path::to_owned),
            main_checkout,
            pin,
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
    for step in steps {
        planner.take(step)?;
    }
    if !discovery.only.is_empty() {
        planner.keep_only(&discovery.only);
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
            Step::Program => self.add_named_plugins(),
        }
        Ok(())
    }

    /// A project's path, after its twin in the main checkout if this is a linked worktree. In a
    /// pinned project, both are in the approved copy.
    fn in_each_checkout(&self, kind: OriginKind, path: &Path) -> Vec<PathBuf> {
        let pin = self.plan.pin.as_ref().filter(|_| kind.is_project());
        let path = &pin.map_or_else(|| path.to_owned(), |it| it.locate(path));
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
        // The user's plugins are left out, but those of the project must not get the user's rights by that.
        if self.discovery.scope == Scope::NoGlobal
            && !kind.is_project()
            && layout::abandoned_global(self.environment).is_none_or(|it| it != path)
        {
            self.add_only_isolation(kind, &path);
        }
        // Settings only tighten, so a variable that drops them loosens a guard.
        for file in settings::FILE_NAMES.map(|name| path.join(name)) {
            if ban.variable().is_some() && file.is_file() {
                self.skip_file(&file, Origin::new(kind, &file), ban.clone());
            }
        }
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
            Source::File(path) => {
                let pin = self.plan.pin.as_ref().filter(|_| origin.is_project());
                let path = pin.map(|it| it.locate(&path)).unwrap_or(path);
                Source::File(self.own_version(&origin, &path))
            }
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
            mut watch,
            environment,
            ..
        } = self;
        plan.plugins = order::deduplicate(plan.plugins, &mut plan.skipped, |origin| {
            layout::variable_behind(origin, &plan.directory, environment)
        });
        plan.tools = order::deduplicate_tools(plan.tools, &mut plan.skipped);
        tidy::excuse_misplaced(&mut plan, &self.meant);
        plan.settings.isolation.names =
            ids::make_unique(&mut plan.plugins, &mut plan.tools, plan.pin.as_ref());
        tidy::forget_what_loads(&mut plan);
        if let Some(checkouts) = self.checkouts {
            tidy::forget_twins(&mut plan, checkouts);
        }
        let discovery = self.discovery;
        if matches!(discovery.scope, Scope::All | Scope::GlobalOnly)
            && discovery.only.is_empty()
            && !discovery.keeps_disabled
        {
            let switches = SwitchStore::new(environment);
            switches.apply(&mut plan);
            watch.insert(switches.path().to_owned());
        }
        let project = plan.worktree.as_ref().unwrap_or(&plan.directory);
        let bases = [self.environment.home(), project.as_path()];
        (plan.settings.isolation).add_programs(&discovery.isolated, bases);
        plan.isolation_notes = isolation::notes(&plan);
        // The plugins that were not asked for are no longer there to be matched.
        if !discovery.only.is_empty() {
            plan.isolation_notes.retain(|it| it.line.is_none());
        }

        // An approved copy has its packages as they were approved.
        let copy = plan.pin.as_ref().map(|it| &it.copy);
        (plan.install_dirs).retain(|dir| copy.is_none_or(|it| !dir.starts_with(it)));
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
