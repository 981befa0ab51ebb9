//! The installers and the store, against a registry on loopback.

mod bun;
mod cache;
mod damage;
mod failures;
mod folders;
mod npmrc;
mod registry;
mod specs;
mod trees;
mod world;
