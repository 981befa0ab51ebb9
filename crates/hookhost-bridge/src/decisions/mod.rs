//! Following each action to its decision, for whoever keeps the record and the user's allowances.

mod action;
mod allowed;
mod trial;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hookhost::Verdict;

pub use self::action::Action;
pub(crate) use self::action::Step;
pub(crate) use self::trial::{Trial, Trials};

/// Keeps the record of decisions, and the allowances that the user has given.
pub trait Clerk: Send + Sync + 'static {
    /// An agent has sent a message of this session.
    fn heard_from(&self, agent: &str, session: &str);

    /// Uses up the allowance for this action, if there is one, and gives the id that it was for.
    fn take_allowance(&self, action: &Action) -> Option<String>;

    /// Gives the id under which the ruling can be found, unless it could not be kept.
    fn record(&self, action: &Action, ruling: &Ruling) -> Option<String>;
}

/// What became of an [`Action`].
#[derive(Debug, Default)]
pub struct Ruling {
    /// The action's subject or, if it names none, the first that guards were asked about.
    pub subject: Option<String>,
    /// As it took effect: a question that nobody could be asked is a denial.
    pub verdict: Verdict,
    /// Whether an allowance would get the action past this verdict.
    pub can_be_allowed: bool,
    /// Whether an administrator's plugin denied it.
    pub is_mandatory: bool,
    /// The allowance that it used, and the first objection that this lifted.
    pub lifted: Option<(String, Verdict)>,
    /// The longest time of each plugin that was slow.
    pub slow: BTreeMap<Arc<str>, Duration>,
    /// How long it took to decide.
    pub time: Duration,
}
