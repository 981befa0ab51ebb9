//! The Landlock rules.

use std::fs::File;
use std::io;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, make_bitflags, path_beneath_rules,
};

use crate::confinement::Error;
use crate::confinement::reach::Reach;

const OWN_PROCESS: &str = "/proc/self";

pub(super) fn restrict(reach: &Reach, abi: ABI) -> Result<(), Error> {
    // The kernel makes a process's folder anew once nothing holds it, and the rule would not follow.
    std::mem::forget(File::open(OWN_PROCESS).map_err(Error::failed("read /proc"))?);
    (enforce(reach, abi).map_err(io::Error::other)).map_err(Error::failed("apply Landlock"))
}

fn enforce(reach: &Reach, abi: ABI) -> Result<(), RulesetError> {
    let (all, read) = (AccessFs::from_all(abi), AccessFs::from_read(abi));
    // Sockets that the plugin has made itself need no right.
    let never = make_bitflags!(AccessFs::{MakeChar | MakeBlock | IoctlDev | ResolveUnix});
    let write = all & !never;

    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut ruleset = strict.handle_access(all)?;
    if abi >= ABI::V6 {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    // A path that cannot be opened gets no rule, and so stays closed.
    (ruleset.create()?)
        .add_rules(path_beneath_rules(&reach.read, read))?
        .add_rules(path_beneath_rules([OWN_PROCESS, "/proc/self/exe"], read))?
        .add_rules(path_beneath_rules(reach.write(), write))?
        .add_rules(path_beneath_rules(Reach::devices(), write))?
        .restrict_self()
        .map(drop)
}
