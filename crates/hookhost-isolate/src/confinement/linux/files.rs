//! The Landlock rules.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, make_bitflags, path_beneath_rules,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};

use crate::confinement::Error;
use crate::confinement::reach::Reach;

pub(super) fn restrict(reach: &Reach, abi: ABI) -> Result<(), Error> {
    let own = fs::canonicalize("/proc/self").map_err(Error::failed("read /proc"))?;
    // The kernel makes an entry of `/proc` anew once nothing holds it, and the rule would not follow.
    let fleeting = (reach.read.iter().chain([&own])).filter(|it| it.starts_with("/proc"));
    fleeting.map(File::open).for_each(std::mem::forget);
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
    let readable = reach.read.iter().filter_map(|it| rule(it, read, abi));
    let writable = reach.write().filter_map(|it| rule(it, write, abi));
    (ruleset.create()?)
        .add_rules(readable.chain(writable).map(Ok::<_, RulesetError>))?
        .add_rules(path_beneath_rules(["/proc/self", "/proc/self/exe"], read))?
        .add_rules(path_beneath_rules(Reach::devices(), write))?
        .restrict_self()
        .map(drop)
}

/// A path that cannot be opened gets no rule, and so stays closed. That includes a real path which
/// has since become a link, as an earlier worker of the same plugin could arrange.
fn rule(real: &Path, mut access: BitFlags<AccessFs>, abi: ABI) -> Option<PathBeneath<OwnedFd>> {
    let how = OFlags::PATH | OFlags::CLOEXEC;
    let file = openat2(CWD, real, how, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
    if !FileType::from_raw_mode(fstat(&file).ok()?.st_mode).is_dir() {
        access &= AccessFs::from_file(abi);
    }
    Some(PathBeneath::new(file, access))
}
