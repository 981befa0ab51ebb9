//! The installers and the store, against a registry on loopback.

mod bun;
mod cache;
mod damage;
mod failures;
mod folders;
mod lockfile;
mod npmrc;
mod optional;
mod package_lock;
mod patience;
mod registry;
mod specs;
mod trees;
mod versions;
mod world;
