//! Listing and running the custom tools of a bridge's own host.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use hookhost::hooks::{Hook, PermissionAsk, ToolCall, ToolDefinition, ToolResult};
use hookhost::tools::{PermissionRequest, Supervisor, ToolOutput, ToolRequest};
use hookhost::{Decision, Payload};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::expected::Signature;
use super::names;
use super::toolbox::{CustomCall, Ended, Offer, ToolQuery, ToolReply, Toolbox};
use crate::Bridge;
use crate::bridge::objection;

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
        let mut call = ToolCall::new(&spec.name, asked.args.clone())
            .in_session(session)
            .with_call_id(id);
        let mut notices = Vec::new();
        let run = async {
            if caller.is_none() {
                self.pass(&mut call, &mut notices).await?;
            }
            self.run_custom_tool(&call, session, &mut notices).await
        };
        let result = run.await;
        self.expected.expect_result(signature);
        ToolReply::Ended(Ended {
            result,
            notices,
            session: caller.map(|it| it.session),
        })
    }

    async fn pass(
        &self,
        hook: &mut (impl AsMut<Payload> + Send),
        notices: &mut Vec<String>,
    ) -> Result<(), String> {
        let mut verdict = self.dispatch(hook).await;
        notices.append(&mut verdict.notices);
        objection(&verdict).map_or(Ok(()), Err)
    }

    async fn run_custom_tool(
        &self,
        call: &ToolCall,
        session: &str,
        notices: &mut Vec<String>,
    ) -> Result<(String, Vec<Value>), String> {
        let mut request = ToolRequest::new(call.tool(), call.args().clone());
        request.session_id = session.into();
        request.call_id = call.call_id().into();
        request.supervisor = Some(Arc::new(PluginsDecide {
            bridge: self.clone(),
            session: session.into(),
        }));
        let ran = self.call_tool(request).await;
        let ToolOutput {
            output,
            title,
            metadata,
            attachments,
            ..
        } = ran.map_err(|cause| cause.to_string())?;

        let mut result = ToolResult::new(call, output);
        result.set_title(title);
        let fields = result.as_mut().output_mut();
        fields.insert("metadata".into(), metadata.into());
        if !attachments.is_empty() {
            fields.insert("attachments".into(), attachments.into());
        }
        self.pass(&mut result, notices).await?;
        let files = match result.as_mut().output_mut().shift_remove("attachments") {
            Some(Value::Array(files)) => files,
            _ => Vec::new(),
        };
        Ok((result.output().to_owned(), files))
    }
}

/// There is no user to ask, so only a plugin can grant what a tool asks for.
struct PluginsDecide {
    bridge: Bridge,
    session: String,
}

#[async_trait]
impl Supervisor for PluginsDecide {
    async fn ask(&self, request: PermissionRequest) -> bool {
        let patterns: Vec<_> = request.patterns.iter().map(String::as_str).collect();
        let mut hook = PermissionAsk::new(&request.permission, &patterns)
            .in_session(&self.session)
            .with_input("metadata", request.metadata);
        self.bridge.dispatch(&mut hook).await.decision == Decision::Allow
    }
}
