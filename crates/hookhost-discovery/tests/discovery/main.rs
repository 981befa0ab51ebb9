//! Discovery on real folders, each test with a home and a project of its own.

mod credentials;
mod entries;
mod errors;
mod folders;
mod isolation;
mod packages;
mod properties;
mod sandbox;
mod settings;
mod sources;
mod substitution;
mod trust;
mod variables;
mod worktrees;
