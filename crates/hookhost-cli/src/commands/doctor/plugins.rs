//! The far end of an agent's hooks: is there a guard, and is any plugin off?

use std::collections::BTreeMap;

use hookhost::PluginReport;
use hookhost::discovery::SkipReason;

use super::Scene;
use super::finding::{Finding, Kind};
use crate::agents::settings::{self, Problem, Variables};
use crate::agents::survey::Survey;
use crate::agents::target::Target;
use crate::commands::{list, trust};
use crate::terminal::{counted, elapsed, excerpt, log};

pub(super) fn findings(target: Target, scene: &Scene<'_>) -> miette::Result<Vec<Finding>> {
    let survey = &scene.survey;
    let mut found = Vec::from_iter(lack_of_trust(target, scene));
    found.extend(dropped_by_variables(target, scene)?);
    found.extend(failures(survey));
    // Any of those may be the guard.
    if found.is_empty() && guards(target, survey).next().is_none() {
        let fix = match disabled(survey).next() {
            Some(id) => switch("enable", id),
            None => "`hookhost new NAME` writes a guard".into(),
        };
        found.push(Kind::NoGuard.fault(Problem::new("no plugin here can deny anything", fix)));
    }
    found.extend(disabled(survey).map(|id| {
        let problem = Problem::new(format!("you disabled {id}"), switch("enable", id));
        Kind::DisabledPlugin.warning(problem)
    }));
    found.extend(about_pin(target, scene));
    found.extend(survey.is_unprotected.then(|| {
        let fault = "`protect` is off, so an agent can change its own guards without asking";
        let fix =
            r#"take `"protect": false` out of your own or the administrator's hookhost.jsonc"#;
        Kind::Unprotected.warning(Problem::new(fault, fix))
    }));
    found.extend(
        survey.isolation_notes.iter().map(|it| {
            Kind::IsolateKey.warning(Problem::new(&it.message, &it.fix).in_file(&it.file))
        }),
    );
    if matches!(target, Target::Forwarder) {
        found.extend(unconfined_in_opencode(scene));
    }
    for plugin in &survey.plugins {
        found.extend(scene.slow.get(&plugin.id).map(|slow| {
            let (id, calls, longest) = (
                &plugin.id,
                counted(slow.calls, "call"),
                elapsed(slow.longest),
            );
            let fault = format!("{id} held up {calls} in the last day, by up to {longest}");
            let fix = format!("make it faster, or {}", switch("disable", id));
            Kind::SlowPlugin.warning(Problem::new(fault, fix))
        }));
        found.extend(plugin.warnings.iter().map(|warning| {
            let fault = format!("{}: {warning}", plugin.id);
            Kind::PluginWarning.warning(Problem::new(fault, "see `hookhost check`"))
        }));
    }
    Ok(found)
}

/// The plugins that can deny an action of this agent.
pub(super) fn guards(target: Target, survey: &Survey) -> impl Iterator<Item = &PluginReport> {
    survey.plugins.iter().filter(move |plugin| {
        let inactive = target.carrier().inactive(plugin);
        // OpenCode's list is of hooks that one of its two versions lacks.
        let is_active = |hook: String| {
            matches!(target, Target::Forwarder) || inactive.iter().all(|it| it.0 != hook)
        };
        plugin.guards.iter().map(ToString::to_string).any(is_active)
    })
}

/// OpenCode finds the same plugins that we do, trusted or not, and imports each into its own process.
fn unconfined_in_opencode(scene: &Scene<'_>) -> Vec<Finding> {
    let Some(plan) = scene.app.builder().ok().and_then(|it| it.plan().ok()) else {
        return Vec::new();
    };
    let plugins = (plan.plugins.iter()).map(|it| (&it.id, list::grants(&plan, it)));
    let tools = (plan.tools.iter()).map(|it| (&it.id, list::tool_grants(&plan, it)));
    let finding = |(id, _)| {
        let fault = format!(
            "{id} is isolated, but OpenCode loads it itself, where hookhost cannot confine it"
        );
        let fix = "use OpenCode here only if you trust that plugin with all your rights";
        Kind::Unconfined.warning(Problem::new(fault, fix))
    };
    (plugins
        .chain(tools)
        .filter(|it| it.1.is_some())
        .map(finding))
    .collect()
}

fn disabled(survey: &Survey) -> impl Iterator<Item = &str> {
    survey.skipped.iter().filter_map(|it| match &it.reason {
        SkipReason::SwitchedOff(id) => Some(id.as_str()),
        _ => None,
    })
}

