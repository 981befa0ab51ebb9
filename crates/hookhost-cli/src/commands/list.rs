//! `hookhost list`: the load order, from discovery alone.

use console::style;
use hookhost::discovery::{Grants, Origin, Plan, Plugin, Skipped, Source, ToolFile};
use serde_json::{Value, json};

use crate::app::App;
use crate::exit::Exit;
use crate::terminal::{plain, short_path, table};

pub(super) const NO_PLUGINS: &str = "No plugins run here. `hookhost new NAME` starts one.";

pub(super) fn run(app: &App) -> miette::Result<Exit> {
    let builder = app.builder()?;
    let plan = builder.plan()?;
    let version = |plugin: &Plugin| match &plugin.source {
        Source::Package(spec) => builder.installed_version(&plan, spec),
        _ => None,
    };
    let plugins: Vec<_> = plan.plugins.iter().map(|it| (it, version(it))).collect();
    for note in &plan.isolation_notes {
        tracing::warn!("{note}");
    }
    if app.options.json {
        app.stdout.json(&to_json(&plan, &plugins))?;
    } else {
        app.stdout.lines(lines(&plan, &plugins))?;
    }
    Ok(Exit::Done)
}

fn to_json(plan: &Plan, plugins: &[(&Plugin, Option<String>)]) -> Value {
    let plugin = |(plugin, version): &(&Plugin, Option<String>)| {
        json!({
            "id": plugin.id,
            "source": plugin.source.to_string(),
            "origin": plugin.origin.to_string(),
            "version": version,
            "isolation": grants(plan, plugin),
            "error": plugin.problem.as_ref().map(ToString::to_string),
        })
    };
    let tool = |file: &ToolFile| json!({ "id": file.id, "source": file.path.to_string_lossy(), "origin": file.origin.to_string(), "isolation": tool_grants(plan, file) });
    json!({
        "plugins": plugins.iter().map(plugin).collect::<Value>(),
        "tools": plan.tools.iter().map(tool).collect::<Value>(),
        "skipped": skipped_json(&plan.skipped),
    })
}

pub(super) fn grants(plan: &Plan, plugin: &Plugin) -> Option<Grants> {
    plan.grants(&plugin.id, &plugin.source, &plugin.origin)
}

pub(super) fn tool_grants(plan: &Plan, file: &ToolFile) -> Option<Grants> {
    plan.grants(&file.id, &Source::File(file.path.clone()), &file.origin)
}

fn isolated(grants: Grants) -> String {
    style(format!("isolated: {}", plain(grants)))
        .cyan()
        .to_string()
}

pub(super) fn skipped_json(skipped: &[Skipped]) -> Value {
    let entry = |it: &Skipped| {
        json!({
            "source": it.source.to_string(),
            "origin": it.origin.to_string(),
            "reason": it.reason.to_string(),
        })
    };
    skipped.iter().map(entry).collect()
}

fn lines(plan: &Plan, plugins: &[(&Plugin, Option<String>)]) -> Vec<String> {
    let row = |(index, (plugin, version)): (usize, &(&Plugin, Option<String>))| {
        let state = match (&plugin.source, version) {
            (_, Some(version)) => format!(" ({})", plain(version)),
            (Source::Package(_), None) => style(" (not installed)").yellow().to_string(),
            _ => String::new(),
        };
        let place = style(format!("{:>2}", index + 1)).dim().to_string();
        [
            place,
            name(&plugin.id),
            source(&plugin.source) + state.as_str(),
            origin(&plugin.origin),
        ]
    };
    let mut lines = Vec::new();
    let rows = table(&plugins.iter().enumerate().map(row).collect::<Vec<_>>());
    for (row, (plugin, _)) in rows.into_iter().zip(plugins) {
        lines.push(row);
        lines.extend(grants(plan, plugin).map(|it| format!("    {}", isolated(it))));
        lines.extend(
            plugin
                .problem
                .iter()
                .map(|it| format!("    {}", style(plain(it)).red())),
        );
    }
    if plugins.is_empty() {
        lines.push(NO_PLUGINS.into());
    }
    let tool = |file: &ToolFile| {
        let notes = [origin(&file.origin)]
            .into_iter()
            .chain(tool_grants(plan, file).map(isolated));
        [
            name(&file.id),
            short_path(&file.path),
            Vec::from_iter(notes).join("  "),
        ]
    };
    lines.extend(section(
        "Tool files",
        &plan.tools.iter().map(tool).collect::<Vec<_>>(),
    ));
    lines.extend(skipped_lines(&plan.skipped));
    lines
}

pub(super) fn skipped_lines(skipped: &[Skipped]) -> Vec<String> {
    let row = |it: &Skipped| [source(&it.source), origin(&it.origin), plain(&it.reason)];
    section("Skipped", &skipped.iter().map(row).collect::<Vec<_>>())
}

fn section(title: &str, rows: &[[String; 3]]) -> Vec<String> {
    let title = (!rows.is_empty()).then(|| format!("\n{}", style(title).underlined()));
    title
        .into_iter()
        .chain(table(rows).iter().map(|row| format!("  {row}")))
        .collect()
}

pub(super) fn name(id: &str) -> String {
    style(plain(id)).bold().to_string()
}

pub(super) fn source(source: &Source) -> String {
    match source {
        Source::File(path) => short_path(path),
        other => plain(other),
    }
}

/// A folder's path is already part of its file's, so only a config is named.
fn origin(origin: &Origin) -> String {
    let config = origin.file.as_deref().zip(origin.line);
    let config = config.map(|(file, line)| format!(" {}:{line}", short_path(file)));
    style(format!("{}{}", origin.kind, config.unwrap_or_default()))
        .dim()
        .to_string()
}
