//! An agent that finds our hook in two settings files runs both. Plugins hear such a message once,
//! and both hooks get the answer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::stamp::{Mark, Stamp, digest};
use super::{Agent, Answer, Message, Moment};

/// More than the calls that agents make at once.
const REMEMBERED: usize = 64;

/// The latest messages.
#[derive(Default)]
pub(crate) struct Deliveries(Mutex<VecDeque<Delivery>>);

struct Delivery {
    content: u64,
    session: u64,
    /// The mark of a tool call.
    call: Option<Mark>,
    /// The agents whose settings have delivered it.
    via: Vec<Agent>,
    answer: Arc<OnceCell<Answered>>,
}

struct Answered {
    answer: Answer,
    at: Instant,
    /// The content of the message once the agent has acted on the answer.
    echo: Option<u64>,
}

/// What an answer has the agent change. A later hook for the same event gets the new text.
#[derive(Default)]
pub(super) struct Changes {
    pub(super) input: Option<Value>,
    pub(super) result: Option<Value>,
}

impl Deliveries {
    /// The answer of `judge`, or the one that an earlier delivery of this message got or waits for.
    pub(super) async fn answer_once(
        &self,
        message: &Message,
        stamp: &Stamp,
        judge: impl Future<Output = (Answer, Changes)>,
    ) -> Answer {
        let content_as_sent = content(message, stamp, &Changes::default());
        let slot = self.slot(content_as_sent, stamp, message);
        let judge = async {
            let (answer, changes) = judge.await;
            let is_changed = changes.input.is_some() || changes.result.is_some();
            let can_echo = matches!(stamp.mark, Mark::Unique(_));
            Answered {
                answer,
                at: Instant::now(),
                echo: (is_changed && can_echo).then(|| content(message, stamp, &changes)),
            }
        };
        slot.get_or_init(|| judge).await.answer.clone()
    }

    pub(crate) fn forget(&self) {
        self.0.lock().clear();
    }

    /// An agent that was sent back to work can end its turn again at once, with the very same
    /// message. One that can recur is new once it has come as often as the session's others did.
    fn slot(&self, content: u64, stamp: &Stamp, message: &Message) -> Arc<OnceCell<Answered>> {
        let mut recent = self.0.lock();
        let counts = recent.iter().filter(|it| it.session == stamp.session);
        let copies = counts.map(|it| it.via.len()).max().unwrap_or_default();
        let can_recur =
            message.fields.stop_hook_active == true && !matches!(stamp.mark, Mark::Unique(_));
        let is_spent =
            |it: &Delivery| can_recur && it.answer.initialized() && it.via.len() >= copies;
        let of_session = recent
            .iter_mut()
            .rev()
            .filter(|it| it.session == stamp.session);
        let reach = if matches!(stamp.mark, Mark::Unique(_)) {
            REMEMBERED
        } else {
            1
        };
        if let Some(first) = of_session
            .take(reach)
            .find(|it| it.is_same(content, stamp) && !is_spent(it))
        {
            first.via.push(stamp.via);
            return Arc::clone(&first.answer);
        }
        let moment = message.event.moment;
        recent.retain(|it| !it.is_ended_by(moment, stamp));
        if recent.len() == REMEMBERED {
            recent.pop_front();
        }
        let answer = Arc::default();
        recent.push_back(Delivery {
            content,
            session: stamp.session,
            call: (moment == Moment::ToolCall).then_some(stamp.mark),
            via: vec![stamp.via],
            answer: Arc::clone(&answer),
        });
        answer
    }
}

impl Delivery {
    /// Some models number their calls anew in each reply, so an id stands for a call only until
    /// that has a result, or the user speaks.
    fn is_ended_by(&self, moment: Moment, stamp: &Stamp) -> bool {
        let ends = |call| match moment {
            Moment::Prompt => true,
            Moment::ToolResult | Moment::ToolFailure => call == stamp.mark,
            _ => false,
        };
        self.session == stamp.session && self.answer.initialized() && self.call.is_some_and(ends)
    }

    fn is_same(&self, content: u64, stamp: &Stamp) -> bool {
        let answered = self.answer.get();
        (self.content == content || answered.is_some_and(|it| it.echo == Some(content)))
            && answered.is_none_or(|it| it.at.elapsed() < stamp.window())
            && (stamp.is_marked() || !self.via.contains(&stamp.via))
    }
}

/// All that plugins would hear of a message, whatever form it came in.
fn content(message: &Message, stamp: &Stamp, changes: &Changes) -> u64 {
    let (event, fields) = (message.event, &message.fields);
    let input = changes.input.as_ref().unwrap_or(message.tool_input());
    let result = changes.result.as_ref().unwrap_or(&fields.tool_response);
    let tool = event.profile().tools.identify(message.tool_name(), input);
    digest((
        (stamp.mark, event.moment, &fields.cwd, &fields.source),
        (&fields.prompt, &fields.command_name, &fields.command_args),
        (tool.name, input, result, &fields.error),
        (&fields.stop_hook_active, &fields.last_assistant_message),
        (&fields.agent_id, &fields.notification_type),
    ))
}
