//! The plugins' custom tools as an MCP server.

mod content;
mod names;
mod news;
mod transport;

use std::io;
use std::pin::pin;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::select;
use hookhost::hooks::{Hook, PermissionAsk, ToolCall, ToolDefinition, ToolResult};
use hookhost::tools::{PermissionRequest, Supervisor, ToolOutput, ToolRequest, ToolSpec};
use hookhost::{Decision, Payload};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::AbortOnDropHandle;

use self::news::News;
use self::transport::Transport;
use crate::Bridge;
use crate::bridge::objection;

/// MCP has no sessions on a pair of streams, so all calls share this one.
const SESSION: &str = "mcp";

impl Bridge {
    /// Offers the custom tools to the MCP client on these streams, until it leaves.
    ///
    /// A call passes through `tool.execute.before` and `tool.execute.after`, so guards apply.
    /// Edits of the plugins take effect at once, and the client is told when the tools change.
    ///
    /// # Errors
    /// If the other side does not speak MCP.
    pub async fn serve_mcp(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        let (host, news) = (self.host.clone(), Arc::new(News::default()));
        let server = Server {
            bridge: self.clone(),
            news: news.clone(),
        };
        let transport = Transport::new(input, output, host.limits());
        let running = match server.serve(transport).await {
            Ok(running) => running,
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            Err(cause) => return Err(io::Error::other(cause)),
        };
        let client = running.peer().clone();
        let following = tokio::spawn(async move { news.follow(&host, &client).await });
        let _ends_with_us = AbortOnDropHandle::new(following);
        running.waiting().await.map(drop).map_err(io::Error::other)
    }
}

#[derive(Clone)]
struct Server {
    bridge: Bridge,
    news: Arc<News>,
}

#[expect(deprecated, reason = "notices go to the client's log")]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_tools()
            .enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("hookhost", env!("CARGO_PKG_VERSION")))
    }

    /// Notices are all that is logged, and they are errors.
    async fn set_level(
        &self,
        _: rmcp::model::SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.news.tools_changed.subscribe();
        let telling = async {
            while changes.changed().await.is_ok() {
                let _not_asked_for = subscription.sink().notify_tool_list_changed().await;
            }
        };
        select(pin!(telling), pin!(subscription.cancelled())).await;
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = Vec::new();
        for (name, spec) in self.tools().await {
            let mut hook = ToolDefinition::new(&spec.name, &spec.description, spec.parameters);
            if self.bridge.dispatch(&mut hook).await.is_deny() {
                continue;
            }
            let mut schema = hook.parameters().as_object().cloned().unwrap_or_default();
            schema.entry("type").or_insert("object".into());
            tools.push(Tool::new(name, hook.description().to_owned(), schema));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (call_id, mut notices) = (context.id.to_string(), Vec::new());
        let outcome = context.ct.run_until_cancelled(async {
            let tools = self.tools().await;
            let asked = request.name;
            let is_asked =
                |(name, spec): &&(String, ToolSpec)| *name == asked || spec.name == asked;
            let (_, spec) = tools.iter().find(is_asked).ok_or_else(|| {
                ErrorData::invalid_params(format!("no plugin offers a tool named `{asked}`"), None)
            })?;
            let call = ToolCall::new(&spec.name, request.arguments.unwrap_or_default().into())
                .in_session(SESSION)
                .with_call_id(&call_id);
            Ok::<_, ErrorData>(self.run(call, &mut notices).await)
        });
        let mut result = match outcome.await.transpose()? {
            Some(Ok(content)) => CallToolResult::success(content),
            Some(Err(reason)) => CallToolResult::error(vec![ContentBlock::text(reason)]),
            None => {
                let cancelled = ContentBlock::text("the call was cancelled");
                return Ok(CallToolResult::error(vec![cancelled]).into());
            }
        };
        news::log(&context.peer, &notices).await;
        self.news.look(&self.bridge.host, &context.peer).await;
        notices.extend(self.news.take_untold());
        let for_user = |notice| ContentBlock::text(format!("hookhost, for the user: {notice}"));
        result.content.extend(notices.iter().map(for_user));
        Ok(result.into())
    }
}

impl Server {
    /// The tools as the plugins' files have them now, under the names that the client knows.
    async fn tools(&self) -> Vec<(String, ToolSpec)> {
        let _among_the_notices = self.bridge.host.refresh().await;
        names::offered(self.bridge.host.tools())
    }

    async fn pass(
        &self,
        hook: &mut (impl AsMut<Payload> + Send),
        notices: &mut Vec<String>,
    ) -> Result<(), String> {
        let mut verdict = self.bridge.dispatch(hook).await;
        notices.append(&mut verdict.notices);
        objection(&verdict).map_or(Ok(()), Err)
    }

    async fn run(
        &self,
        mut call: ToolCall,
        notices: &mut Vec<String>,
    ) -> Result<Vec<ContentBlock>, String> {
        self.pass(&mut call, notices).await?;

        let mut request = ToolRequest::new(call.tool(), call.args().clone());
        request.session_id = SESSION.into();
        request.call_id = call.call_id().into();
        request.supervisor = Some(Arc::new(self.clone()));
        let ran = self.bridge.call_tool(request).await;
        let ToolOutput {
            output,
            title,
            metadata,
            attachments,
            ..
        } = ran.map_err(|cause| cause.to_string())?;

        let mut result = ToolResult::new(&call, output);
        result.set_title(title);
        let fields = result.as_mut().output_mut();
        fields.insert("metadata".into(), metadata.into());
        if !attachments.is_empty() {
            fields.insert("attachments".into(), attachments.into());
        }
        self.pass(&mut result, notices).await?;
        let mut content = vec![ContentBlock::text(result.output())];
        if let Some(Value::Array(files)) = result.as_mut().output().get("attachments") {
            content.extend(files.iter().map(content::attachment));
        }
        Ok(content)
    }
}

/// There is no user to ask, so only a plugin can grant what a tool asks for.
#[async_trait]
impl Supervisor for Server {
    async fn ask(&self, request: PermissionRequest) -> bool {
        let patterns: Vec<_> = request.patterns.iter().map(String::as_str).collect();
        let mut hook = PermissionAsk::new(&request.permission, &patterns)
            .in_session(SESSION)
            .with_input("metadata", request.metadata);
        self.bridge.dispatch(&mut hook).await.decision == Decision::Allow
    }
}
