//! Lets one test run against both kinds of host.

use std::time::Duration;

use hookhost::hooks::ToolCall;
use hookhost::{Builder, Host, Limits, LocalHost, Payload, Verdict};

use crate::project::{Project, eventually, logs};

/// Declares a test for each kind of host, as `name::threaded` and `name::local`.
macro_rules! on_both_hosts {
    ($(async fn $name:ident($kind:ident) $body:block)*) => {$(
        async fn $name($kind: $crate::either::Kind) $body

        mod $name {
            #[tokio::test]
            async fn threaded() {
                super::$name($crate::either::Kind::Threaded).await;
            }

            #[tokio::test]
            async fn local() {
                super::$name($crate::either::Kind::Local).await;
            }
        }
    )*};
}
pub(crate) use on_both_hosts;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Threaded,
    Local,
}

impl Kind {
    /// A plugin id that the same test on the other kind of host does not share its log with.
    pub(crate) fn id(self, name: &str) -> String {
        format!("{name}-{self:?}").to_lowercase()
    }

    /// Starts the project with a healthy guard behind its plugins.
    pub(crate) async fn start(self, project: &Project, limits: Limits) -> Either {
        self.build(
            project
                .plugin("zz-guard", GUARD)
                .builder()
                .limits(limits)
                .strict(true),
        )
        .await
    }

    /// Like `start`, for a project with plugins that do not load.
    pub(crate) async fn start_leniently(self, project: &Project, limits: Limits) -> Either {
        self.build(project.plugin("zz-guard", GUARD).builder().limits(limits))
            .await
    }

    async fn build(self, builder: Builder) -> Either {
        match self {
            Self::Threaded => Either::Threaded(builder.build().await.unwrap()),
            Self::Local => Either::Local(builder.build_local().await.unwrap()),
        }
    }
}

/// It awaits a timer, so that an answer shows that the event loop still turns.
const GUARD: &str = r#"export default () => ({ permission: { async bash(command) {
    await new Promise((wake) => setTimeout(wake, 1))
    return command === "rm -rf /" ? "deny" : "allow"
} } })"#;

/// For tests that run into many deadlines. Their plugins do any slow work while they load.
pub(crate) fn impatient() -> Limits {
    let mut limits = Limits::default();
    limits.hook_timeout = Duration::from_millis(700);
    limits
}

/// A plugin whose hook runs the case that the command names, with `args` in scope.
pub(crate) fn cases(prelude: &str, cases: &[(&str, &str)]) -> String {
    let cases = cases
        .iter()
        .map(|(name, code)| format!("{name:?}: (args, output) => {{ {code} }},\n"));
    format!(
        "{prelude}
        const cases = {{ __proto__: null, {} }}
        export default () => ({{
            'tool.execute.before': (_, output) => cases[output.args.command]?.(output.args, output),
        }})",
        cases.collect::<String>()
    )
}

pub(crate) enum Either {
    Threaded(Host),
    Local(LocalHost),
}

impl Either {
    /// Its futures must be awaited under [`drive`](Self::drive).
    pub(crate) fn host(&self) -> &Host {
        match self {
            Self::Threaded(host) => host,
            Self::Local(local) => local.handle(),
        }
    }

    pub(crate) async fn drive<F: Future>(&self, future: F) -> F::Output {
        match self {
            Self::Threaded(_) => future.await,
            Self::Local(local) => local.run_until(future).await,
        }
    }

    pub(crate) async fn dispatch(&self, hook: &mut impl AsMut<Payload>) -> Verdict {
        match self {
            Self::Threaded(host) => host.dispatch(hook).await,
            Self::Local(local) => local.dispatch(hook).await,
        }
    }

    pub(crate) async fn bash(&self, command: &str) -> Verdict {
        self.dispatch(&mut ToolCall::bash(command)).await
    }

    pub(crate) async fn shutdown(&self) {
        self.drive(self.host().shutdown()).await;
    }

    pub(crate) async fn assert_passes(&self, command: &str) {
        let verdict = self.bash(command).await;
        assert!(!verdict.is_deny(), "{command}: {verdict:?}");
    }

    pub(crate) async fn assert_denied(&self, command: &str, by: &str, cause: &str) {
        let verdict = self.bash(command).await;
        let is_explained = verdict.reason.as_ref().is_some_and(|it| it.contains(cause));
        assert!(
            verdict.is_deny() && verdict.by.as_deref() == Some(by) && is_explained,
            "{command}: expected {by} to deny with {cause:?}, but got {verdict:?}"
        );
    }

    /// The healthy guard gives both of its answers.
    pub(crate) async fn assert_guarded(&self, after: &str) {
        let (harmless, harmful) = (self.bash("ls").await, self.bash("rm -rf /").await);
        assert!(!harmless.is_deny(), "after {after}: {harmless:?}");
        assert!(
            harmful.is_deny() && harmful.by.as_deref() == Some("zz-guard"),
            "after {after}: {harmful:?}"
        );
    }

    /// Waits until `plugin` has logged `text` this many times.
    pub(crate) async fn until_logged(&self, plugin: &str, text: &str, times: usize) {
        let count = || logs(plugin).iter().filter(|it| it.contains(text)).count();
        let waiting = self.drive(eventually(async || count() >= times));
        let logged = tokio::time::timeout(Duration::from_secs(25), waiting).await;
        assert!(
            logged.is_ok(),
            "no {text:?} ({times}) in {:#?}",
            logs(plugin)
        );
    }
}
