//! The plugins' `client`, answered from the sessions.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use hookhost::context::{Client, Context, Reply, Request};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::state::MAIN_AGENT;
use super::{Entry, Prompt, Session, Sessions, ids};

/// How many prompts of plugins may wait in a session, and the bytes of text in each.
const MOST_QUEUED: usize = 32;
const LONGEST_PROMPT: usize = 256 << 10;
/// A prompt that misses the end of a turn by less than this is waited for at the next.
const WORTH_WAITING: Duration = Duration::from_secs(10);

pub(super) struct SessionClient {
    sessions: Sessions,
    /// Answers what does not depend on an agent.
    standalone: Context,
}

/// Why a call has no effect.
struct Refusal {
    status: u16,
    name: &'static str,
    reason: &'static str,
}

impl Refusal {
    const fn unavailable(reason: &'static str) -> Self {
        Self {
            status: 501,
            name: "AgentUnavailable",
            reason,
        }
    }

    const fn not_found(reason: &'static str) -> Self {
        Self {
            status: 404,
            name: "NotFoundError",
            reason,
        }
    }

    const fn bad(reason: &'static str) -> Self {
        Self {
            status: 400,
            name: "BadRequest",
            reason,
        }
    }
}

#[async_trait]
impl Client for SessionClient {
    async fn send(&self, request: Request) -> Reply {
        match request.operation.as_str() {
            // It has been logged.
            "app.log" => return Reply::ok(true),
            "project.current" | "project.list" | "path.get" | "config.get" => {}
            "tui.showToast" => self.toast(&request),
            // An error would send plugins that resubscribe into a busy loop.
            "event.subscribe" | "global.event" => {
                self.log(&request, "stays silent: events go to the `event` hook");
            }
            _ => {
                return self.answer(&request).map_or_else(
                    |Refusal {
                         status,
                         name,
                         reason,
                     }| {
                        let message = self.log(&request, &format!("had no effect: {reason}"));
                        Reply::error(status, name, message)
                    },
                    Reply::ok,
                );
            }
        }
        self.standalone.send(request).await
    }
}

impl SessionClient {
    pub(super) const fn new(sessions: Sessions, standalone: Context) -> Self {
        Self {
            sessions,
            standalone,
        }
    }

    fn answer(&self, request: &Request) -> Result<Value, Refusal> {
        let (sessions, id) = (&self.sessions, segment(request, 2));
        let on_session = |work: &dyn Fn(&mut Session) -> Result<Value, Refusal>| {
            sessions.0.was_read.store(true, Relaxed);
            let unknown = Refusal::not_found("no session with this id has been heard of");
            if id == "{id}" {
                return Err(Refusal::bad("it names no session; pass `{ path: { id } }`"));
            }
            sessions.find(&id, work).unwrap_or(Err(unknown))
        };
        // The host may stop before the agent's next message.
        let change = |work: &dyn Fn(&mut Session) -> Result<Value, Refusal>| {
            on_session(work).inspect(|_| sessions.save_always(&id))
        };
        match request.operation.as_str() {
            "session.get" => on_session(&|it| Ok(it.info())),
            "session.messages" => on_session(&|it| self.messages(it, request)),
            "session.message" => on_session(&|it| message(it, &segment(request, 4))),
            "session.todo" => on_session(&todos),
            "session.prompt" | "session.promptAsync" => change(&|it| self.prompt(it, request)),
            "session.abort" => change(&|it| Ok(abort(it, &request.plugin))),
            "session.list" => Ok(sessions.each(|it| Some(it.info())).into()),
            "session.children" => {
                on_session(&|_| Ok(Value::Null))?;
                let is_child = |it: &Session| it.state.parent.as_ref() == Some(&id);
                Ok(sessions.each(|it| is_child(it).then(|| it.info())).into())
            }
            "session.status" => {
                let status = |it: &Session| (it.state.id.clone(), json!({ "type": "busy" }));
                let busy = sessions.each(|it| it.state.is_busy.then(|| status(it)));
                Ok(busy.into_iter().collect())
            }
            "app.agents" => Ok(self.agents()),
            "postSessionIdPermissionsPermissionId" => {
                let reason = "only the `permission.ask` hook can answer this agent's question";
                let line = format!("hookhost: {} cannot reply: {reason}", request.plugin);
                sessions.reports().show(&request.plugin, &line);
                Err(Refusal::unavailable(reason))
            }
            _ if request.method == "GET" => {
                Err(Refusal::unavailable("this agent's hooks do not tell that"))
            }
            _ => Err(Refusal::unavailable("this agent's hooks cannot do that")),
        }
    }

    fn messages(&self, session: &Session, request: &Request) -> Result<Value, Refusal> {
        let entries = Vec::from_iter(entries(session));
        if !session.state.is_whole {
            if entries.is_empty() {
                let reason = "the session's messages came before hookhost heard of it";
                return Err(Refusal::unavailable(reason));
            }
            self.log(request, "gave only some messages: the others were not kept");
        }
        let limit = request.query.iter().find(|(name, _)| name == "limit");
        let limit = limit.and_then(|(_, limit)| limit.parse().ok());
        let start =
            (entries.len()).saturating_sub(limit.filter(|it| *it > 0).unwrap_or(usize::MAX));
        Ok(entries[start..].iter().map(|it| it.to_json()).collect())
    }

