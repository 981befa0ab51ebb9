//! What every clone of a host shares: the bus, the engine and the plugins that are on them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use async_trait::async_trait;
use hookhost_bus::tools::{Tool, ToolSpec};
use hookhost_bus::{Bus, HookPoint, Payload, Plugin, Settings, Step, Verdict, within_handler};
use hookhost_context::{Client, Context, Reply, Request, StandaloneClient};
use hookhost_discovery::Plan;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};

use crate::generation::Generation;
use crate::guards::roster::Slot;
use crate::guards::version::{Version, has_duty};
use crate::notices::News;
use crate::scripts::{Runner, Script};
use crate::watch::Watcher;
use crate::{Builder, PluginReport, Status};

pub(crate) struct Core {
    pub(crate) options: Builder,
    pub(crate) bus: Bus,
    pub(crate) context: Context,
    /// Present unless the embedder has a client of its own.
    pub(crate) standalone: Option<Arc<StandaloneClient>>,
    pub(crate) scripts: Box<dyn Runner>,
    pub(crate) current: Mutex<Arc<Generation>>,
    /// How many generations there have been.
    pub(crate) loads: AtomicU64,
    pub(crate) reloading: tokio::sync::Mutex<()>,
    /// Set during a reload that brings no new plugin, so that the running versions can still answer.
    pub(crate) loading_edits_since: watch::Sender<Option<Instant>>,
    pub(crate) news: Mutex<News>,
    pub(crate) watcher: Mutex<Option<Watcher>>,
    pub(crate) disposed: OnceCell<()>,
    pub(crate) shut_down: OnceCell<()>,
}

impl Core {
    pub(crate) fn new(
        mut options: Builder,
        plan: &Plan,
        scripts: impl FnOnce(&Builder, &Bus, &Context, Weak<Self>) -> Box<dyn Runner>,
    ) -> Arc<Self> {
        // Reloads must look in the same place, wherever the process moves to.
        options.directory.clone_from(&plan.directory);
        let mut settings = Settings::new(&plan.directory);
        settings.home = Some(options.environment.home().to_owned());
        settings.limits = options.limits;
        settings.allow_answers_prompts = options.allow_answers_prompts;
        settings.real_path = Some(crate::links::real_path);
        settings.matching_files = Some(crate::searches::matching_files);
        settings.expand_patterns = Some(crate::patterns::expand);
        let bus = Bus::new(settings);

        let mut context = Context::new(&plan.directory, plan.worktree.clone())
            .with_variables(options.variables.clone())
            .with_output_limit(options.limits.max_command_output);
        if let Some(url) = options.server_url.clone() {
            context = context.with_server_url(url);
        }
        let mut standalone = None;
        let client: Arc<dyn Client> = match options.client.clone() {
            Some(client) => Arc::new(ForHandlers(client)),
            None => {
                let client = StandaloneClient::new(context.project(), &plan.directory);
                let client = client.with_variables(options.variables.clone());
                standalone.insert(Arc::new(client)).clone()
            }
        };
        let mut context = context.with_client(client);
        if let (Some(make), None) = (&options.before_standalone, &options.client) {
            context = context.clone().with_client(make(context));
        }
        if let Some(adapt) = &options.adapt_context {
            context = adapt(context);
        }

        Arc::new_cyclic(|core| Self {
            scripts: scripts(&options, &bus, &context, core.clone()),
            options,
            bus,
            context,
            standalone,
            current: Mutex::default(),
            loads: AtomicU64::new(0),
            reloading: tokio::sync::Mutex::default(),
            loading_edits_since: watch::Sender::default(),
            news: Mutex::default(),
            watcher: Mutex::default(),
            disposed: OnceCell::new(),
            shut_down: OnceCell::new(),
        })
    }

    /// A hook that no script hears stays clear of the runner, whose futures are allocated.
    #[inline]
    pub(crate) async fn dispatch(
        &self,
        payload: &mut Payload,
        mut steps: Option<&mut Vec<Step>>,
    ) -> Verdict {
        if !self.bus.needs_engine(payload.kind())
            && let Some(verdict) = self.bus.try_dispatch(payload, steps.as_deref_mut()).await
        {
            return verdict;
        }
        self.scripts.dispatch(payload, steps).await
    }

    pub(crate) fn generation(&self) -> Arc<Generation> {
        self.current.lock().clone()
    }

    /// Puts the plugins on the bus in one step, those of `next` if there is one.
    pub(crate) fn publish(&self, next: Option<Generation>) {
        let mut current = self.current.lock();
        let is_new = next.map(|next| *current = Arc::new(next)).is_some();
        self.bus.set_plugins(&self.plugins(&current));
        self.loads.fetch_add(is_new.into(), Ordering::Release);
        let mut versions = current.slots.iter().filter_map(|it| it.judge.version());
        if !versions.all(Version::may_change) {
            drop(current);
            // This tells of the tools that are left out, whether or not anyone asks for tools.
            self.tools();
        }
    }

