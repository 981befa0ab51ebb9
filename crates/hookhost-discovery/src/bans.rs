//! Which sources may not be evaluated, and why: the scope, trust, and variables.

use std::path::{Path, PathBuf};

use crate::checkouts::Checkouts;
use crate::{
    Discovery, Environment, Error, Origin, OriginKind, Scope, Settings, SkipReason, Standing,
    TrustStore, layout,
};

const NO_PROJECT: &str = "OPENCODE_DISABLE_PROJECT_CONFIG";
const NO_PLUGINS: &str = "OPENCODE_PURE";

pub(crate) struct Bans<'a> {
    environment: &'a Environment,
    checkouts: Option<&'a Checkouts>,
    scope: Scope,
    project: Option<SkipReason>,
    main_checkout: Option<SkipReason>,
    abandoned_global: Option<PathBuf>,
}

impl<'a> Bans<'a> {
    pub(crate) fn new(
        discovery: &Discovery,
        environment: &'a Environment,
        root: &Path,
        checkouts: Option<&'a Checkouts>,
        is_pinned: bool,
    ) -> Result<Self, Error> {
        let ban = |checkout: &Path| {
            let store = TrustStore::new(environment);
            Ok::<_, Error>(if environment.is_on(NO_PROJECT) {
                Some(SkipReason::Disabled(NO_PROJECT))
            } else if !discovery.scope.has_project() {
                Some(SkipReason::Untrusted)
            } else if !discovery.require_trust || is_pinned {
                None
            } else if store.is_trusted(checkout)? {
                Settings::requiring_pins(environment).map(|_| SkipReason::Untrusted)
            } else {
                Some(why_untrusted(environment, checkout))
            })
        };
        let project = ban(root)?;
        Ok(Self {
            environment,
            checkouts,
            scope: discovery.scope,
            main_checkout: match (&project, checkouts) {
                (None, Some(checkouts)) => ban(&checkouts.main)?,
                _ => project.clone(),
            },
            project,
            abandoned_global: layout::abandoned_global(environment),
        })
    }

    /// Why nothing from this place may be evaluated.
    pub(crate) fn on_source(&self, origin: &Origin) -> Option<SkipReason> {
        use OriginKind::{GlobalConfig, GlobalFolder, ManagedConfig};
        let is_abandoned = (self.abandoned_global.as_ref().zip(origin.file.as_ref()))
            .is_some_and(|(folder, file)| file.starts_with(folder));
        match origin.kind {
            GlobalConfig | GlobalFolder | ManagedConfig if self.scope == Scope::NoGlobal => {
                Some(SkipReason::Ignored("global sources are left out"))
            }
            GlobalConfig | GlobalFolder if is_abandoned => {
                Some(SkipReason::Redirected("XDG_CONFIG_HOME"))
            }
            _ if self.checkouts.is_some_and(|it| it.lends(origin)) => self.main_checkout.clone(),
            _ if origin.is_project() => self.project.clone(),
            _ => None,
        }
    }

    /// Why no plugin from this place may load. A project can set an agent's variables, so none
    /// overrules the administrator or the program.
    pub(crate) fn on_plugins(&self, origin: &Origin) -> Option<SkipReason> {
        let is_exempt = matches!(origin.kind, OriginKind::ManagedConfig | OriginKind::Program);
        (!is_exempt && self.environment.is_on(NO_PLUGINS))
            .then_some(SkipReason::Disabled(NO_PLUGINS))
    }

    pub(crate) fn allow_main_checkout(&self) -> bool {
        self.main_checkout.is_none()
    }
}

/// Trusting the project again would not help if the agent's variables hide the user's decisions.
fn why_untrusted(environment: &Environment, checkout: &Path) -> SkipReason {
    let usual = TrustStore::new(&Environment::with_home(environment.home()));
    match usual.standing(checkout) {
        Ok((Standing::Trusted | Standing::Pinned, _))
            if !TrustStore::new(environment).path().exists() =>
        {
            SkipReason::Redirected("XDG_DATA_HOME")
        }
        _ => SkipReason::Untrusted,
    }
}
