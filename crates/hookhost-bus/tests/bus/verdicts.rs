//! How verdicts combine, and what a handler's failure means.

use std::time::Duration;

use futures::executor::block_on;
use hookhost_bus::hooks::{Config, FinalToolCall, PermissionAsk, ShellCommand, ToolCall};
use hookhost_bus::{AsyncHandler, BoxError, Decision, Plugin, Settings, Verdict, async_trait};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{bus, bus_with};

fn verdict(decision: Decision) -> Verdict {
    let mut verdict = Verdict::none();
    verdict.decision = decision;
    verdict
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_strongest_verdict_wins_and_a_deny_ends_the_chain(answers in prop::collection::vec((0..3usize, 0..4usize), 0..8)) {
        let decisions = [Decision::None, Decision::Allow, Decision::Ask, Decision::Deny];
        let plugins = answers.iter().enumerate().map(|(id, &(stage, answer))| {
            let (plugin, answer) = (Plugin::new(id.to_string()), decisions[answer]);
            match stage {
                0 => plugin.on(move |_: &mut ToolCall| verdict(answer)),
                1 => plugin.on(move |_: &mut ShellCommand| verdict(answer)),
                _ => plugin.on(move |_: &mut FinalToolCall| verdict(answer)),
            }
        });
        let bus = bus(&plugins.collect::<Vec<_>>());
        let result = block_on(bus.dispatch(&mut ToolCall::bash("ls")));

        let mut order: Vec<usize> = (0..answers.len()).collect();
        order.sort_by_key(|&id| answers[id].0);
        let strongest = answers.iter().map(|&(_, answer)| decisions[answer]).max().unwrap_or_default();
        let first = order.iter().position(|&id| decisions[answers[id].1] == strongest);
        prop_assert_eq!(result.decision, strongest);
        let author = first.filter(|_| strongest != Decision::None).map(|place| order[place].to_string());
        prop_assert_eq!(result.by.as_deref(), author.as_deref());
        prop_assert_eq!(result.reason.is_some(), result.is_deny());
        for (place, id) in order.iter().enumerate() {
            let ran = !result.is_deny() || Some(place) <= first;
            prop_assert_eq!(bus.stats(&id.to_string()).unwrap().calls, u64::from(ran));
        }
    }
}

#[tokio::test]
async fn on_a_prompt_the_final_status_is_the_decision() {
    use Decision::{Allow, Ask, Deny};
    let sets = |status| {
        Plugin::new(format!("sets {status}"))
            .on(move |ask: &mut PermissionAsk| ask.set_status(status))
    };
    let returns = |answer| {
        Plugin::new(format!("returns {answer}")).on(move |_: &mut PermissionAsk| verdict(answer))
    };
    for (initial, plugins, opted_in, expected) in [
        (Allow, vec![], false, Allow),
        (Ask, vec![sets(Allow)], false, Allow),
        (Allow, vec![sets(Ask)], false, Ask),
        (Ask, vec![sets(Deny), sets(Allow)], false, Deny),
        (Ask, vec![returns(Ask), sets(Allow)], false, Ask),
        (Ask, vec![returns(Allow)], false, Ask),
        (Ask, vec![returns(Allow)], true, Allow),
        (Allow, vec![sets(Ask), returns(Allow)], true, Ask),
        (Deny, vec![returns(Allow), returns(Ask)], true, Deny),
    ] {
        let mut settings = Settings::new("/project");
        settings.allow_answers_prompts = opted_in;
        let mut ask = PermissionAsk::new("bash", &["ls"]);
        ask.set_status(initial);
        let decision = bus_with(settings, &plugins)
            .dispatch(&mut ask)
            .await
            .decision;
        assert_eq!(
            (decision, ask.status()),
            (expected, expected),
            "{initial} through {plugins:?}"
        );
    }
}

struct Hangs;

#[async_trait]
impl AsyncHandler<ToolCall> for Hangs {
    async fn handle(&self, _: &mut ToolCall) -> Result<Verdict, BoxError> {
        std::future::pending().await
    }
}

#[tokio::test]
async fn an_error_a_panic_or_a_timeout_denies() {
    let mut settings = Settings::new("/project");
    settings.limits.hook_timeout = Duration::from_millis(20);
    for (plugin, reason) in [
        (
            Plugin::new("p").on(|_: &mut ToolCall| Err::<(), _>("not now")),
            "not now",
        ),
        (
            Plugin::new("p").on(|_: &mut ShellCommand| Err::<(), _>("oops")),
            "p: shell.beforeExecute failed: oops",
        ),
        (
            Plugin::new("p").on::<ToolCall, ()>(|_| panic!("bug")),
            "p: tool.execute.before failed: it panicked: bug",
        ),
        (
            Plugin::new("p").on_async(Hangs),
            "p: tool.execute.before failed: timed out after 20ms",
        ),
    ] {
        let bus = bus_with(settings.clone(), &[plugin]);
        let verdict = bus.dispatch(&mut ToolCall::bash("ls")).await;
        assert_eq!(
            (verdict.decision, verdict.reason.as_deref()),
            (Decision::Deny, Some(reason))
        );
        assert_eq!(bus.stats("p").unwrap().errors, 1);
    }
}

#[tokio::test]
async fn nothing_blocks_the_config() {
    let bus = bus(&[
        Plugin::new("fails").on(|_: &mut Config| Err::<(), _>("no")),
        Plugin::new("denies").on(|_: &mut Config| Verdict::deny("no")),
        Plugin::new("adds")
            .on(|hook: &mut Config| drop(hook.config_mut().insert("a".into(), 1.into()))),
    ]);
    let mut config = Config::new(Default::default());
    assert_eq!(bus.dispatch(&mut config).await, Verdict::none());
    assert_eq!(config.config()["a"], 1);
}
