//! `hookhost check`: loads the plugins and reports on each.

mod approval;

use std::path::PathBuf;
use std::sync::mpsc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::style;
use hookhost::{Builder, PluginReport};
use serde_json::{Value, json};

use self::approval::Approval;
use super::{list, subject};
use crate::agents::inactive::Carrier;
use crate::agents::settings::missing_server;
use crate::app::{App, with_host};
use crate::exit::Exit;
use crate::terminal::{block, counted, log, mark, plain, short_path, thrown};

/// Where the text after a label starts.
const INDENT: usize = 13;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Load only these plugins: files, or folders of npm packages
    #[arg(value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Also list the hooks that this agent cannot carry, each with the reason
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Carrier::all().map(Carrier::name))
        .try_map(|name| Carrier::all().find(|it| it.name() == name).ok_or("unknown agent")))]
    agent: Option<Carrier>,
}

pub(super) struct Checked {
    pub(super) exit: Exit,
    /// What the plugins were loaded from.
    pub(super) paths: Vec<PathBuf>,
}

pub(super) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    let builder = (app.builder()?).only_plugins(subject::existing(app, &args.paths)?);
    let package = subject::own_package(&builder.plan()?).filter(|_| !app.options.json);
    // OpenCode loads a project's plugins whether or not it is trusted.
    let needs_trust = args.paths.is_empty() && matches!(args.agent, None | Some(Carrier::Hooks(_)));
    let checked = check(app, builder, args.agent, needs_trust).await?;
    app.stdout.lines(package.map(|folder| {
        let manifest = short_path(&folder.join("package.json"));
        let folder = manifest.strip_suffix("/package.json").unwrap_or(".");
        format!("If this package is one, `hookhost check {folder}` loads it.")
    }))?;
    Ok(checked.exit)
}

/// Reports on the plugins of `builder`. If they need trust, it says which of them lack it.
pub(super) async fn check(
    app: &App,
    builder: Builder,
    agent: Option<Carrier>,
    needs_trust: bool,
) -> miette::Result<Checked> {
    let approval = needs_trust.then(|| Approval::of(builder.clone()));
    let off = |plugin: &PluginReport| approval.as_ref()?.why_off(plugin);
    thrown::keep();
    // The host logs each failure and warning. Those that the report repeats are not shown twice.
    let (sender, held_back) = mpsc::channel();
    let diversion = log::divert(move |record| match record.is_by_plugin {
        true => record.show(),
        false => drop(sender.send(record)),
    });
    with_host(builder.strict(false), async |host| {
        drop(diversion);
        let plugins = host.plugins();
        let is_reported = |message: &str| {
            let mut texts = plugins
                .iter()
                .flat_map(|it| it.warnings.iter().chain(&it.error));
            !app.options.json && texts.any(|text| message.contains(text))
        };
        held_back
            .try_iter()
            .filter(|it| !is_reported(&it.message))
            .for_each(|it| it.show());

        if let Some(Carrier::Hooks(agent)) = agent
            && let Some(notice) = missing_server(agent, &plugins, host.directory())
        {
            tracing::warn!("{notice}");
        }
        if let Some(notice) = approval.as_ref().and_then(Approval::waiting) {
            tracing::warn!("{notice}");
        }
        for note in host.isolation_notes() {
            tracing::warn!("{note}");
        }
        if app.options.json {
            let plugins: Value = plugins
                .iter()
                .map(|it| to_json(it, agent, off(it)))
                .collect();
            app.stdout.json(
                &json!({ "plugins": plugins, "skipped": list::skipped_json(&host.skipped()) }),
            )?;
        } else {
            let skipped = list::skipped_lines(&host.skipped());
            let summary = summary(&plugins, agent, plugins.iter().filter_map(off).count());
            app.stdout.lines(
                plugins
                    .iter()
                    .flat_map(|it| lines(it, agent, off(it)))
                    .chain(skipped)
                    .chain([summary]),
            )?;
        }
        Ok(Checked {
            exit: Exit::done_if(plugins.iter().all(|plugin| plugin.error.is_none())),
            paths: host.watched_paths(),
        })
    })
    .await
}

