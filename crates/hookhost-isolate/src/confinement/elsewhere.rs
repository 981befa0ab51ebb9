//! Systems on which nothing is enforced, and so only `confine: false` runs.

use super::{Confinement, Error};

pub(super) fn apply(confinement: &Confinement, _newest_landlock: i32) -> Result<(), Error> {
    if confinement.grants.confine {
        let why = "that takes Linux on x86-64 or ARM64";
        return Err(Error::Unsupported(why.into()));
    }
    confinement.reach.create()
}
