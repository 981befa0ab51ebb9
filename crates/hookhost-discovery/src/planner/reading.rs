//! Reading a config or a settings file, and going on if it is not whole.

use std::path::Path;

use super::Planner;
use crate::config::{self, Config, Document, Inputs, Substitution, isolate, settings};
use crate::{Error, Gap, Origin, OriginKind, SkipReason, files};

impl Planner<'_> {
    pub(super) fn add_settings(&mut self, kind: OriginKind, folder: &Path) -> Result<(), Error> {
        for path in settings::FILE_NAMES.map(|name| folder.join(name)) {
            let origin = Origin::new(kind, &path);
            let max_depth = self.discovery.max_depth;
            let rules = match self.read(&path, &origin, |_, it, _| settings::parse(it, max_depth)) {
                Ok(file) => {
                    if let Some(idle) = self.plan.settings.add(&file, kind) {
                        self.skip_file(&path, origin, SkipReason::Ignored(idle));
                    }
                    file.isolate
                }
                Err(error) if self.discovery.last_good.is_none() && !self.is_lent(&origin) => {
                    return Err(error);
                }
                Err(error) => {
                    self.plan.settings.assume_strictest();
                    self.skip_file(&path, origin, SkipReason::BrokenConfig(error));
                    self.assumed_rules(&path)
                }
            };
            self.add_rules(&path, kind, rules);
        }
        Ok(())
    }

    /// For a folder whose other settings, and whose faults, do not count.
    pub(super) fn add_only_isolation(&mut self, kind: OriginKind, folder: &Path) {
        for path in settings::FILE_NAMES.map(|name| folder.join(name)) {
            let (origin, max_depth) = (Origin::new(kind, &path), self.discovery.max_depth);
            let file = self.read(&path, &origin, |_, it, _| settings::parse(it, max_depth));
            let rules = file.map_or_else(|_| self.assumed_rules(&path), |it| it.isolate);
            self.add_rules(&path, kind, rules);
        }
    }

    fn assumed_rules(&self, broken: &Path) -> Vec<isolate::Rule> {
        let text = files::read_text(broken, self.discovery.max_config_size);
        isolate::assume(text.ok().flatten().as_deref())
    }

    fn add_rules(&mut self, path: &Path, kind: OriginKind, rules: Vec<isolate::Rule>) {
        let project = self.plan.worktree.as_ref().unwrap_or(&self.plan.directory);
        let bases = [self.environment.home(), project.as_path()];
        self.plan.settings.isolation.add(path, kind, rules, bases);
    }

    /// Goes on without a broken config, if the plan can.
    pub(super) fn pass_over(
        &mut self,
        path: &Path,
        origin: Origin,
        error: Error,
    ) -> Result<(), Error> {
        // A merge in progress in the main checkout must not stop the work here.
        if !self.is_lent(&origin) {
            if self.discovery.last_good.is_none() {
                return Err(error);
            }
            self.plan.gaps.push(Gap::Unread(error.clone()));
        }
        self.skip_file(path, origin, SkipReason::BrokenConfig(error));
        Ok(())
    }

    pub(super) fn read_config(&mut self, path: &Path, origin: &Origin) -> Result<Config, Error> {
        self.add_place(origin);
        self.read(path, origin, |planner, document, inputs| {
            planner.parse(document, origin, inputs)
        })
    }

    /// Reads a file with `parse`, or gives its last good reading if the file is not whole.
    fn read(
        &mut self,
        path: &Path,
        origin: &Origin,
        parse: impl FnOnce(&Self, Document<'_>, &mut Inputs) -> Result<Config, Error>,
    ) -> Result<Config, Error> {
        let mut inputs = Inputs::default();
        let text = inputs.read(path, self.discovery.max_config_size);
        if matches!(text, Ok(None)) && path.is_symlink() {
            let reason = SkipReason::Ignored("a link that leads nowhere");
            self.skip_file(path, origin.clone(), reason);
        }
        let mut config = text.and_then(|text| {
            let text = &text.unwrap_or_default();
            parse(self, Document { path, text }, &mut inputs)
        });
        let last_good = self.discovery.last_good.as_ref();
        if let Some(last_good) = last_good.filter(|_| self.bans.on_source(origin).is_none()) {
            let now = config.as_ref().map(|_| &inputs);
            if let Some((gap, (earlier, its_inputs))) = last_good.instead_of(path, now) {
                self.plan.gaps.push(gap);
                self.depend_on(std::mem::replace(&mut inputs, its_inputs.clone()));
                config = Ok(earlier.clone());
            }
            if let Ok(config) = &config {
                self.plan.last_good.keep(path, config, &inputs);
            }
        }
        self.depend_on(inputs);
        config
    }

    pub(super) fn parse(
        &self,
        document: Document<'_>,
        origin: &Origin,
        inputs: &mut Inputs,
    ) -> Result<Config, Error> {
        let allowed = self.bans.on_source(origin).is_none();
        let mut substitution = Substitution {
            environment: self.environment,
            base: &self.base_of(origin),
            pin: self.plan.pin.as_ref().filter(|_| origin.is_project()),
            limit: self.discovery.max_config_size,
            used: 0,
            inputs,
        };
        let substitution = allowed.then_some(&mut substitution);
        config::parse(document, self.discovery.max_depth, substitution)
    }

    pub(super) fn depend_on(&mut self, inputs: Inputs) {
        self.watch.extend(inputs.files);
        self.plan.variables.extend(inputs.variables);
    }
}
