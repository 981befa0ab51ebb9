//! Which plugins are isolated, and with what: the `isolate` keys of all settings files together.

mod grants;
mod notes;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use grants::Grants;
pub use notes::IsolationNote;
pub(crate) use notes::notes;

use crate::config::isolate::{EVERY, Rule};
use crate::entry::{self, Identity};
use crate::{Origin, OriginKind, Plan, SkipReason, Source, files, ids};

/// What the settings files say about isolation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Isolation {
    files: Vec<File>,
    /// From each id to the name that it was made of, which a clash does not change.
    pub(crate) names: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct File {
    path: PathBuf,
    owner: Owner,
    rules: Vec<Rule>,
}

/// Whose a plugin or a settings file is, the least in authority first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Project,
    /// The user's, unless a project has set the variable that brings it in.
    Variable,
    User,
    Administrator,
}

impl From<OriginKind> for Owner {
    fn from(kind: OriginKind) -> Self {
        use OriginKind as Kind;
        match kind {
            Kind::ProjectConfig | Kind::ProjectFolder => Self::Project,
            Kind::CustomConfig | Kind::CustomFolder | Kind::InlineConfig => Self::Variable,
            Kind::GlobalConfig | Kind::GlobalFolder | Kind::Program => Self::User,
            Kind::ManagedConfig => Self::Administrator,
        }
    }
}

impl Isolation {
    /// Takes in the keys that the program has set.
    pub(crate) fn add_programs(&mut self, keys: &[(String, Grants)], bases: [&Path; 2]) {
        let rule = |(key, grants)| Rule {
            key,
            grants,
            line: None,
        };
        let rules = keys.iter().cloned().map(rule).collect();
        self.add("the program".as_ref(), OriginKind::Program, rules, bases);
    }

    /// Takes in the rules of the file at `path`, whose paths start at `home` or `project`.
    pub(crate) fn add(
        &mut self,
        path: &Path,
        kind: OriginKind,
        mut rules: Vec<Rule>,
        [home, project]: [&Path; 2],
    ) {
        for Rule { grants, .. } in &mut rules {
            for path in grants.read.iter_mut().chain(&mut grants.write) {
                *path = match path.strip_prefix("~") {
                    Ok(rest) => files::resolve(home, rest),
                    Err(_) => files::resolve(project, &*path),
                };
            }
        }
        if !rules.is_empty() {
            self.files.push(File {
                path: path.to_owned(),
                owner: kind.into(),
                rules,
            });
        }
    }
}

/// A plugin or a tool file, as the rules see it.
struct Subject {
    id: String,
    /// Each id that it has or could come to have, so that a newcomer of the same name frees nobody.
    names: Vec<String>,
    package: Option<String>,
    owner: Owner,
}

impl Subject {
    fn new(plan: &Plan, id: &str, source: &Source, origin: &Origin) -> Self {
        let name = (plan.settings.isolation.names.get(id)).map_or(id, String::as_str);
        let identity = Identity::of(source);
        // To list another's plugin again does not make it one's own.
        let earlier = plan.skipped.iter().filter(|it| {
            matches!(
                it.reason,
                SkipReason::Duplicate(_) | SkipReason::Overridden(_)
            ) && Identity::of(&it.source) == identity
        });
        let kinds = Vec::from_iter(earlier.map(|it| it.origin.kind).chain([origin.kind]));
        let original = match source {
            Source::File(path) => Source::File(plan.original(path)),
            package => package.clone(),
        };
        let forms = (kinds.iter()).flat_map(|kind| ids::forms(name, &original, *kind));
        Self {
            id: id.into(),
            names: forms.chain([id.into()]).collect(),
            package: match identity {
                Identity::Package(name) => Some(name),
                Identity::RealFile(_) => None,
            },
            owner: (kinds.into_iter().map(Owner::from)).fold(Owner::Project, Owner::max),
        }
    }

    fn all(plan: &Plan) -> Vec<Self> {
        let plugins =
            (plan.plugins.iter()).map(|it| Self::new(plan, &it.id, &it.source, &it.origin));
        let tools = (plan.tools.iter())
            .map(|it| Self::new(plan, &it.id, &Source::File(it.path.clone()), &it.origin));
        plugins.chain(tools).collect()
    }

    /// A version in the key is passed over, or an update would end the isolation.
    fn answers_to(&self, key: &str) -> bool {
        self.names.iter().any(|it| it == key)
            || self.package.is_some() && self.package.as_deref() == entry::package_name(key)
    }

    /// Only the administrator isolates the administrator's plugins.
    fn heeds(&self, file: &File) -> bool {
        self.owner != Owner::Administrator || file.owner == Owner::Administrator
    }

    /// What one file grants it, if that isolates it.
    fn grants_in(&self, file: &File, plan: &Plan) -> Option<Grants> {
        let own = Vec::from_iter(file.rules.iter().filter(|it| self.answers_to(&it.key)));
        // A plugin that takes the name of its better must not get out from under `*` by that.
        let is_borrowed = |rule: &&Rule| {
            (Self::all(plan).iter()).any(|it| it.owner > self.owner && it.answers_to(&rule.key))
        };
        let every = (file.rules.iter().find(|it| it.key == EVERY))
            .filter(|_| own.is_empty() || own.iter().any(is_borrowed));
        let all = own.into_iter().chain(every).map(|it| it.grants.clone());
        all.reduce(|one, other| one.intersection(&other))
    }

    /// What the files whose owner is `chosen` grant it together.
    fn grants_from(&self, plan: &Plan, chosen: impl Fn(Owner) -> bool) -> Option<Grants> {
        (plan.settings.isolation.files.iter())
            .filter(|file| chosen(file.owner) && self.heeds(file))
            .filter_map(|file| self.grants_in(file, plan))
            .reduce(|one, other| one.intersection(&other))
    }

    fn grants(&self, plan: &Plan) -> Option<Grants> {
        let own = self.grants_from(plan, |it| it >= self.owner);
        let Some(imposed) = self.grants_from(plan, |it| it < self.owner) else {
            return own;
        };
        // A project may keep the user's guard from files and the network, but not from its job.
        let own = own.unwrap_or_else(|| Grants::default().confine(false));
        let grants = own.intersection(&imposed);
        Some(grants.change(own.may_change()).memory(own.memory))
    }
}

impl Plan {
    /// What the settings grant the plugin or tool file with this id, source and origin, or `None`
    /// if they do not isolate it. Paths in the grants are absolute. The plugin need not be in this
    /// plan, so this also answers for one that is kept from an earlier plan.
    pub fn grants(&self, id: &str, source: &Source, origin: &Origin) -> Option<Grants> {
        if self.settings.isolation.files.is_empty() {
            return None;
        }
        Subject::new(self, id, source, origin).grants(self)
    }
}
