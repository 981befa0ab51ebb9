//! Installing, repairing, updating and pinning one package in the cache.

use std::path::Path;
use std::sync::Arc;

use super::{Check, Store, Update, absolute, note_if_still_shared};
use crate::config::Choices;
use crate::error::Error;
use crate::files;
use crate::installer::Job;
use crate::locks::{Guide, Pins};
use crate::manifest::Dependencies;
use crate::spec::{PackageSpec, Source};
use crate::staging::Staging;
use crate::trees::{Installed, Target};

impl Store {
    /// What `spec` was installed as, if it was. This makes no request.
    pub fn installed(&self, spec: &PackageSpec) -> Option<Installed> {
        let choices = self.project_choices().ok()?;
        let found = self.trees.find(&self.key(spec, &choices).ok()?);
        found.or_else(|| {
            let dates = String::new();
            let key = self.key(spec, &Choices { dates, ..choices }).ok()?;
            self.trees.find_undated(&key)
        })
    }

    /// Installs `spec` unless it is installed, and repairs it if a file was lost or changed. A tag
    /// or range keeps its version until [`update`](Self::update).
    pub async fn install(&self, spec: &PackageSpec) -> Result<Installed, Error> {
        Ok(self.provide(spec, Check::EveryFile).await?.0)
    }

    /// Like [`install`](Self::install), and tells whether anything had to be installed.
    #[doc(hidden)]
    pub async fn provide(
        &self,
        spec: &PackageSpec,
        check: Check,
    ) -> Result<(Installed, bool), Error> {
        let Some(installed) = self.installed(spec) else {
            return Ok((self.resolve(spec, None).await?, true));
        };
        if installed.may_be_shared() {
            let tree = installed.clone();
            note_if_still_shared(files::blocking(move || tree.unshare()).await);
        }
        if check == Check::Presence {
            return Ok((installed, false));
        }
        if installed.lacks_an_optional_package()
            && !self.is_offline(&self.config(None)?)
            && let Ok(fuller) = self.resolve(spec, Some(&installed)).await
            && fuller != installed
        {
            return Ok((fuller, true));
        }
        let tree = installed.clone();
        let is_whole = move || Ok(tree.inventory().map(|it| it.matches(&tree.node_modules())));
        match files::blocking(is_whole).await? {
            Some(true) => Ok((installed, false)),
            Some(false) => self.rebuild(spec, &installed).await,
            // Only a second copy can show what it lacks. Without one, it is taken to be whole.
            None => Ok((self.rebuild(spec, &installed).await).unwrap_or((installed, false))),
        }
    }

    /// Resolves `spec` afresh and installs the result. If that fails, the old version stays in use.
    pub async fn update(&self, spec: &PackageSpec) -> Result<Update, Error> {
        self.refuse_update_offline(spec)?;
        let previous = self.installed(spec).map(|installed| installed.version);
        Ok(Update {
            previous,
            installed: self.resolve(spec, None).await?,
        })
    }

    /// The tree of `spec` for a lock file, with the versions that are installed if it is.
    #[doc(hidden)]
    pub async fn pin(&self, spec: &PackageSpec) -> Result<Pins, Error> {
        let guide = self.installed(spec).map(|it| Guide::like(&it.root));
        self.pin_by(spec, guide.unwrap_or_default()).await
    }

    /// The tree of `spec` for a lock file, resolved afresh.
    #[doc(hidden)]
    pub async fn pin_newest(&self, spec: &PackageSpec) -> Result<Pins, Error> {
        self.refuse_update_offline(spec)?;
        self.pin_by(spec, Guide::default()).await
    }

    async fn pin_by(&self, spec: &PackageSpec, guide: Guide) -> Result<Pins, Error> {
        let (subject, wanted) = (spec.to_string(), Dependencies::only(&self.anchor(spec)));
        let job = self.job(&subject, wanted, guide, self.config(None)?);
        let tree = self.in_time(&subject, self.native.pin(job)).await?;
        Ok(Pins(Arc::new(tree)))
    }

    fn refuse_update_offline(&self, spec: &PackageSpec) -> Result<(), Error> {
        match self.is_offline(&self.config(None)?) && !matches!(spec.source, Source::Path(_)) {
            true => Err(Error::Offline {
                missing: format!("the newest {spec}"),
            }),
            false => Ok(()),
        }
    }

