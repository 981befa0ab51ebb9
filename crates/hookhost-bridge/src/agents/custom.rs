//! The plugins' own tools, when an agent's hook reports a call of them.

use hookhost::Host;
use serde_json::Value;

use super::call::Call;
use super::settings::SERVER;
use super::tools::Kind;
use super::{Message, Moment};
use crate::Bridge;
use crate::mcp::expected::{Caller, Signature};
use crate::mcp::names::own_name;

impl Call<'_> {
    /// Gives a call of our MCP server the name that the tool has in its plugin.
    pub(super) fn recognising_tools_of(mut self, host: &Host) -> Self {
        let spelled = self.tool.strip_prefix(SERVER);
        let spelled = spelled.and_then(|rest| rest.strip_prefix(['_', '-']));
        let spelled = spelled.filter(|_| matches!(self.kind, Kind::Mcp));
        if let Some(tool) = spelled.and_then(|spelled| own_name(host.tools(), spelled)) {
            (self.tool, self.kind) = (tool, Kind::Custom);
        }
        self
    }

    /// Not every agent names the server, so an MCP tool with a custom tool's name may be that one.
    fn may_be_custom(&self, host: &Host) -> bool {
        match self.kind {
            Kind::Custom => true,
            Kind::Mcp => host.tools().iter().any(|tool| tool.name == self.tool),
            Kind::BuiltIn(_) | Kind::Unknown => false,
        }
    }
}

impl Bridge {
    /// Notes that guards have let a call through, which the agent will make with this `input`.
    pub(super) fn expect(&self, call: &Call<'_>, input: &Value) {
        if call.may_be_custom(&self.host) {
            let caller = Caller {
                session: call.message.own_session().to_owned(),
                call: call.message.call_id(),
            };
            (self.expected).expect_call(Signature::of(&call.tool, input), caller);
        }
    }

    /// Whether plugins have seen this call's result already, as the tool returned it.
    pub(super) fn has_judged_result(&self, call: &Call<'_>) -> bool {
        call.may_be_custom(&self.host)
            && (self.expected).take_result(&Signature::of(&call.tool, &call.args))
    }

    /// A call that the user refused never comes, and its leave must not pass to a later one.
    pub(super) fn withdraw_leave(&self, message: &Message) {
        use Moment::{Prompt, SessionEnd, Stop, SubagentStop, TurnFailure};
        if let Prompt | Stop | SubagentStop | TurnFailure | SessionEnd = message.event.moment {
            self.expected.withdraw(message.own_session());
        }
    }
}
