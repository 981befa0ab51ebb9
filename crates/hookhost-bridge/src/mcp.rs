//! The plugins' custom tools as an MCP server.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use hookhost::Decision;
use hookhost::hooks::{Hook, PermissionAsk, ToolCall, ToolDefinition, ToolResult};
use hookhost::tools::{PermissionRequest, Supervisor, ToolOutput, ToolRequest};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::Bridge;
use crate::bridge::objection;

/// MCP has no sessions on a pair of streams, so all calls share this one.
const SESSION: &str = "mcp";

impl Bridge {
    /// Offers the custom tools to the MCP client on these streams, until it leaves.
    ///
    /// A call passes through `tool.execute.before` and `tool.execute.after`, so guards apply.
    ///
    /// # Errors
    /// If the other side does not speak MCP.
    pub async fn serve_mcp(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        match Server(self.clone()).serve((input, output)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(io::Error::other(cause)),
        }
    }
}

struct Server(Bridge);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("hookhost", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = Vec::new();
        for spec in self.0.host.tools() {
            let mut hook = ToolDefinition::new(&spec.name, &spec.description, spec.parameters);
            if self.0.dispatch(&mut hook).await.is_deny() {
                continue;
            }
            let mut schema = hook.parameters().as_object().cloned().unwrap_or_default();
            schema.entry("type").or_insert("object".into());
            tools.push(Tool::new(spec.name, hook.description().to_owned(), schema));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = request.name;
        if !self.0.host.tools().iter().any(|spec| spec.name == name) {
            let message = format!("no plugin offers a tool named `{name}`");
            return Err(ErrorData::invalid_params(message, None));
        }
        let call = ToolCall::new(&name, request.arguments.unwrap_or_default().into())
            .in_session(SESSION)
            .with_call_id(&context.id.to_string());
        let result = match context.ct.run_until_cancelled(self.run(call)).await {
            Some(Ok(content)) => CallToolResult::success(content),
            Some(Err(reason)) => CallToolResult::error(vec![ContentBlock::text(reason)]),
            None => CallToolResult::error(vec![ContentBlock::text("the call was cancelled")]),
        };
        Ok(result.into())
    }
}

impl Server {
    async fn run(&self, mut call: ToolCall) -> Result<Vec<ContentBlock>, String> {
        objection(&self.0.dispatch(&mut call).await).map_or(Ok(()), Err)?;

        let mut request = ToolRequest::new(call.tool(), call.args().clone());
        request.session_id = SESSION.into();
        request.call_id = call.call_id().into();
        request.supervisor = Some(Arc::new(Server(self.0.clone())));
        let ran = self.0.call_tool(request).await;
        let ToolOutput {
            output,
            title,
            metadata,
            attachments,
            ..
        } = ran.map_err(|cause| cause.to_string())?;

        let mut result = ToolResult::new(&call, output);
        result.set_title(title);
        result
            .as_mut()
            .output_mut()
            .insert("metadata".into(), metadata.into());
        objection(&self.0.dispatch(&mut result).await).map_or(Ok(()), Err)?;
        let text = ContentBlock::text(result.output());
        Ok([text]
            .into_iter()
            .chain(attachments.iter().map(attachment))
            .collect())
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
        self.0.dispatch(&mut hook).await.decision == Decision::Allow
    }
}

fn attachment(file: &Value) -> ContentBlock {
    let text = |key: &str| file[key].as_str().unwrap_or_default();
    let (url, mime) = (text("url"), text("mime"));
    let name = file["filename"].as_str().unwrap_or("attachment");
    let inline = url
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(";base64,"));
    match inline {
        Some((_, data)) if mime.starts_with("image/") => ContentBlock::image(data, mime),
        Some((_, data)) if mime.starts_with("audio/") => ContentBlock::audio(data, mime),
        _ => {
            ContentBlock::resource_link(rmcp::model::Resource::new(url, name).with_mime_type(mime))
        }
    }
}