    /// It does not wait for a reply, since the agent waits for the plugin.
    fn prompt(&self, session: &mut Session, request: &Request) -> Result<Value, Refusal> {
        let body = request.body.as_ref().unwrap_or(&Value::Null);
        let given = body["parts"].as_array().map_or(&[][..], Vec::as_slice);
        let texts = given.iter().filter(|part| part["text"].is_string());
        let entry = session.draft(texts.cloned().collect());
        if entry.parts.is_empty() {
            return Err(Refusal::bad(
                "it has no text part, and this agent takes only text",
            ));
        } else if entry.to_json().to_string().len() > LONGEST_PROMPT {
            return Err(Refusal::bad("it is longer than 256 KiB"));
        } else if session.state.queued.len() >= MOST_QUEUED {
            return Err(Refusal::bad("too many prompts wait for the agent already"));
        }
        if entry.parts.len() < given.len() {
            self.log(request, "lost some parts: this agent takes only text");
        }
        let is_other_agent = body["agent"]
            .as_str()
            .is_some_and(|it| it != session.agent());
        if is_other_agent || body["system"].is_string() || body["tools"].is_object() {
            self.log(
                request,
                "cannot choose the agent, its tools or its system prompt",
            );
        }

        // OpenCode shows such a part to the user, and keeps it from the model.
        let plugin = &request.plugin;
        for part in entry.parts.iter().filter(|part| part["ignored"] == true) {
            let text = part["text"].as_str().unwrap_or_default();
            self.sessions
                .reports()
                .show(plugin, &format!("{plugin}: {text}"));
        }
        let wants_reply = body["noReply"] != true && !entry.text().trim().is_empty();
        let mut answer = entry.to_json();
        if wants_reply {
            answer = json!({ "info": session.new_reply(), "parts": [] });
            answer["info"]["parentID"] = entry.info["id"].clone();
            // To abort and then prompt is to redirect the turn.
            session.state.aborted_by = None;
            self.tell_if_late(session, request);
            self.sessions.0.prompted.notify_waiters();
        }
        session.state.queued.push(Prompt {
            plugin: plugin.clone(),
            entry,
            wants_reply,
        });
        Ok(answer)
    }

    fn tell_if_late(&self, session: &mut Session, request: &Request) {
        if session.state.is_busy || session.holds > 0 {
            return;
        }
        let lateness = Duration::from_millis(ids::now().saturating_sub(session.state.updated));
        if lateness <= WORTH_WAITING {
            session.lateness = lateness;
        }
        let fault = "came while the agent was idle, so its text goes with the next prompt";
        let line = format!("hookhost: {}: {}", request.plugin, self.log(request, fault));
        self.sessions.reports().show(&request.plugin, &line);
    }

    /// The agents that messages name.
    fn agents(&self) -> Value {
        let subagents = BTreeSet::from_iter(self.sessions.each(|it| it.state.agent.clone()));
        let subagents = subagents.iter().map(|name| (name.as_str(), "subagent"));
        let agent = |(name, mode)| json!({ "name": name, "mode": mode, "options": {} });
        let all = [(MAIN_AGENT, "primary")].into_iter().chain(subagents);
        all.map(agent).collect()
    }

    fn toast(&self, request: &Request) {
        let body = request.body.as_ref().unwrap_or(&Value::Null);
        let texts = [&body["title"], &body["message"]].map(Value::as_str);
        let texts = texts.into_iter().flatten().filter(|it| !it.is_empty());
        let words = Vec::from_iter([request.plugin.as_str()].into_iter().chain(texts));
        if words.len() > 1 {
            self.sessions
                .reports()
                .show(&request.plugin, &words.join(": "));
        }
    }

    /// Logs what became of a call, the first time, and gives the sentence.
    fn log(&self, request: &Request, outcome: &str) -> String {
        let text = match request.operation.as_str() {
            "" => format!("{} {} {outcome}", request.method, request.path),
            operation => format!("client.{operation} {outcome}"),
        };
        self.sessions
            .reports()
            .log_once(Some(&request.plugin), &text);
        text
    }
}

fn entries(session: &Session) -> impl Iterator<Item = &Entry> {
    let queued = session.state.queued.iter().map(|prompt| &prompt.entry);
    session.history.entries().chain(queued)
}

fn message(session: &Session, id: &str) -> Result<Value, Refusal> {
    let entry = entries(session).find(|entry| entry.info["id"] == id);
    let unknown = Refusal::not_found("no message with this id is kept");
    entry.map(Entry::to_json).ok_or(unknown)
}

fn todos(session: &mut Session) -> Result<Value, Refusal> {
    let unknown = Refusal::unavailable("the agent has not told of this session's todos");
    let todos = session.state.todos.clone().ok_or(unknown)?;
    let is_open = |todo: &Value| todo["status"] == "pending" || todo["status"] == "in_progress";
    session.were_open_todos_read |= todos.iter().any(is_open);
    Ok(todos.into())
}

fn abort(session: &mut Session, plugin: &str) -> Value {
    session.state.queued.retain(|prompt| !prompt.wants_reply);
    let is_at_work = session.state.is_busy || session.holds > 0;
    session.state.aborted_by = is_at_work.then(|| plugin.to_owned());
    true.into()
}

/// In `/session/ses_1/message`, the id is segment 2.
fn segment(request: &Request, index: usize) -> String {
    let segment = request.path.split('/').nth(index).unwrap_or_default();
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}
