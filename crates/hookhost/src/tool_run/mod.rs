//! One tool call from start to end: its guards, its prompt, the tool and the hooks on its result.

mod prompt;

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use hookhost_bus::hooks::{Event, Hook, ShellEnv, ToolCall, ToolResult};
use hookhost_bus::tools::{ToolError, ToolOutput, ToolRequest};
use hookhost_bus::{BoxError, Decision, FileAccess, Payload, Verdict, edits_files};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::Host;

/// What came of [`Host::run_tool`] or [`Host::run_own_tool`].
#[derive(Clone, Debug, PartialEq)]
#[must_use = "the model needs the result"]
#[non_exhaustive]
pub struct ToolRun {
    /// The result as the plugins left it, or why there is none. An error's text is for the model.
    pub result: Result<ToolOutput, ToolError>,
    /// The arguments as the plugins left them.
    pub args: Value,
    /// What the user should be told, a line each: the [`notices`](Verdict::notices) of every hook.
    pub notices: Vec<String>,
}

impl Host {
    /// Runs a plugin's custom tool behind all its hooks.
    ///
    /// 1. Guards judge the call, and may change its arguments.
    /// 2. If one asks, or the request [needs permission](ToolRequest::needs_permission), the prompt
    ///    passes through `permission.ask` and goes to the request's supervisor. A plugin can grant
    ///    what the agent asks for. Only the user can answer a guard, unless
    ///    [`allow_answers_prompts`](crate::Builder::allow_answers_prompts) is on.
    /// 3. The tool runs. Whatever it asks for takes the same way.
    /// 4. Its text, title, metadata and attachments pass through `tool.execute.after`. As in
    ///    OpenCode, a tool's error does not.
    ///
    /// The request's `abort` ends any of these steps.
    pub async fn run_tool(&self, request: ToolRequest) -> ToolRun {
        if self.tools().iter().all(|it| it.name != request.tool) {
            return ToolRun {
                result: Err(ToolError::Unknown(request.tool)),
                args: request.args,
                notices: Vec::new(),
            };
        }
        run_behind_hooks(self, request, false, |request| self.call_tool(request)).await
    }

    /// Like [`run_tool`](Self::run_tool), for one of the agent's own tools.
    ///
    /// `tool` gets the request with the arguments to run. For `bash`, that has the
    /// [variables](ToolRequest::shell_env) of `shell.env`. After a tool that edits files, each
    /// file is announced as `file.edited`. An error that is no [`ToolError`] becomes
    /// [`ToolError::Failed`].
    pub async fn run_own_tool<F>(
        &self,
        request: ToolRequest,
        tool: impl FnOnce(ToolRequest) -> F,
    ) -> ToolRun
    where
        F: Future<Output = Result<ToolOutput, BoxError>>,
    {
        let run = &Run::new(self, &request);
        let own_tool = |mut request: ToolRequest| async move {
            if request.tool == "bash" {
                let variables = run.shell_env(&request.args).await?;
                request.shell_env.extend(variables);
            }
            let edit = edits_files(&request.tool)
                .then(|| ToolCall::new(&request.tool, request.args.clone()));
            let output = tool(request).await.map_err(tool_error)?;
            for file in edit
                .map(|it| self.files_changed_by(&it))
                .unwrap_or_default()
            {
                let edited = Event::new("file.edited", json!({ "file": file }));
                self.emit(edited).await;
            }
            Ok(output)
        };
        run.through(request, false, own_tool).await
    }

    fn files_changed_by(&self, call: &ToolCall) -> BTreeSet<String> {
        let Some(FileAccess::Change(files)) = FileAccess::of(call.payload(), self.0.bus.settings())
        else {
            return BTreeSet::new();
        };
        // A patch also names the files that it deletes or moves away.
        let present = files.iter().filter(|file| file.exists());
        present.map(|file| file.to_string_lossy().into()).collect()
    }
}

/// Where the hooks around a tool go: a host, or something in front of one.
#[async_trait]
pub trait Dispatcher: Clone + Send + Sync + 'static {
    /// As [`Host::dispatch`].
    async fn dispatch_payload(&self, payload: &mut Payload) -> Verdict;

    /// Whether the user lets a plugin's answer in `permission.ask` satisfy a guard that asks.
    fn lets_plugins_confirm(&self) -> bool;
}

#[async_trait]
impl Dispatcher for Host {
    async fn dispatch_payload(&self, payload: &mut Payload) -> Verdict {
        self.run(payload, None).await
    }

    fn lets_plugins_confirm(&self) -> bool {
        self.0.options.allow_answers_prompts
    }
}

