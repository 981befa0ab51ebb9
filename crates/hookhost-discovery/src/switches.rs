//! The plugins that the user has switched off.

use std::collections::BTreeMap;
use std::mem::take;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::entry::Identity;
use crate::{
    Environment, Error, ErrorKind, Origin, OriginKind, Plan, SkipReason, Skipped, Source, files,
    stored,
};

const VERSION: u32 = 1;

/// `hookhost/disabled.json` under the data folder. Any number of processes may use it at once.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct SwitchStore {
    path: PathBuf,
}

/// What a [`SwitchStore`] holds.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SwitchedOff {
    version: u32,
    /// From each plugin's [key](Plan::switch_key) to the id that it had.
    pub plugins: BTreeMap<String, String>,
}

#[doc(hidden)]
impl Plan {
    /// What a plugin is switched by: a file's real path, or a package's name, which stays when its
    /// version changes. An approved copy has the key of its original.
    pub fn switch_key(&self, source: &Source) -> String {
        let key = match Identity::of(source) {
            Identity::RealFile(path) => path.to_string_lossy().into_owned(),
            Identity::Package(name) => Source::Package(name).to_string(),
        };
        let copies = (self.pin.iter()).flat_map(|it| [files::real_path(&it.copy), it.copy.clone()]);
        copies.fold(key, |key, copy| {
            key.replacen(&*copy.to_string_lossy(), "", 1)
        })
    }

    /// Whether this plugin is off. The administrator's never is, nor one that a program names.
    pub fn switches_off(&self, source: &Source, origin: &Origin) -> bool {
        let off = &self.switched_off.plugins;
        let is_the_users = !origin.is_managed() && origin.kind != OriginKind::Program;
        is_the_users && !off.is_empty() && off.contains_key(&self.switch_key(source))
    }
}

impl SwitchStore {
    /// The store of this environment's user. Nothing is created until a plugin is switched.
    pub fn new(environment: &Environment) -> Self {
        Self {
            path: environment.data_dir().join("hookhost/disabled.json"),
        }
    }

    /// The file that holds the list.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What is off.
    ///
    /// # Errors
    ///
    /// If the store is damaged or from a newer release.
    pub fn load(&self) -> Result<SwitchedOff, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let Some(text) = files::read_text(&self.path, u64::MAX)? else {
            return Ok(SwitchedOff::default());
        };
        let damaged = |cause: serde_json::Error| {
            let message = format!("the list of disabled plugins is damaged: {cause}");
            let fix = "repair it or delete it; meanwhile every plugin runs";
            Error::new(ErrorKind::Syntax, &self.path, message, fix)
        };
        let Header { version } = serde_json::from_str(&text).map_err(damaged)?;
        if version != VERSION {
            let message =
                format!("the list of disabled plugins has format {version}, not {VERSION}");
            let fix = "upgrade hookhost; meanwhile every plugin runs";
            return Err(Error::new(ErrorKind::Invalid, &self.path, message, fix));
        }
        serde_json::from_str(&text).map_err(damaged)
    }

    /// Switches the plugin with this [key](Plan::switch_key). Returns whether that changed anything.
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load), or if the store cannot be written.
    pub fn switch(&self, key: &str, id: &str, is_on: bool) -> Result<bool, Error> {
        let failed = |cause| Error::io(&self.path, &cause);
        let _one_writer = stored::lock(&self.path).map_err(failed)?;
        let mut off = self.load()?;
        let is_changed = match is_on {
            true => off.plugins.remove(key).is_some(),
            false => off.plugins.insert(key.into(), id.into()).is_none(),
        };
        if is_changed {
            off.version = VERSION;
            stored::save(&self.path, &off).map_err(failed)?;
        }
        Ok(is_changed)
    }

    /// Moves what is off among the plan's skipped. Ids are settled by then, so none changes with it.
    pub(crate) fn apply(&self, plan: &mut Plan) {
        plan.switched_off = self.load().unwrap_or_else(|error| {
            plan.skipped.push(Skipped {
                source: Source::File(self.path.clone()),
                origin: Origin::new(OriginKind::GlobalConfig, &self.path),
                reason: SkipReason::BrokenConfig(error),
            });
            SwitchedOff::default()
        });
        let (mut plugins, mut tools) = (take(&mut plan.plugins), take(&mut plan.tools));
        let mut stays = |id: &str, source: &Source, origin: &Origin| {
            let is_off = plan.switches_off(source, origin);
            plan.skipped.extend(is_off.then(|| Skipped {
                source: source.clone(),
                origin: origin.clone(),
                reason: SkipReason::SwitchedOff(id.into()),
            }));
            !is_off
        };
        plugins.retain(|it| stays(&it.id, &it.source, &it.origin));
        tools.retain(|it| stays(&it.id, &Source::File(it.path.clone()), &it.origin));
        (plan.plugins, plan.tools) = (plugins, tools);
    }
}