    fn plugins(&self, generation: &Generation) -> Vec<Plugin> {
        let is_wanted =
            |point: &HookPoint| !(self.options.nested_only && matches!(point, HookPoint::Flat(_)));
        let withholds = generation.plan.settings.withhold_unchecked_results;
        let scripts = generation.slots.iter().filter_map(|slot| {
            let plugin = slot.judge.version()?.script.plugin();
            Some(plugin.mandatory(slot.who.origin.is_managed()))
        });
        // Stand-ins keep their flat hooks: what fails to load here has failed in the agent too.
        (self.options.first_plugins.iter().cloned())
            .chain(generation.stand_ins.iter().cloned())
            .chain(self.protection(generation))
            .chain(scripts.map(|plugin| plugin.retain_hooks(is_wanted).withholding(withholds)))
            .chain(self.options.plugins.iter().cloned())
            .map(|plugin| plugin.judging_shell_files(generation.plan.settings.shell_files))
            .collect()
    }

    /// Where nothing is guarded, there is nothing to protect.
    fn protection(&self, generation: &Generation) -> Option<Plugin> {
        let protection = generation.protection.as_ref()?;
        // What the agent runs itself may be a guard too.
        let is_guard = |it: &Version| {
            has_duty(&it.script.plugin()) || self.options.skip_setup && it.has_setup()
        };
        let mut versions = generation.slots.iter().filter_map(|it| it.judge.version());
        let mut own = self
            .options
            .first_plugins
            .iter()
            .chain(&self.options.plugins);
        let is_guarded =
            !generation.stand_ins.is_empty() || own.any(has_duty) || versions.any(is_guard);
        is_guarded.then(|| protection.clone())
    }

    pub(crate) fn is_mandatory(&self, id: &str) -> bool {
        let plugins = self.plugins(&self.generation());
        plugins.iter().any(|it| it.id() == id && it.is_mandatory())
    }

    /// The custom tools by name. A later plugin's beats an earlier one's, and any beats a tool file's.
    pub(crate) fn tools(&self) -> Vec<(ToolSpec, Arc<dyn Tool>)> {
        let generation = self.generation();
        let is_tool_file = |plugin: &Plugin| {
            let mut entries = generation
                .slots
                .iter()
                .filter_map(|slot| Some(&slot.judge.version()?.entry));
            entries.any(|entry| entry.id == plugin.id() && entry.tool_name.is_some())
        };
        let mut plugins = self.plugins(&generation);
        plugins.sort_by_key(|plugin| !is_tool_file(plugin));
        let mut tools: Vec<(ToolSpec, Arc<dyn Tool>)> = Vec::new();
        for plugin in &plugins {
            let slot = generation
                .slots
                .iter()
                .find(|slot| slot.who.id == plugin.id());
            let version = slot.and_then(|slot| slot.judge.version());
            if let Some(version) = version {
                let removed = version.script.removed_tools();
                tools.retain(|(earlier, _)| !removed.contains(&earlier.name));
            }
            for (spec, tool) in plugin.tools() {
                if let Some(version) = version.filter(|it| !it.may_change())
                    && (tools.iter().any(|(earlier, _)| earlier.name == spec.name)
                        || crate::tool_names::is_real(&spec.name, &[], &generation.plan.config))
                {
                    let what = format!(
                        "its tool `{}` would replace another, and is left out",
                        spec.name
                    );
                    version.script.refuse_change(&what);
                    continue;
                }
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
            report.isolation = slot.who.grants(&generation.plan);
            let misplaced = generation
                .plan
                .skipped
                .iter()
                .filter(|it| it.was_meant_for(&slot.who.source));
            (report.warnings).extend(misplaced.map(|it| format!("{}: {}", it.origin, it.reason)));
            report
        });
        let [first, last] = [&self.options.first_plugins, &self.options.plugins]
            .map(|own| own.iter().map(|it| self.report_plugin(it)));
        let mut reports = Vec::from_iter(first.chain(discovered).chain(last));
        crate::tool_names::warn_of_misnamed_guards(&mut reports, &generation.plan.config);
        reports
    }

    fn report_plugin(&self, plugin: &Plugin) -> PluginReport {
        let tools: Vec<_> = plugin.tools().map(|(spec, _)| spec.name.clone()).collect();
        let hooks = plugin.hooks().map(ToString::to_string);
        PluginReport {
            id: plugin.id().to_owned(),
            source: None,
            origin: None,
            version: None,
            isolation: None,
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
        let script = slot.judge.version().map(|version| &*version.script);
        let error = slot.judge.trouble().map(|it| it.cause().to_owned());
        let outage = script.and_then(Script::outage);
        let status = match (script, &outage, &error) {
            (None, ..) => Status::Failed,
            (_, Some(_), _) => Status::SetAside,
            (_, _, Some(_)) => Status::Outdated,
            _ => Status::Loaded,
        };
        PluginReport {
            id: slot.who.id.clone(),
            source: Some(slot.who.source.clone()),
            origin: Some(slot.who.origin.clone()),
            version: slot.package.as_ref().map(|(_, version)| version.clone()),
            status,
            error: outage.or(error),
            entry_point: script.and_then(Script::entry_point),
            unserved: script.map(Script::unserved).unwrap_or_default(),
            hooks: script.map(Script::hooks).unwrap_or_default(),
            warnings: script
                .map(|it| [it.warnings(), it.refusals()].concat())
                .unwrap_or_default(),
            ..self.report_plugin(
                &script.map_or_else(|| Plugin::new(slot.who.id.as_str()), Script::plugin),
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