fn switch(verb: &str, id: &str) -> String {
    format!("run `hookhost {verb} {}`", settings::spell(&[id.into()]))
}

fn about_pin(target: Target, scene: &Scene<'_>) -> Option<Finding> {
    match target {
        Target::Hooks(..) => scene.survey.pin_notice.as_ref().map(|notice| {
            let fix = "`hookhost trust --pin --dry-run` shows what that approves";
            Kind::ChangesWait.warning(Problem::new(notice, fix))
        }),
        Target::Forwarder => {
            let goes_by_pin = trust::goes_by_pin(&scene.places.root, &scene.places.environment);
            goes_by_pin.is_ok_and(|it| it).then(|| {
                let fault = "OpenCode runs this project's files as they are, approved or not";
                let fix = "read `hookhost trust --pin --dry-run` before you start it";
                Kind::PinIgnored.warning(Problem::new(fault, fix))
            })
        }
    }
}

fn lack_of_trust(target: Target, scene: &Scene<'_>) -> Option<Finding> {
    let fix = match trust::goes_by_pin(&scene.places.root, &scene.places.environment) {
        Ok(true) => "read them, then run `hookhost trust --pin`",
        _ => "read them, then run `hookhost trust`",
    };
    scene.survey.waits_for_trust().then(|| match target {
        Target::Hooks(..) => {
            let fault = "this project is not trusted, so its plugins are skipped";
            Kind::Untrusted.fault(Problem::new(fault, fix))
        }
        Target::Forwarder => {
            let fault =
                "OpenCode runs this project's plugins without trust, but they were not checked";
            Kind::Untrusted.warning(Problem::new(fault, fix))
        }
    })
}

/// The variables of an agent's files may be a stranger's, so they are only planned with, which runs nothing.
fn dropped_by_variables(target: Target, scene: &Scene<'_>) -> miette::Result<Vec<Finding>> {
    let variables = match target {
        Target::Hooks(_, settings) => settings::variables(settings, &scene.places),
        Target::Forwarder => Variables::new(),
    };
    let environment = (variables.iter())
        .fold(scene.places.environment.clone(), |all, (name, it)| {
            all.with_var(name, &it.0)
        });
    let _among_the_findings = log::divert(drop);
    let builder = scene.app.builder()?.environment(environment);
    let plan = match builder
        .require_trust(matches!(target, Target::Hooks(..)))
        .plan()
    {
        Ok(plan) => plan,
        Err(_) if scene.survey.failure.is_some() => return Ok(Vec::new()),
        Err(error) => return Ok(vec![unloaded(&crate::agents::describe(&error.into()))]),
    };
    let mut dropped = BTreeMap::<_, Vec<_>>::new();
    for skipped in &plan.skipped {
        if let Some(name) = skipped.reason.variable() {
            dropped
                .entry(name)
                .or_default()
                .push(list::source(&skipped.source));
        }
    }
    let finding = |(name, sources): (&str, Vec<String>)| {
        let sources = excerpt(&sources.join(", "), 300);
        let fault = format!("the variable {name} keeps {sources} from loading");
        Kind::Variable.fault(match variables.get(name) {
            Some((_, file)) => Problem::new(fault, "remove it there").in_file(file),
            None => Problem::new(fault, format!("run `unset {name}`")),
        })
    };
    Ok(dropped.into_iter().map(finding).collect())
}

/// Nobody can tell whether a plugin that does not load is a guard, so each counts as one.
fn failures(survey: &Survey) -> impl Iterator<Item = Finding> {
    let configs = survey.skipped.iter().filter_map(|it| match &it.reason {
        SkipReason::BrokenConfig(error) => Some(Problem::new(error.to_string(), error.fix())),
        _ => None,
    });
    let plugins = survey.plugins.iter().filter_map(|plugin| {
        let cause = plugin.error.as_ref()?.lines().next().unwrap_or_default();
        let fault = format!("{} failed to load: {cause}", plugin.id);
        Some(Problem::new(fault, "mend what `hookhost check` shows"))
    });
    let each = configs
        .chain(plugins)
        .map(|it| Kind::FailedPlugin.fault(it));
    each.chain(survey.failure.as_deref().map(unloaded))
}

fn unloaded(cause: &str) -> Finding {
    let fault = format!("the plugins do not load: {cause}");
    Kind::FailedPlugin.fault(Problem::new(fault, "`hookhost check` shows the place"))
}
