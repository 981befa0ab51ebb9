//! The course of a tool call, as a part of the assistant's message.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Session, ids};

/// Agents report nothing of a call that the user refused, so calls can pile up.
const MOST_RUNNING: usize = 64;
/// A step with more calls is split, since the history drops only whole messages.
const MOST_IN_A_STEP: usize = 16;

/// A call that has no result yet.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Running {
    call: String,
    tool: String,
    message: String,
    part: String,
    start: u64,
    /// The id of the permission that the user was asked for.
    request: Option<String>,
    has_subagent: bool,
}

/// How a call ended.
pub(crate) enum Ending<'a> {
    /// With what `tool.execute.after` has: `title`, `output` and `metadata`.
    Completed(Value),
    Failed(&'a str),
}

impl Session {
    /// The model has called a tool.
    pub(crate) fn call_tool(&mut self, call: &str, tool: &str) {
        // A subagent's prompt is known from its task, and guards of prompts want that too.
        if !self.is_followed && tool != "task" {
            self.state.is_whole = false;
            return;
        }
        let step = self.state.step.as_ref();
        if step.is_some_and(|it| it.has_result || it.calls >= MOST_IN_A_STEP) {
            self.end_step("tool-calls", None);
        }
        if self.state.running.len() >= MOST_RUNNING {
            let oldest = self.state.running.remove(0);
            self.give_up_on(&oldest);
        }
        let state = json!({ "status": "pending", "input": {}, "raw": "" });
        let part = json!({ "type": "tool", "tool": tool, "callID": call, "state": state });
        let part = self.answer_with(part);
        let id = |key: &str| part[key].as_str().unwrap_or_default().to_owned();
        self.state.running.push(Running {
            call: call.to_owned(),
            tool: tool.to_owned(),
            message: id("messageID"),
            part: id("id"),
            start: ids::now(),
            request: None,
            has_subagent: false,
        });
        if let Some(step) = &mut self.state.step {
            step.calls += 1;
        }
    }

    /// The plugins have let a call through, with this input.
    pub(crate) fn run_tool(&mut self, call: &str, input: &Value) {
        let Some(index) = self.state.running.iter().rposition(|it| it.call == call) else {
            return;
        };
        let running = self.state.running[index].clone();
        let time = json!({ "start": running.start });
        let state = json!({ "status": "running", "input": input, "time": time });
        self.put_tool(&running, state);
        if running.tool == "question" {
            let tool = json!({ "messageID": running.message, "callID": call });
            self.announce("question.asked", |_| {
                json!({ "id": ids::next("que"), "questions": input["questions"], "tool": tool })
            });
        }
    }

    /// Where ids are made from the input, the result of a rewritten call comes under another.
    pub(crate) fn rename_call(&mut self, call: &str, new: String) {
        if let Some(running) = self.state.running.iter_mut().rfind(|it| it.call == call) {
            running.call = new;
        }
    }

    /// Makes sure that a call whose result has come is known, and that its permission is settled.
    pub(crate) fn expect_result(&mut self, call: &str, tool: &str, input: &Value) {
        match self.state.running.iter_mut().rfind(|it| it.call == call) {
            Some(running) => {
                if let Some(request) = running.request.take() {
                    self.announce_reply(&request, "once");
                }
            }
            None => {
                self.call_tool(call, tool);
                self.run_tool(call, input);
            }
        }
    }

    pub(crate) fn end_tool(&mut self, call: &str, input: &Value, ending: Ending<'_>) {
        let Some(index) = self.state.running.iter().rposition(|it| it.call == call) else {
            return;
        };
        let running = self.state.running.remove(index);
        self.put_ending(&running, input, ending);
        let Some(step) = self
            .state
            .step
            .as_mut()
            .filter(|it| it.message == running.message)
        else {
            return;
        };
        step.has_result = true;
        if self
            .state
            .running
            .iter()
            .all(|it| it.message != running.message)
        {
            self.end_step("tool-calls", None);
            self.ask_model();
        }
    }

