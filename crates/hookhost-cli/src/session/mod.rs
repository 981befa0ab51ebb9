//! Sessions: JSON Lines files of the hooks and tool calls that an agent makes.

pub(crate) mod difference;
pub(crate) mod expect;
mod folders;
mod json;
mod keys;
mod line;
mod mistakes;
mod operations;
mod outcome;
mod outside;
mod reader;
mod recorder;
mod replies;

pub(crate) use self::line::{Action, Line};
pub(crate) use self::mistakes::Mistake;
pub(crate) use self::outcome::Outcome;
pub(crate) use self::outside::{Calls, Outside};
pub(crate) use self::reader::Reader;
pub(crate) use self::recorder::Recorder;
pub(crate) use self::replies::Replies;

/// What is wrong with a line, and what to do about it.
#[derive(Debug)]
pub(crate) struct Fault {
    problem: String,
    fix: String,
}

impl Fault {
    fn new(problem: impl ToString, fix: impl Into<String>) -> Self {
        Self {
            problem: problem.to_string(),
            fix: fix.into(),
        }
    }

    /// The error for this fault on line `number` of `file`.
    pub(crate) fn at(self, file: &str, number: usize) -> miette::Report {
        let problem = crate::terminal::excerpt(&self.problem, 400);
        miette::miette!(help = self.fix, "{file}, line {number}: {problem}")
    }
}