    async fn resolve(
        &self,
        spec: &PackageSpec,
        like: Option<&Installed>,
    ) -> Result<Installed, Error> {
        let subject = spec.to_string();
        // What a lock refuses is no install that has begun.
        self.locked(spec)?;
        self.supervise(&subject, async {
            // Taken first, so that a local folder that changes meanwhile is copied again.
            let choices = self.project_choices()?;
            let key = self.key(spec, &choices)?;
            let job = self.package_job(spec, like)?;
            let mut origin = choices.registries + self.pins_digest(spec)?.as_str();
            if let Source::Registry { package, .. } = &spec.source {
                let registries = job.settings.config.registries()?;
                origin += registries.get_registry_url(package).as_str();
            }
            let staging = self.stage(job, self.trees.own_folder()).await?;
            Ok(self
                .publish(staging, spec, key, Target::Own(origin))
                .await?
                .0)
        })
        .await
    }

    /// Builds the installed versions again, from earlier downloads if they give what it had.
    async fn rebuild(
        &self,
        spec: &PackageSpec,
        installed: &Installed,
    ) -> Result<(Installed, bool), Error> {
        let subject = spec.to_string();
        let is_as_before = |staging: &Staging| {
            let staged = staging.tree().join("node_modules");
            installed.inventory().is_none_or(|it| it.matches(&staged))
        };
        self.supervise(&subject, async {
            let key = self.key(spec, &self.project_choices()?)?;
            let job = self.package_job(spec, Some(installed))?;
            let (is_offline, mut offline) = (job.offline(), job.clone());
            offline.settings.offline = true;
            let staging = match self.stage(offline, self.trees.own_folder()).await {
                Ok(staging) if is_offline || is_as_before(&staging) => staging,
                _ => self.stage(job, self.trees.own_folder()).await?,
            };
            // The downloads of earlier releases have no inventory, and may have lost the same file.
            let staged = staging.tree().join("node_modules");
            if is_offline && (installed.inventory()).is_some_and(|it| it.shows_damage_in(&staged)) {
                let missing = subject.clone();
                return Err(Error::Offline { missing });
            }
            self.publish(staging, spec, key, Target::Repair(installed.clone()))
                .await
        })
        .await
    }

    /// The job for `spec` as its lock has it, or else with the versions of `like`.
    fn package_job(&self, spec: &PackageSpec, like: Option<&Installed>) -> Result<Job, Error> {
        let guide = self
            .locked(spec)?
            .or_else(|| Some(Guide::like(&like?.root)));
        let mut wanted = self.anchor(spec);
        if let Some(like) = like {
            wanted = wanted.pinned_to(&like.version);
        }
        let (wanted, config) = (Dependencies::only(&wanted), self.config(None)?);
        Ok(self.job(&spec.to_string(), wanted, guide.unwrap_or_default(), config))
    }

    async fn publish(
        &self,
        staging: Staging,
        spec: &PackageSpec,
        key: String,
        target: Target,
    ) -> Result<(Installed, bool), Error> {
        let (spec, trees) = (self.anchor(spec), self.trees.clone());
        files::blocking(move || trees.publish(&staging, &spec, &key, &target)).await
    }

    fn locked(&self, spec: &PackageSpec) -> Result<Option<Guide>, Error> {
        self.lockfile.as_ref().map(|it| it.guide(spec)).transpose()
    }

    /// Of what the lock has for `spec`. Without a lock, it is empty.
    fn pins_digest(&self, spec: &PackageSpec) -> Result<String, Error> {
        let Some(guide) = self.locked(spec)? else {
            return Ok(String::new());
        };
        let text = serde_json::to_vec(&guide.tree).map_err(|error| Error::failed(&error))?;
        Ok(files::digest(text))
    }

    fn anchor(&self, spec: &PackageSpec) -> PackageSpec {
        match (&spec.source, &self.project) {
            (Source::Path(_), Some(project)) => spec.clone().relative_to(project),
            (Source::Path(_), None) => spec.clone().relative_to(&absolute(Path::new("."))),
            _ => spec.clone(),
        }
    }

    /// Names a spec's record. What a project's `.npmrc` or lock chooses must not reach others.
    fn key(&self, spec: &PackageSpec, choices: &Choices) -> Result<String, Error> {
        let (fingerprint, pins) = (
            files::fingerprint(&self.anchor(spec))?,
            self.pins_digest(spec)?,
        );
        let Choices { registries, dates } = choices;
        Ok(files::digest(format!(
            "{fingerprint}{registries}{dates}{pins}"
        )))
    }

    fn project_choices(&self) -> Result<Choices, Error> {
        let project = self
            .project
            .as_deref()
            .filter(|project| Some(*project) != self.home.as_deref());
        project.map_or(Ok(Choices::default()), |project| {
            Choices::made_in(project, &self.env)
        })
    }
}
