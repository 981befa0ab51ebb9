#![doc = include_str!("../README.md")]
#![allow(unsafe_code, reason = "it is this crate's job")]

mod accounts;
mod built_ins;
pub mod bytecode_folder;
pub mod children;
mod crashes;
pub mod critical_section;
mod error;
mod handles;
mod heap;
mod interrupts;
mod monitor;
mod pages;
#[cfg(feature = "quickjs")]
pub mod quickjs;
mod running;
pub mod stack;
mod worker;

pub use crate::accounts::{Accounts, Shortage, Usage};
pub use crate::built_ins::BuiltIns;
pub use crate::crashes::{mapped_stack, panic_cause, panic_message};
pub use crate::error::LayoutError;
pub use crate::handles::lend;
pub use crate::heap::collect_garbage;
pub use crate::interrupts::interrupt;
pub use crate::monitor::Monitor;
pub use crate::pages::prefer_huge_pages;
pub use crate::running::RunningIsolate;
pub use crate::worker::{Worker, extension};
