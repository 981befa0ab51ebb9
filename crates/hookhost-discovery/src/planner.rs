//! Takes the steps of discovery and gathers what they find into a plan.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use url::Url;

use crate::config::{self, Config, Document, Entry, Substitution};
use crate::layout::{self, Step};
use crate::scan::{Found, scan};
use crate::{
    Discovery, Environment, Error, Origin, OriginKind, Plan, Plugin, Scope, SkipReason, Skipped,
    Source, ToolFile, entry, files, ids, order,
};

const INLINE: &str = "OPENCODE_CONFIG_CONTENT";
const NO_PROJECT: &str = "OPENCODE_DISABLE_PROJECT_CONFIG";
const NO_PLUGINS: &str = "OPENCODE_PURE";

pub(crate) fn plan(
    discovery: &Discovery,
    environment: &Environment,
    directory: &Path,
) -> Result<Plan, Error> {
    let worktree = layout::git_root(directory);
    let upward = layout::project_dirs(directory, worktree);
    let mut planner = Planner {
        discovery,
        environment,
        plan: Plan {
            directory: directory.to_owned(),
            worktree: worktree.map(Path::to_owned),
            ..Plan::default()
        },
        settings: Map::new(),
        // A new repository moves the root. An existing one changes too often to be watched.
        watch: (upward.iter().filter(|dir| Some(**dir) != worktree))
            .map(|dir| dir.join(".git"))
            .collect(),
    };
    for step in layout::steps(directory, &upward, environment) {
        planner.take(step)?;
    }
    Ok(planner.finish())
}

