//! Listing and running the custom tools of a bridge's own host.

use async_trait::async_trait;
use futures::future::BoxFuture;
use hookhost::hooks::ToolDefinition;
use hookhost::tools::{ToolError, ToolRequest};
use hookhost::{Dispatcher, Payload, Verdict, run_behind_hooks};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::expected::Signature;
use super::names;
use super::toolbox::{CustomCall, Details, Ended, Offer, ToolQuery, ToolReply, Toolbox};
use crate::Bridge;
use crate::bridge::{explain, objection};

impl Toolbox for Bridge {
    fn ask<'a>(&'a self, query: &'a ToolQuery) -> BoxFuture<'a, Result<ToolReply, String>> {
        Box::pin(async move {
            // An error is among the notices.
            if let Ok(Some(_)) = self.host.refresh().await {
                self.forget_answers();
            }
            if !matches!(query, ToolQuery::Look) {
                self.configure().await;
            }
            Ok(match query {
                ToolQuery::List => ToolReply::Tools(self.offers().await),
                ToolQuery::Look => ToolReply::Standing {
                    tools: format!("{:x}", Sha256::digest(json!(self.host.tools()).to_string())),
                    notices: self.host.notices(),
                },
                ToolQuery::Call(call) => self.serve_call(call, false).await,
                ToolQuery::Claim(call) => self.serve_call(call, true).await,
            })
        })
    }
}

impl Bridge {
    async fn offers(&self) -> Vec<Offer> {
        let mut offers = Vec::new();
        for (name, spec) in names::offered(self.host.tools()) {
            let mut hook = ToolDefinition::new(&spec.name, &spec.description, spec.parameters);
            if self.dispatch(&mut hook).await.is_deny() {
                continue;
            }
            let mut schema = hook.parameters().as_object().cloned().unwrap_or_default();
            schema.entry("type").or_insert("object".into());
            offers.push(Offer {
                name,
                description: hook.description().to_owned(),
                schema,
            });
        }
        offers
    }

    async fn serve_call(&self, asked: &CustomCall, must_be_expected: bool) -> ToolReply {
        let mut tools = names::offered(self.host.tools()).into_iter();
        let found = tools.find(|(name, spec)| *name == asked.name || spec.name == asked.name);
        let Some((_, spec)) = found else {
            return ToolReply::Unknown;
        };
        let signature = Signature::of(&spec.name, &asked.args);
        let caller = self.expected.take_call(&signature, &asked.hints);
        let (session, id) = match &caller {
            Some(caller) => (&caller.session, &caller.call),
            None if must_be_expected => return ToolReply::Unknown,
            None => (&asked.session, &asked.id),
        };
        let mut request = ToolRequest::new(spec.name, asked.args.clone());
        (request.session_id, request.call_id) = (session.clone(), id.clone());
        // With no supervisor, since MCP has no user to ask, only a plugin can grant a permission.
        let run = run_behind_hooks(self, request, caller.is_some(), |it| self.call_tool(it)).await;
        self.expected.expect_result(signature);
        let details = run.result.as_ref().map(Details::of).unwrap_or_default();
        ToolReply::Ended(Ended {
            result: (run.result.map(|it| (it.output, it.attachments))).map_err(for_model),
            details,
            notices: run.notices,
            session: caller.map(|it| it.session),
        })
    }
}

/// So that the observer hears the hooks around a tool too.
#[async_trait]
impl Dispatcher for Bridge {
    async fn dispatch_payload(&self, payload: &mut Payload) -> Verdict {
        self.dispatch(payload).await
    }

    fn lets_plugins_confirm(&self) -> bool {
        self.allow_answers_prompts
    }
}

fn for_model(error: ToolError) -> String {
    match &error {
        ToolError::Denied(verdict) | ToolError::Withheld(verdict) => Some(explain(verdict)),
        ToolError::Unconfirmed(verdict) => objection(verdict),
        _ => None,
    }
    .unwrap_or_else(|| error.to_string())
}
