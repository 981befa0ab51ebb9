//! `hookhost check`: loads the plugins and reports on each.

use std::sync::mpsc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::style;
use hookhost::{Builder, Host, PluginReport};
use serde_json::{Value, json};

use super::list;
use crate::agents::inactive::Carrier;
use crate::agents::settings::missing_server;
use crate::app::{App, with_host};
use crate::exit::Exit;
use crate::terminal::{block, counted, log, mark, plain};

/// Where the text after a label starts.
const INDENT: usize = 13;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also list the hooks that this agent cannot carry, each with the reason
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Carrier::all().map(Carrier::name))
        .try_map(|name| Carrier::all().find(|it| it.name() == name).ok_or("unknown agent")))]
    agent: Option<Carrier>,
}

pub(super) async fn run(app: &App, args: &Args) -> miette::Result<Exit> {
    check(app, app.builder()?, args.agent, |_| ()).await
}

/// Reports on the plugins of `builder`, and shows their host to `inspect`.
pub(super) async fn check(
    app: &App,
    builder: Builder,
    agent: Option<Carrier>,
    inspect: impl FnOnce(&Host),
) -> miette::Result<Exit> {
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
        if app.options.json {
            let plugins: Value = plugins.iter().map(|it| to_json(it, agent)).collect();
            app.stdout.json(
                &json!({ "plugins": plugins, "skipped": list::skipped_json(&host.skipped()) }),
            )?;
        } else {
            let skipped = list::skipped_lines(&host.skipped());
            app.stdout.lines(
                plugins
                    .iter()
                    .flat_map(|it| lines(it, agent))
                    .chain(skipped)
                    .chain([summary(&plugins, agent)]),
            )?;
        }
        inspect(host);
        Ok(Exit::done_if(
            plugins.iter().all(|plugin| plugin.error.is_none()),
        ))
    })
    .await
}

fn to_json(plugin: &PluginReport, agent: Option<Carrier>) -> Value {
    let mut report = json!({
        "id": plugin.id,
        "source": plugin.source.as_ref().map(ToString::to_string),
        "version": plugin.version,
        "status": if plugin.error.is_none() { "loaded" } else { "failed" },
        "entryPoint": plugin.entry_point,
        "hooks": plugin.hooks,
        "tools": plugin.tools,
        "unserved": plugin.unserved,
        "warnings": plugin.warnings,
        "error": plugin.error,
    });
    if let Some(inactive) = agent.map(|agent| agent.inactive(plugin)) {
        report["inactive"] = inactive.iter().map(|(hook, _)| *hook).collect();
        report["inactiveReasons"] = inactive.into_iter().collect();
    }
    report
}

fn lines(plugin: &PluginReport, agent: Option<Carrier>) -> Vec<String> {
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

    let lists = [
        ("entry", plugin.entry_point.as_slice()),
        ("hooks", &plugin.hooks),
        ("tools", &plugin.tools),
        ("unserved", &plugin.unserved),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let inactive = agent.into_iter().flat_map(|agent| agent.inactive(plugin));
    let details = lists
        .map(|(label, names)| (style(label).dim(), names.join(", ")))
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
                .map(|text| (style("error").red(), text.clone())),
        )
        .map(|(label, text)| format!("    {label:9}{}", block(text, INDENT)));
    [heading].into_iter().chain(details).collect()
}

fn summary(plugins: &[PluginReport], agent: Option<Carrier>) -> String {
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
    format!("\n{}", parts.join(", "))
}
