//! For every plugin, which version judges now, and why.
//!
//! [`judge`] is the state machine, and [`vet`] keeps half-saved versions out of it. [`roster`]
//! says which earlier state a plugin continues from, and who stays although no config or folder
//! names it any more. [`memory`] carries what each guarded to the next host, and [`stand_in`] denies
//! that while no version can judge it.

pub(crate) mod judge;
pub(crate) mod memory;
pub(crate) mod roster;
pub(crate) mod stand_in;
pub(crate) mod version;
pub(crate) mod vet;
