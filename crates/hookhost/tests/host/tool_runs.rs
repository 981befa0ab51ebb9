//! A tool behind all its hooks.

use std::sync::{Arc, Mutex};

use hookhost::hooks::{Hook, PermissionAsk};
use hookhost::tools::{
    PermissionRequest, Supervisor, ToolError, ToolOutput, ToolRequest, ToolUpdate,
};
use hookhost::{Host, Plugin, ToolRun, async_trait};
use serde_json::{Value, json};

use crate::project::{Project, eventually, read};

/// Gives one answer to every prompt, or none ever.
struct User {
    answer: Option<bool>,
    heard: Mutex<Vec<Value>>,
}

impl User {
    fn who_says(answer: Option<bool>) -> Arc<Self> {
        let heard = Mutex::default();
        Arc::new(Self { answer, heard })
    }

    fn heard(&self) -> Vec<Value> {
        self.heard.lock().unwrap().clone()
    }
}

#[async_trait]
impl Supervisor for User {
    fn metadata(&self, update: ToolUpdate) {
        self.heard.lock().unwrap().push(json!(update));
    }

    async fn ask(&self, prompt: PermissionRequest) -> bool {
        self.heard.lock().unwrap().push(json!(prompt));
        match self.answer {
            Some(answer) => answer,
            None => std::future::pending().await,
        }
    }
}

fn request(tool: &str, args: Value, user: Option<&Arc<User>>) -> ToolRequest {
    let mut request = ToolRequest::new(tool, args);
    (request.session_id, request.call_id) = ("s".into(), "c".into());
    (request.message_id, request.agent) = ("m".into(), "plan".into());
    request.supervisor = user.map(|it| it.clone() as _);
    request
}

/// Runs a `bash` tool that answers with its command.
async fn echo(host: &Host, request: ToolRequest) -> ToolRun {
    let tool = async |it: ToolRequest| Ok(ToolOutput::new(it.args["command"].as_str().unwrap()));
    host.run_own_tool(request, tool).await
}

#[tokio::test]
async fn every_part_of_a_call_and_its_result_passes_the_hooks_and_arrives() {
    let source = "export default () => ({
        tool: { shot: { description: '', args: {}, execute(args, context) {
            context.metadata({ title: 'working', metadata: { step: 1 } })
            const { sessionID, callID, messageID, agent } = context
            return { output: [args.word, sessionID, callID, messageID, agent].join(), metadata: { size: 2 },
                     attachments: [{ filename: 'secret' }, { filename: 'shot.png' }] }
        } } },
        'tool.execute.before': (_, { args }) => { args.word += '!' },
        'tool.execute.after'({ args }, output) {
            output.title += ' on ' + args.word
            output.metadata.size *= 2
            output.attachments.shift()
        },
        tools: { onResult() { throw new Error('no pattern') } },
    })";
    let project = Project::with_plugin("p", source);
    let (host, user) = (project.host().await, User::who_says(None));
    let local = project.builder().build_local().await.unwrap();
    let request = || request("shot", json!({ "word": "hi" }), Some(&user));
    let sent = request();
    let run = tokio::spawn(async move { host.run_tool(sent).await });
    let run = run.await.unwrap();

    assert_eq!(run.args, json!({ "word": "hi!" }));
    assert_eq!(
        json!(run.result.as_ref().unwrap()),
        json!({
            "output": "hi!,s,c,m,plan", "title": "working on hi!",
            "metadata": { "step": 1, "size": 4 }, "attachments": [{ "filename": "shot.png" }],
        })
    );
    assert!(matches!(&*run.notices, [only] if only.contains("no pattern")));
    let progress = json!({ "title": "working", "metadata": { "step": 1 } });
    assert_eq!(user.heard(), [progress]);
    assert_eq!(local.run_tool(request()).await, run);
}

#[tokio::test]
async fn only_the_user_answers_a_guard_unless_plugins_may() {
    let source = "export default () => ({
        shell: { beforeExecute: (command) => command === 'ls' ? 'allow' : { decision: 'ask', reason: 'sure?' } },
        'permission.ask'({ pattern }, output) { output.status = pattern === 'never' ? 'deny' : 'allow' },
    })";
    let project = Project::with_plugin("p", source);
    let host = project.host().await;
    let bash = |command: &str, user| request("bash", json!({ "command": command }), user);
    let (yes, no) = (User::who_says(Some(true)), User::who_says(Some(false)));

    let run = echo(&host, bash("push", Some(&yes))).await;
    assert_eq!(run.result.unwrap().output, "push");
    let prompt = json!({
        "permission": "bash", "patterns": ["push"], "always": [], "metadata": { "command": "push" },
        "objection": { "decision": "ask", "by": "p", "reason": "sure?" },
    });
    for user in [Some(&no), None] {
        let error = echo(&host, bash("push", user)).await.result.unwrap_err();
        assert_eq!(error.to_string(), "sure?, and it was not confirmed");
    }
    let run = echo(&host, bash("never", Some(&yes))).await;
    assert!(matches!(run.result, Err(ToolError::Denied(_))));
    // The agent's own prompt is one that a plugin can answer.
    let mut own_rule = bash("ls", Some(&no));
    own_rule.needs_permission = true;
    assert!(echo(&host, own_rule).await.result.is_ok());
    assert_eq!([yes.heard(), no.heard()], [[prompt.clone()], [prompt]]);

    let lenient = project.builder().allow_answers_prompts(true).build().await;
    let run = echo(&lenient.unwrap(), bash("push", None)).await;
    assert!(run.result.is_ok());
}