    /// The agent asks the user about a call of `tool`. `request` has OpenCode's `permission`,
    /// `patterns` and `metadata`, which is the call's input.
    pub(crate) fn ask_permission(&mut self, tool: &str, mut request: Value) {
        let id = ids::next("per");
        request["id"] = id.as_str().into();
        request["always"] = json!([]);
        if let Some(index) = self.asked_about(tool, &request["metadata"]) {
            let running = &mut self.state.running[index];
            request["tool"] = json!({ "messageID": running.message, "callID": running.call });
            running.request = Some(id);
        }
        self.announce("permission.asked", |_| request);
    }

    /// A plugin has refused the permission for a call of `tool`, so no result will come.
    pub(crate) fn refuse_permission(&mut self, tool: &str, input: &Value, reason: &str) {
        if let Some(index) = self.asked_about(tool, input) {
            let call = self.state.running[index].call.clone();
            self.end_tool(&call, input, Ending::Failed(reason));
        }
    }

    /// Agents ask without the call's id. Of several calls it is one with this input, or the latest.
    fn asked_about(&self, tool: &str, input: &Value) -> Option<usize> {
        let calls = self.state.running.iter().enumerate();
        let calls = calls.filter(|(_, it)| it.tool == tool);
        let (index, _) = calls.max_by_key(|(_, it)| self.input_of(it) == *input)?;
        Some(index)
    }

    /// The tool and the input of the latest call that has no result.
    pub(crate) fn latest_call(&self) -> Option<(String, Value)> {
        let running = self.state.running.last()?;
        Some((running.tool.clone(), self.input_of(running)))
    }

    /// The input of the `task` call that a new subagent of this type is most likely for.
    pub(crate) fn claim_task(&mut self, agent: Option<&str>) -> Option<Value> {
        let open = self.state.running.iter().enumerate();
        let open = open.filter(|(_, it)| it.tool == "task" && !it.has_subagent);
        let (index, input) = open
            .map(|(index, running)| (index, self.input_of(running)))
            .min_by_key(|(_, input)| input["subagent_type"].as_str() != agent)?;
        self.state.running[index].has_subagent = true;
        Some(input)
    }

    pub(super) fn give_up_on_tools(&mut self) {
        for running in std::mem::take(&mut self.state.running) {
            self.give_up_on(&running);
        }
    }

    fn give_up_on(&mut self, running: &Running) {
        if let Some(request) = &running.request {
            self.announce_reply(request, "reject");
        }
        let ending = Ending::Failed("The agent reported no result for this call");
        self.put_ending(running, &self.input_of(running), ending);
    }

    fn announce_reply(&mut self, request: &str, reply: &str) {
        let properties = |_: &Self| json!({ "requestID": request, "reply": reply });
        self.announce("permission.replied", properties);
    }

    fn input_of(&self, running: &Running) -> Value {
        let part = self.history.part(&running.part);
        part.map_or_else(|| json!({}), |part| part["state"]["input"].clone())
    }

    fn put_ending(&mut self, running: &Running, input: &Value, ending: Ending<'_>) {
        let (status, mut state) = match ending {
            Ending::Completed(result) => ("completed", result),
            Ending::Failed(error) => ("error", json!({ "error": error })),
        };
        state["status"] = status.into();
        state["time"] = json!({ "start": running.start, "end": ids::now() });
        state["input"] = input.clone();
        self.put_tool(running, state);
    }

    fn put_tool(&mut self, running: &Running, state: Value) {
        let earlier = self.history.part(&running.part);
        let call = earlier.and_then(|it| it["callID"].as_str());
        let call = call.unwrap_or(&running.call);
        let part =
            json!({ "id": running.part, "type": "tool", "tool": running.tool, "callID": call });
        let mut part = self.part_of(&running.message, part);
        part["state"] = state;
        self.put_part(&part);
    }
}