struct Planner<'a> {
    discovery: &'a Discovery,
    environment: &'a Environment,
    /// Until the end, its plugins include duplicates.
    plan: Plan,
    settings: Map<String, Value>,
    watch: BTreeSet<PathBuf>,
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
            Step::Config(kind, path) => self.add_config_file(kind, &path)?,
            Step::NamedConfig(path) => {
                let kind = OriginKind::CustomConfig;
                if !path.exists() && !path.is_symlink() {
                    let reason = SkipReason::Ignored("OPENCODE_CONFIG names no file");
                    self.skip_file(&path, Origin::new(kind, &path), reason);
                }
                self.add_config_file(kind, &path)?;
            }
            Step::Folders(kind, dir) => self.add_folders(kind, &dir)?,
            Step::Inline => self.add_inline_config()?,
        }
        Ok(())
    }

    /// Why nothing from this kind of place may be evaluated.
    fn ban(&self, kind: OriginKind) -> Option<SkipReason> {
        use OriginKind::{GlobalConfig, GlobalFolder, ManagedConfig};
        if !kind.is_project() {
            let is_global = matches!(kind, GlobalConfig | GlobalFolder | ManagedConfig);
            (is_global && self.discovery.scope == Scope::NoGlobal)
                .then_some(SkipReason::Ignored("global sources are left out"))
        } else if self.environment.is_on(NO_PROJECT) {
            Some(SkipReason::Disabled(NO_PROJECT))
        } else {
            (self.discovery.scope == Scope::GlobalOnly).then_some(SkipReason::Untrusted)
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
        match (self.read_config(path, &origin), self.ban(kind)) {
            (Ok(config), ban) => self.add_config(config, &origin, |_| ban.clone()),
            (Err(_), Some(ban)) => self.skip_file(path, origin, ban),
            (Err(error), None) => return Err(error),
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
            let config = self.parse(Document { path, text: &text }, &origin)?;
            self.add_config(config, &origin, |_| None);
        }
        Ok(())
    }

    fn read_config(&mut self, path: &Path, origin: &Origin) -> Result<Config, Error> {
        self.watch.insert(path.to_owned());
        let text = files::read_text(path, self.discovery.max_config_size)?;
        if text.is_none() && path.is_symlink() {
            let reason = SkipReason::Ignored("a link that leads nowhere");
            self.skip_file(path, origin.clone(), reason);
        }
        let text = &text.unwrap_or_default();
        self.parse(Document { path, text }, origin)
    }

    fn parse(&mut self, document: Document<'_>, origin: &Origin) -> Result<Config, Error> {
        let allowed = self.ban(origin.kind).is_none();
        let mut substitution = Substitution {
            environment: self.environment,
            base: &self.base_of(origin),
            limit: self.discovery.max_config_size,
            used: 0,
            watch: &mut self.watch,
            variables: &mut self.plan.variables,
        };
        let substitution = allowed.then_some(&mut substitution);
        config::parse(document, self.discovery.max_depth, substitution)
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
        if self.ban(origin.kind).is_none() {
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
                self.add_plugin(entry::classify(&spec, &base), origin, options, objection);
            }
        }
    }

    fn add_plugin(
        &mut self,
        source: Source,
        origin: Origin,
        options: Option<Value>,
        objection: Option<SkipReason>,
    ) {
        let pure = self.environment.is_on(NO_PLUGINS);
        if let Some(reason) = objection.or(pure.then_some(SkipReason::Disabled(NO_PLUGINS))) {
            return self.plan.skipped.push(Skipped {
                source,
                origin,
                reason,
            });
        }
        let mut probed = |path: &Path| _ = self.watch.insert(path.to_owned());
        let plugin = entry::candidate(source, origin, options, &mut probed);
        self.plan.plugins.push(plugin);
    }

    fn add_folders(&mut self, kind: OriginKind, dir: &Path) -> Result<(), Error> {
        let ban = self.ban(kind);
        let mut manifests = vec![dir.join("package.json")];
        for name in ["plugin", "plugins", "tool", "tools"] {
            let folder = dir.join(name);
            let origin = Origin::new(kind, &folder);
            let holds_plugins = name.starts_with("plugin");
            let found = match (scan(&folder), &ban) {
                (Err(_), Some(ban)) => {
                    self.skip_file(&folder, origin.clone(), ban.clone());
                    Vec::new()
                }
                (found, _) => found?,
            };
            for Found { path, objection } in found {
                let origin = origin.clone();
                match objection.map(SkipReason::Ignored).or_else(|| ban.clone()) {
                    Some(reason) => self.skip_file(&path, origin, reason),
                    None if holds_plugins => {
                        self.add_plugin(Source::File(path), origin, None, None)
                    }
                    None => self.add_tool(path, origin),
                }
            }
            manifests.push(folder.join("package.json"));
            self.watch.insert(folder);
        }

        // OpenCode leaves a manifest in each of its folders. Alone, it is no cause to ask for trust.
        let withheld = |it: &Skipped| Some(&it.reason) == ban.as_ref();
        let matters = self.plan.skipped.iter().any(withheld);
        for manifest in manifests {
            match &ban {
                _ if !manifest.is_file() => {}
                None => self
                    .plan
                    .install_dirs
                    .extend(manifest.parent().map(Into::into)),
                Some(ban) if matters => {
                    self.skip_file(&manifest, Origin::new(kind, dir), ban.clone())
                }
                Some(_) => {}
            }
            self.watch.insert(manifest);
        }
        Ok(())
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
            ..
        } = self;
        plan.plugins = order::deduplicate(plan.plugins, &mut plan.skipped);
        plan.tools = order::deduplicate_tools(plan.tools, &mut plan.skipped);
        ids::make_unique(&mut plan.plugins, &mut plan.tools);
        forget_listed(&mut plan.skipped, &plan.plugins);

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

/// What a scan passed over is not skipped after all if a config lists it, or a file inside it.
fn forget_listed(skipped: &mut Vec<Skipped>, plugins: &[Plugin]) {
    let loaded: HashSet<&Path> = plugins
        .iter()
        .filter_map(|plugin| match &plugin.source {
            Source::File(path) => Some(path.ancestors()),
            Source::Package(_) => None,
        })
        .flatten()
        .collect();
    skipped.retain(|it| match (&it.source, &it.reason) {
        (Source::File(path), SkipReason::Ignored(_)) => !loaded.contains(path.as_path()),
        _ => true,
    });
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
