//! From options to a plan, its packages and a running host.

use std::path::PathBuf;
use std::time::SystemTime;

use futures::future::join_all;
use hookhost_discovery::{Discovery, Gap, LastGood, Plan, Source};

use super::Builder;
use crate::core::Core;
use crate::packages::Packages;
use crate::{Error, Host, Installation, scripts};

impl Builder {
    /// What would be loaded. This runs and installs nothing.
    ///
    /// # Errors
    /// If the directory, a project config or the trust store cannot be read.
    pub fn plan(&self) -> Result<Plan, Error> {
        Ok(self.discovery().run()?)
    }

    /// The plan to start with.
    pub(crate) fn first_plan(&self) -> Result<Plan, Error> {
        if let Some(name) = self.variables.first_invalid() {
            return Err(Error::InvalidVariable(name.to_owned()));
        }
        let plan = self.plan_with(LastGood::default())?;
        match plan.gaps.first() {
            Some(Gap::Unread(error)) if !self.outlasts_broken_config => Err(error.clone().into()),
            _ => Ok(plan),
        }
    }

    /// A plan that, with guards remembered, takes configs that are not whole from `last_good`.
    pub(crate) fn plan_with(&self, last_good: LastGood) -> Result<Plan, hookhost_discovery::Error> {
        match self.remember_guards {
            true => self.discovery().last_good(last_good).run(),
            false => self.discovery().run(),
        }
    }

    fn discovery(&self) -> Discovery {
        let add = |discovery: Discovery, (source, options)| discovery.plugin(source, options);
        (self.named.iter().cloned()).fold(self.discovery_in(self.directory.clone()), add)
    }

    pub(crate) fn discovery_in(&self, directory: PathBuf) -> Discovery {
        let isolate = |discovery: Discovery, (id, grants)| discovery.isolate(id, grants);
        (self.isolated.iter().cloned())
            .fold(Discovery::new(directory), isolate)
            .environment(self.environment.clone())
            .scope(self.scope)
            .only(self.only.clone())
            .require_trust(self.require_trust)
            .max_config_size(self.limits.max_config_size as u64)
            .max_depth(self.limits.max_depth)
    }

    /// The version that a package spec of `plan` is installed at. This makes no request.
    #[doc(hidden)]
    pub fn installed_version(&self, plan: &Plan, spec: &str) -> Option<String> {
        self.packages_of(plan)
            .installed(spec)
            .map(|package| package.version)
    }

    /// Installs what is missing, repairs what is damaged, and runs nothing.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan). A failed install is an item of the result.
    pub async fn install(&self) -> Result<Vec<Installation>, Error> {
        let plan = self.plan()?;
        Ok(self.packages_of(&plan).repair(&plan).await)
    }

    /// The part of [`Host::update`] that runs nothing.
    ///
    /// # Errors
    /// As for that.
    #[doc(hidden)]
    pub async fn update_packages(&self, name: Option<&str>) -> Result<Vec<Installation>, Error> {
        let plan = self.plan()?;
        let packages = self.packages_of(&plan);
        let specs = plan
            .plugins
            .iter()
            .filter_map(|plugin| match &plugin.source {
                Source::Package(spec) => {
                    let installed = packages.installed(spec).map(|package| package.name);
                    let names = [Some(&plugin.id), Some(spec), installed.as_ref()];
                    name.is_none_or(|name| names.iter().flatten().any(|known| *known == name))
                        .then_some(spec)
                }
                _ => None,
            });
        let updates = join_all(specs.map(|spec| packages.update(spec))).await;
        if let Some(name) = name.filter(|_| updates.is_empty()) {
            return Err(Error::UnknownPackage(name.to_owned()));
        }
        Ok(updates)
    }

    /// Discovers, installs and loads the plugins, with the engine on a thread of its own. That
    /// thread starts only if there is a JavaScript plugin.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan), or if a plugin fails and the host is [`strict`](Self::strict).
    pub async fn build(self) -> Result<Host, Error> {
        let (began, plan) = (SystemTime::now(), self.first_plan()?);
        let core = Core::new(self, &plan, scripts::threaded);
        core.start(plan, began).await?;
        Ok(Host(core))
    }
}
