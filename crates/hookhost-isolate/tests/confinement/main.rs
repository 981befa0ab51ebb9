//! The confinement alone, around ordinary programs.

#![cfg(target_os = "linux")]

mod cell;
mod files;
mod processes;
mod refusals;
mod sockets;