/// [`Host::run_tool`] for any dispatcher. With `is_judged`, guards have let this call pass already.
pub async fn run_behind_hooks<F>(
    dispatcher: &impl Dispatcher,
    request: ToolRequest,
    is_judged: bool,
    tool: impl FnOnce(ToolRequest) -> F,
) -> ToolRun
where
    F: Future<Output = Result<ToolOutput, ToolError>>,
{
    let run = Run::new(dispatcher, &request);
    run.through(request, is_judged, tool).await
}

/// What the steps of one call share. The running tool has it as its supervisor.
struct Run<D> {
    dispatcher: D,
    /// The request as it came, without its arguments.
    request: ToolRequest,
    notices: Mutex<Vec<String>>,
    /// The latest permission that the running tool asked for and did not get.
    refusal: Mutex<Option<prompt::Refusal>>,
}

impl<D: Dispatcher> Run<D> {
    fn new(dispatcher: &D, request: &ToolRequest) -> Arc<Self> {
        let mut request = request.clone();
        request.args = Value::Null;
        Arc::new(Self {
            dispatcher: dispatcher.clone(),
            request,
            notices: Mutex::default(),
            refusal: Mutex::default(),
        })
    }

    async fn through<F>(
        self: &Arc<Self>,
        mut request: ToolRequest,
        is_judged: bool,
        tool: impl FnOnce(ToolRequest) -> F,
    ) -> ToolRun
    where
        F: Future<Output = Result<ToolOutput, ToolError>>,
    {
        let mut call = self.with_ids(ToolCall::new(&request.tool, request.args.take()));
        let steps = async {
            if !is_judged {
                let verdict = self.dispatch(&mut call).await;
                self.confirm(&call, verdict).await?;
            }
            request.args = call.args().clone();
            request.supervisor = Some(self.clone());
            let output = tool(request).await.map_err(|it| self.explain(it))?;
            self.check_result(&call, output).await
        };
        let ended = self
            .request
            .abort
            .run_until_cancelled(Box::pin(steps))
            .await;
        ToolRun {
            result: ended.unwrap_or(Err(ToolError::Cancelled)),
            args: call.args_mut().take(),
            notices: std::mem::take(&mut self.notices.lock()),
        }
    }

    async fn check_result(
        &self,
        call: &ToolCall,
        output: ToolOutput,
    ) -> Result<ToolOutput, ToolError> {
        let mut result = ToolResult::new(call, output.output);
        result.set_title(output.title);
        let fields = result.as_mut().output_mut();
        fields.insert("metadata".into(), output.metadata.into());
        if !output.attachments.is_empty() {
            fields.insert("attachments".into(), output.attachments.into());
        }
        let verdict = self.dispatch(&mut result).await;
        if verdict.decision > Decision::Allow {
            return Err(ToolError::Withheld(verdict));
        }
        let fields = result.as_mut().output_mut();
        let mut take = |key| fields.get_mut(key).map(Value::take).unwrap_or_default();
        let mut output = ToolOutput::new(text_of(take("output")));
        output.title = text_of(take("title"));
        if let Value::Object(metadata) = take("metadata") {
            output.metadata = metadata;
        }
        if let Value::Array(files) = take("attachments") {
            output.attachments = files;
        }
        Ok(output)
    }

    async fn dispatch(&self, hook: &mut impl Hook) -> Verdict {
        let mut verdict = self.dispatcher.dispatch_payload(hook.as_mut()).await;
        self.notices.lock().append(&mut verdict.notices);
        verdict
    }

    fn with_ids<H: Hook>(&self, hook: H) -> H {
        let request = &self.request;
        let ids = [
            ("sessionID", &request.session_id),
            ("callID", &request.call_id),
            ("messageID", &request.message_id),
            ("agent", &request.agent),
        ];
        let known = ids.into_iter().filter(|(_, id)| !id.is_empty());
        known.fold(hook, |hook, (key, id)| hook.with_input(key, id.as_str()))
    }
}

impl Run<Host> {
    async fn shell_env(&self, args: &Value) -> Result<Vec<(String, String)>, ToolError> {
        let project = self.dispatcher.directory();
        let cwd = (args["workdir"].as_str()).map_or(project.to_owned(), |it| project.join(it));
        let mut hook = self.with_ids(ShellEnv::new(&cwd.to_string_lossy()));
        let verdict = self.dispatch(&mut hook).await;
        if verdict.decision > Decision::Allow {
            return Err(ToolError::Denied(verdict));
        }
        // As when Node starts a child, a number or a boolean becomes text.
        let variables = hook
            .payload()
            .output()
            .get("env")
            .and_then(Value::as_object);
        let variables = variables.into_iter().flatten().filter(|it| !it.1.is_null());
        let variable = |(name, value): (&String, &Value)| (name.clone(), text_of(value.clone()));
        Ok(variables.map(variable).collect())
    }
}

fn tool_error(error: BoxError) -> ToolError {
    (error.downcast()).map_or_else(|other| ToolError::Failed(other.to_string()), |it| *it)
}

/// A plugin may leave any value where text belongs.
fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
