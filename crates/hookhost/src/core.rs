//! What every clone of a host shares: the bus, the engine and the plugins that are on them.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use hookhost_bus::tools::{Tool, ToolSpec};
use hookhost_bus::{Bus, HookPoint, Plugin, Settings, within_handler};
use hookhost_context::{Client, Context, Reply, Request, StandaloneClient};
use hookhost_discovery::{Origin, Plan, Skipped, Source};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::scripts::{Script, Scripts};
use crate::stamps::Stamps;
use crate::watch::Watcher;
use crate::{Builder, PluginReport, Status};

pub(crate) struct Core {
    pub(crate) options: Builder,
    pub(crate) bus: Bus,
    pub(crate) context: Context,
    /// Present unless the embedder has a client of its own.
    pub(crate) standalone: Option<Arc<StandaloneClient>>,
    pub(crate) scripts: Scripts,
    pub(crate) current: Mutex<Arc<Generation>>,
    pub(crate) reloading: tokio::sync::Mutex<()>,
    pub(crate) watcher: Mutex<Option<Watcher>>,
    pub(crate) disposed: OnceCell<()>,
    pub(crate) shut_down: OnceCell<()>,
}

/// The result of one load or reload.
#[derive(Default)]
pub(crate) struct Generation {
    pub(crate) slots: Vec<Slot>,
    /// These deny in the place of guards that failed to load.
    pub(crate) stand_ins: Vec<Plugin>,
    pub(crate) skipped: Vec<Skipped>,
    pub(crate) config: Value,
    pub(crate) stamps: Stamps,
}

impl Generation {
    pub(crate) fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.slots
            .iter()
            .filter_map(|slot| Some(&slot.running.as_ref()?.1))
    }
}

/// One discovered plugin or tool file, running or not.
#[derive(Clone)]
pub(crate) struct Slot {
    pub(crate) id: String,
    pub(crate) source: Source,
    pub(crate) origin: Origin,
    /// The version that runs.
    pub(crate) running: Option<(Entry, Script)>,
    /// The name and version of the package that is installed.
    pub(crate) package: Option<(String, String)>,
    /// Why the latest attempt to load it failed.
    pub(crate) error: Option<String>,
    /// That attempt ended in a throw, which is cheap to repeat and may not happen again.
    pub(crate) threw: bool,
}

/// Why a plugin did not load.
pub(crate) struct LoadFailure {
    pub(crate) message: String,
    pub(crate) threw: bool,
}

impl From<String> for LoadFailure {
    fn from(message: String) -> Self {
        Self {
            message,
            threw: false,
        }
    }
}

/// All that a load depends on, apart from the content of files.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) path: PathBuf,
    pub(crate) options: Option<Value>,
    pub(crate) tool_name: Option<String>,
}

impl Core {
    pub(crate) fn new(
        mut options: Builder,
        plan: &Plan,
        scripts: impl FnOnce(&Builder, &Bus, &Context, Weak<Self>) -> Scripts,
    ) -> Arc<Self> {
        // Reloads must look in the same place, wherever the process moves to.
        options.directory.clone_from(&plan.directory);
        let mut settings = Settings::new(&plan.directory);
        settings.limits = options.limits;
        settings.allow_answers_prompts = options.allow_answers_prompts;
        settings.real_path = Some(crate::links::real_path);
        let bus = Bus::new(settings);

        let mut context = Context::new(&plan.directory, plan.worktree.clone())
            .with_output_limit(options.limits.max_command_output);
        if let Some(url) = options.server_url.clone() {
            context = context.with_server_url(url);
        }
        let mut standalone = None;
        let client: Arc<dyn Client> = match options.client.clone() {
            Some(client) => Arc::new(ForHandlers(client)),
            None => standalone
                .insert(Arc::new(StandaloneClient::new(
                    context.project(),
                    &plan.directory,
                )))
                .clone(),
        };
        let context = context.with_client(client);

        Arc::new_cyclic(|core| Self {
            scripts: scripts(&options, &bus, &context, core.clone()),
            options,
            bus,
            context,
            standalone,
            current: Mutex::default(),
            reloading: tokio::sync::Mutex::default(),
            watcher: Mutex::default(),
            disposed: OnceCell::new(),
            shut_down: OnceCell::new(),
        })
    }

    pub(crate) fn generation(&self) -> Arc<Generation> {
        self.current.lock().clone()
    }

    /// Puts the plugins on the bus in one step, those of `next` if there is one.
    pub(crate) fn publish(&self, next: Option<Generation>) {
        let mut current = self.current.lock();
        if let Some(next) = next {
            *current = Arc::new(next);
        }
        self.bus.set_plugins(&self.plugins(&current));
    }

