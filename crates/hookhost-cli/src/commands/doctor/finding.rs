//! What `doctor` can find. `docs/doctor.md` has a row for each kind.

use serde::Serialize;
use serde_json::{Value, json};

use crate::agents::settings::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    NotSetUp,
    Elsewhere,
    Ignored,
    Unapproved,
    Narrowed,
    Unproven,
    MissingProgram,
    NoAnswer,
    Untrusted,
    Variable,
    FailedPlugin,
    NoGuard,
    Outdated,
    Impatient,
    DeniesAll,
    PluginWarning,
    ChangesWait,
    PinIgnored,
    DisabledPlugin,
    SlowPlugin,
    Unconfined,
    IsolateKey,
    Unprotected,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Finding {
    pub(super) kind: Kind,
    pub(super) problem: Problem,
    /// Whether the agent counts as unguarded because of it. If not, it is a warning.
    pub(super) is_fault: bool,
}

impl Kind {
    pub(super) fn fault(self, problem: Problem) -> Finding {
        Finding {
            is_fault: true,
            ..self.warning(problem)
        }
    }

    pub(super) fn warning(self, problem: Problem) -> Finding {
        Finding {
            kind: self,
            problem,
            is_fault: false,
        }
    }

    /// Whether a hook with this fault blocks the agent, so that no other hook makes up for it.
    pub(super) fn blocks(self) -> bool {
        matches!(self, Self::MissingProgram | Self::NoAnswer)
    }
}

impl Finding {
    pub(super) fn to_json(&self) -> Value {
        let mut finding = self.problem.to_json();
        finding["kind"] = json!(self.kind);
        finding["severity"] = json!(if self.is_fault { "error" } else { "warning" });
        finding
    }
}
