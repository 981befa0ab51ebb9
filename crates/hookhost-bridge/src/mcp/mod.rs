//! The plugins' custom tools as an MCP server.

mod content;
pub(crate) mod expected;
pub(crate) mod names;
mod news;
mod run;
mod toolbox;
mod transport;

use std::io;
use std::pin::pin;
use std::sync::Arc;

use futures::future::select;
use hookhost::Limits;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::AbortOnDropHandle;

use self::news::News;
use self::toolbox::CustomCall;
pub use self::toolbox::{ToolQuery, ToolReply, Toolbox};
use self::transport::Transport;
use crate::agents::settings::SERVER;
use crate::{Agent, Bridge};

/// MCP has no sessions on a pair of streams, so calls share this one until the agent names another.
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
        serve_toolbox(
            Arc::new(self.clone()),
            None,
            self.host.limits(),
            input,
            output,
        )
        .await
    }
}

/// Like [`Bridge::serve_mcp`], for tools that may run elsewhere and a client that may be a known `agent`.
///
/// # Errors
/// If the other side does not speak MCP.
#[doc(hidden)]
pub async fn serve_toolbox(
    toolbox: Arc<dyn Toolbox>,
    agent: Option<Agent>,
    limits: Limits,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> io::Result<()> {
    let news = Arc::new(News::new(toolbox.clone()));
    let servers = agent.and_then(Agent::settings).map(|it| &it.servers);
    let session = servers.and_then(|it| std::env::var(it.session_variable?).ok());
    let server = Server {
        toolbox,
        news: news.clone(),
        session: Mutex::new(session.unwrap_or_else(|| SESSION.into())),
        session_key: servers.and_then(|it| it.session_key),
    };
    let running = match server.serve(Transport::new(input, output, limits)).await {
        Ok(running) => running,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(cause) => return Err(io::Error::other(cause)),
    };
    let client = running.peer().clone();
    let following = tokio::spawn(async move { news.follow(&client).await });
    let _ends_with_us = AbortOnDropHandle::new(following);
    running.waiting().await.map(drop).map_err(io::Error::other)
}

struct Server {
    toolbox: Arc<dyn Toolbox>,
    news: Arc<News>,
    /// The session of the latest call.
    session: Mutex<String>,
    session_key: Option<&'static str>,
}

#[expect(deprecated, reason = "notices go to the client's log")]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_tools()
            .enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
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
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let reply = self.toolbox.ask(&ToolQuery::List).await;
        let offers = match reply.map_err(|cause| ErrorData::internal_error(cause, None))? {
            ToolReply::Tools(offers) => offers,
            _ => Vec::new(),
        };
        self.news.look(&context.peer).await;
        let tools = offers.into_iter();
        let tools = tools.map(|it| Tool::new(it.name, it.description, it.schema));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let failure = |reason: String| CallToolResult::error(vec![ContentBlock::text(reason)]);
        let meta = json!(context.meta);
        let session = self.session_key.and_then(|key| meta[key].as_str());
        let call = ToolQuery::Call(CustomCall {
            name: request.name.to_string(),
            args: request.arguments.unwrap_or_default().into(),
            session: session.map_or_else(|| self.session.lock().clone(), Into::into),
            id: context.id.to_string(),
            hints: texts_in(meta),
        });
        let ended = match context
            .ct
            .run_until_cancelled(self.toolbox.ask(&call))
            .await
        {
            Some(Ok(ToolReply::Ended(ended))) => ended,
            Some(Ok(_)) => {
                let fault = format!("no plugin offers a tool named `{}`", request.name);
                return Err(ErrorData::invalid_params(fault, None));
            }
            Some(Err(cause)) => return Ok(failure(cause).into()),
            None => return Ok(failure("the call was cancelled".into()).into()),
        };
        let mut result = ended.result.map_or_else(failure, |(text, files)| {
            let files = files.iter().map(content::attachment);
            CallToolResult::success(
                [ContentBlock::text(text)]
                    .into_iter()
                    .chain(files)
                    .collect(),
            )
        });
        result.meta = Some(ended.details.0)
            .filter(|it| !it.is_empty())
            .map(Into::into);
        let mut notices = ended.notices;
        news::log(&context.peer, &notices).await;
        self.news.look(&context.peer).await;
        let untold = self.news.take_untold();
        match ended.session {
            // The hook that announced the call has shown the user those.
            Some(session) => *self.session.lock() = session,
            None => notices.extend(untold),
        }
        let for_user = |notice| ContentBlock::text(format!("hookhost, for the user: {notice}"));
        result.content.extend(notices.iter().map(for_user));
        Ok(result.into())
    }
}

fn texts_in(value: Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text],
        Value::Object(fields) => fields.into_values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}