    fn plugins(&self, generation: &Generation) -> Vec<Plugin> {
        let is_wanted =
            |point: &HookPoint| !(self.options.nested_only && matches!(point, HookPoint::Flat(_)));
        (generation.stand_ins.iter().cloned())
            .chain(generation.scripts().map(Script::plugin))
            .map(|plugin| plugin.retain_hooks(is_wanted))
            .chain(self.options.plugins.iter().cloned())
            .collect()
    }

    /// The custom tools by name. A later plugin's beats an earlier one's, and any beats a tool file's.
    pub(crate) fn tools(&self) -> Vec<(ToolSpec, Arc<dyn Tool>)> {
        let generation = self.generation();
        let is_tool_file = |plugin: &Plugin| {
            let mut entries = generation
                .slots
                .iter()
                .filter_map(|slot| Some(&slot.running.as_ref()?.0));
            entries.any(|entry| entry.id == plugin.id() && entry.tool_name.is_some())
        };
        let mut plugins = self.plugins(&generation);
        plugins.sort_by_key(|plugin| !is_tool_file(plugin));
        let mut tools: Vec<(ToolSpec, Arc<dyn Tool>)> = Vec::new();
        for plugin in &plugins {
            let slot = generation.slots.iter().find(|slot| slot.id == plugin.id());
            if let Some((_, script)) = slot.and_then(|slot| slot.running.as_ref()) {
                let removed = script.removed_tools();
                tools.retain(|(earlier, _)| !removed.contains(&earlier.name));
            }
            for (spec, tool) in plugin.tools() {
                tools.retain(|(earlier, _)| earlier.name != spec.name);
                tools.push((spec.clone(), tool.clone()));
            }
        }
        tools
    }

    pub(crate) fn reports(&self) -> Vec<PluginReport> {
        let generation = self.generation();
        let discovered = generation.slots.iter().map(|slot| {
            let mut report = self.report_slot(slot);
            let misplaced = generation
                .skipped
                .iter()
                .filter(|it| it.was_meant_for(&slot.source));
            (report.warnings).extend(misplaced.map(|it| format!("{}: {}", it.origin, it.reason)));
            report
        });
        discovered
            .chain(
                self.options
                    .plugins
                    .iter()
                    .map(|plugin| self.report_plugin(plugin)),
            )
            .collect()
    }

    fn report_plugin(&self, plugin: &Plugin) -> PluginReport {
        let tools: Vec<_> = plugin.tools().map(|(spec, _)| spec.name.clone()).collect();
        let hooks = plugin.hooks().map(ToString::to_string);
        PluginReport {
            id: plugin.id().to_owned(),
            source: None,
            origin: None,
            version: None,
            status: Status::Loaded,
            error: None,
            hooks: hooks
                .chain((!tools.is_empty()).then(|| "tool".to_owned()))
                .collect(),
            guards: plugin
                .hooks()
                .filter(|point| point.is_guard())
                .cloned()
                .collect(),
            tools,
            entry_point: None,
            unserved: Vec::new(),
            warnings: Vec::new(),
            stats: self.bus.stats(plugin.id()).unwrap_or_default(),
        }
    }

    fn report_slot(&self, slot: &Slot) -> PluginReport {
        let script = slot.running.as_ref().map(|(_, script)| script);
        let outage = script.and_then(Script::outage);
        let status = match (script, &outage, &slot.error) {
            (None, ..) => Status::Failed,
            (_, Some(_), _) => Status::SetAside,
            (_, _, Some(_)) => Status::Outdated,
            _ => Status::Loaded,
        };
        PluginReport {
            id: slot.id.clone(),
            source: Some(slot.source.clone()),
            origin: Some(slot.origin.clone()),
            version: slot.package.as_ref().map(|(_, version)| version.clone()),
            status,
            error: outage.or_else(|| slot.error.clone()),
            entry_point: script.and_then(Script::entry_point),
            unserved: script.map(Script::unserved).unwrap_or_default(),
            hooks: script.map(Script::hooks).unwrap_or_default(),
            warnings: script.map(Script::warnings).unwrap_or_default(),
            ..self.report_plugin(
                &script.map_or_else(|| Plugin::new(slot.id.as_str()), Script::plugin),
            )
        }
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        // Script handlers on the bus keep the engine's state alive, and that holds the bus.
        self.bus.set_plugins([]);
        self.context.shell().kill_all();
    }
}

/// The embedder's client, which works for a handler and so must never wait for the event queue.
struct ForHandlers(Arc<dyn Client>);

#[async_trait]
impl Client for ForHandlers {
    async fn send(&self, request: Request) -> Reply {
        within_handler(self.0.send(request)).await
    }
}