/// A plugin's error, with its source line and stack.
fn with_trace(error: &str) -> String {
    let mut trace = thrown::trace(error);
    // The line of a plain `throw` would only repeat the message.
    let message = error.rsplit_once(" (at ").map_or(error, |it| it.0);
    if trace.code.iter().any(|line| line.contains(message)) {
        trace.code.clear();
    }
    [vec![error.trim_end().to_owned()], trace.lines()]
        .concat()
        .join("\n")
}

pub(super) fn to_json(plugin: &PluginReport, agent: Option<Carrier>, off: Option<String>) -> Value {
    let mut report = json!({
        "id": plugin.id,
        "source": plugin.source.as_ref().map(ToString::to_string),
        "version": plugin.version,
        "isolation": plugin.isolation,
        "status": if plugin.error.is_none() { "loaded" } else { "failed" },
        "entryPoint": plugin.entry_point,
        "hooks": plugin.hooks,
        "tools": plugin.tools,
        "unserved": plugin.unserved,
        "warnings": plugin.warnings,
        "error": plugin.error,
        "off": off,
    });
    if let Some(inactive) = agent.map(|agent| agent.inactive(plugin)) {
        report["inactive"] = inactive.iter().map(|(hook, _)| *hook).collect();
        report["inactiveReasons"] = inactive.into_iter().collect();
    }
    report
}

fn lines(plugin: &PluginReport, agent: Option<Carrier>, off: Option<String>) -> Vec<String> {
    let source = plugin.source.as_ref().map(list::source).unwrap_or_default();
    let version = plugin
        .version
        .as_ref()
        .map(|it| format!(" ({})", plain(it)));
    let source = style(source + version.as_deref().unwrap_or_default()).dim();
    let heading = format!(
        "{} {}  {source}",
        mark(plugin.error.is_none()),
        list::name(&plugin.id)
    );

    let isolation = plugin.isolation.as_ref().map(ToString::to_string);
    let lists = [
        ("isolated", isolation.as_slice()),
        ("entry", plugin.entry_point.as_slice()),
        ("hooks", &plugin.hooks),
        ("tools", &plugin.tools),
        ("unserved", &plugin.unserved),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let inactive = agent.into_iter().flat_map(|agent| agent.inactive(plugin));
    let details = (off.into_iter().map(|why| (style("off").yellow(), why)))
        .chain(lists.map(|(label, names)| (style(label).dim(), names.join(", "))))
        .chain(inactive.map(|(hook, why)| (style("inactive").yellow(), format!("{hook}: {why}"))))
        .chain(
            plugin
                .warnings
                .iter()
                .map(|text| (style("warning").yellow(), text.clone())),
        )
        .chain(
            plugin
                .error
                .iter()
                .map(|text| (style("error").red(), with_trace(text))),
        )
        .map(|(label, text)| format!("    {label:9}{}", block(text, INDENT)));
    [heading].into_iter().chain(details).collect()
}

fn summary(plugins: &[PluginReport], agent: Option<Carrier>, off: usize) -> String {
    if plugins.is_empty() {
        return list::NO_PLUGINS.into();
    }
    let failed = plugins
        .iter()
        .filter(|plugin| plugin.error.is_some())
        .count();
    let warnings = plugins.iter().map(|plugin| plugin.warnings.len()).sum();
    let mut parts = vec![format!("{} loaded", plugins.len() - failed)];
    parts.extend((failed > 0).then(|| style(format!("{failed} failed")).red().to_string()));
    parts.extend((warnings > 0).then(|| style(counted(warnings, "warning")).yellow().to_string()));
    let inactive = agent.map_or(0, |agent| {
        plugins.iter().map(|it| agent.inactive(it).len()).sum()
    });
    parts.extend((inactive > 0).then(|| {
        style(counted(inactive, "inactive hook"))
            .yellow()
            .to_string()
    }));
    parts.extend((off > 0).then(|| {
        style(format!("{off} off until trusted"))
            .yellow()
            .to_string()
    }));
    format!("\n{}", parts.join(", "))
}