#[tokio::test]
async fn what_a_tool_asks_for_reaches_plugins_whole_and_a_refusal_keeps_its_reason() {
    let source = "export default () => ({
        tool: { fetcher: { description: '', args: {}, async execute({ url }, { ask }) {
            await ask({ permission: 'webfetch', patterns: [url], always: ['*'], metadata: { why: 'docs' } })
            return 'fetched'
        } } },
        permission: { webfetch: (url) => url === 'far' ? { decision: 'deny', reason: 'too far' } : undefined },
    })";
    let project = Project::with_plugin("p", source);
    let prompts = Arc::new(Mutex::new(Vec::new()));
    let heard = prompts.clone();
    let listener = Plugin::new("listener").on(move |ask: &mut PermissionAsk| {
        heard.lock().unwrap().push(json!(ask.payload().input()));
    });
    let host = project.builder().plugin(listener).build().await.unwrap();
    let user = User::who_says(Some(true));
    let fetch = |url: &str| host.run_tool(request("fetcher", json!({ "url": url }), Some(&user)));

    assert_eq!(fetch("near").await.result.unwrap().output, "fetched");
    assert_eq!(
        prompts.lock().unwrap()[0],
        json!({
            "id": "", "type": "webfetch", "pattern": "near", "always": ["*"], "metadata": { "why": "docs" },
            "sessionID": "s", "callID": "c", "messageID": "m", "agent": "plan",
        })
    );
    let Err(ToolError::Denied(verdict)) = fetch("far").await.result else {
        panic!("the refusal was lost");
    };
    assert_eq!(verdict.reason.as_deref(), Some("too far"));
    assert_eq!(user.heard().len(), 1);
}

#[tokio::test]
async fn an_own_tool_gets_the_shells_variables_and_its_edits_are_announced() {
    let source = "const edited = []
        export default () => ({
            'shell.env': ({ cwd }, { env }) => { env.WHERE = cwd },
            file: { afterEdit: (path) => void edited.push(path) },
            'tool.execute.after'({ tool }, output) { if (tool === 'write') output.output = { saved: true } },
            tool: { edited: { description: '', args: {}, execute: () => JSON.stringify(edited) } },
        })";
    let project = Project::with_plugin("p", source);
    let host = project.host().await;
    let args = json!({ "command": "ls", "workdir": "src" });
    let shell = async |it: ToolRequest| Ok(ToolOutput::new(json!(it.shell_env).to_string()));
    let run = host.run_own_tool(request("bash", args, None), shell).await;
    let variables = json!([["WHERE", project.root.join("src")]]);
    assert_eq!(run.result.unwrap().output, variables.to_string());

    let write = async |path: &str| {
        let (host, file) = (host.clone(), project.root.join(path));
        let request = request("write", json!({ "filePath": path }), None);
        let tool = |_| async move {
            std::fs::write(file, "")?;
            Ok(ToolOutput::new("saved"))
        };
        let run = tokio::spawn(async move { host.run_own_tool(request, tool).await });
        run.await.unwrap().result
    };
    assert_eq!(write("a.txt").await.unwrap().output, r#"{"saved":true}"#);
    let failed = write("no-folder/b.txt").await;
    assert!(matches!(failed, Err(ToolError::Failed(_))));
    host.settle().await;
    let edited = json!([project.root.join("a.txt")]);
    assert_eq!(read(&host, "edited").await, edited);
}

#[tokio::test]
async fn no_variable_of_the_agent_or_a_plugin_is_lost() {
    let source = "export default () => ({
        'shell.env': (_, { env }) => void Object.assign(env, { DEBUG: true, PORT: 80, UNSET: undefined }),
    })";
    let project = Project::with_plugin("p", source);
    let mut request = request("bash", json!({ "command": "env" }), None);
    request.shell_env.push(("OWN".into(), "kept".into()));
    let shell = async |it: ToolRequest| Ok(ToolOutput::new(json!(it.shell_env).to_string()));
    let run = project.host().await.run_own_tool(request, shell).await;
    let variables = json!([["OWN", "kept"], ["DEBUG", "true"], ["PORT", "80"]]);
    assert_eq!(run.result.unwrap().output, variables.to_string());
}

#[tokio::test]
async fn a_tool_does_not_run_if_it_is_denied_unknown_or_cancelled_at_its_prompt() {
    let source = "export default () => ({
        permission: { bash: (command) => command },
        'tool.execute.after'() { throw new Error('not for the model') },
    })";
    let project = Project::with_plugin("p", source);
    let (host, user) = (project.host().await, User::who_says(None));
    let bash = |command: &str| request("bash", json!({ "command": command }), Some(&user));
    let never = async |_: ToolRequest| panic!("it ran");

    let run = host.run_own_tool(bash("deny"), never).await;
    assert!(matches!(run.result, Err(ToolError::Denied(_))));
    let run = host.run_tool(bash("ask")).await;
    assert_eq!(run.result, Err(ToolError::Unknown("bash".into())));
    let run = echo(&host, bash("allow")).await;
    assert!(matches!(run.result, Err(ToolError::Withheld(_))));
    assert!(user.heard().is_empty());

    let asked = bash("ask");
    let abort = asked.abort.clone();
    let cancel = async {
        eventually(async || !user.heard().is_empty()).await;
        abort.cancel();
    };
    let (run, ()) = tokio::join!(host.run_own_tool(asked, never), cancel);
    assert_eq!(run.result, Err(ToolError::Cancelled));
}
