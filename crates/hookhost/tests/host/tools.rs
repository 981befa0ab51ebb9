//! Custom tools.

use std::path::Path;
use std::sync::{Arc, Mutex};

use hookhost::async_trait;
use hookhost::tools::{PermissionRequest, Supervisor, ToolError, ToolRequest, ToolUpdate};
use serde_json::json;

use crate::project::{Project, eventually, logs, read};

/// A project in which the real `@opencode-ai/plugin` and its zod can be imported.
fn project_with_zod() -> Project {
    let project = Project::new();
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools/node_modules");
    std::os::unix::fs::symlink(installed, project.root.join("node_modules")).unwrap();
    project
}

#[tokio::test]
async fn the_schema_is_the_one_that_zod_itself_gives() {
    let project = project_with_zod();
    project.plugin(
        "p",
        "import { tool } from '@opencode-ai/plugin'
         const z = tool.schema
         enum Speed { Slow, Fast }
         const args = {
           text: z.string().min(1).max(9).describe('what to say'), url: z.url(), mail: z.email().optional(),
           code: z.string().regex(/^a/).regex(/z$/), count: z.number().int().positive().default(3),
           ratio: z.number().min(0).lt(1).multipleOf(0.5).nullable(), flag: z.boolean().optional().describe('on'),
           mode: z.enum(['a', 'b']), speed: z.enum(Speed), one: z.literal(1), few: z.literal(['x', 2]),
           list: z.array(z.union([z.string(), z.null()])).min(1), pair: z.tuple([z.string(), z.number()]),
           map: z.record(z.string(), z.any()), inner: z.object({ a: z.string(), b: z.unknown() }).strict(),
           open: z.looseObject({}), length: z.string().transform(text => text.length), coerced: z.coerce.number(),
           either: z.discriminatedUnion('k', [z.object({ k: z.literal('a') }), z.object({ k: z.literal('b') })]),
         }
         const execute = async () => JSON.stringify(z.toJSONSchema(z.object(args), { io: 'input' }))
         export default () => ({ tool: { wide: tool({ description: 'many', args, execute }), own: { execute } } })",
    );
    let host = project.host().await;
    assert_eq!(host.tools()[0].parameters, read(&host, "own").await);
}

#[tokio::test]
async fn arguments_are_checked_and_defaults_applied() {
    let project = project_with_zod();
    let args =
        "{ name: z.string(), times: z.number().default(2), tags: z.array(z.string()).optional() }";
    let execute = "execute: async (args, context) => ({ output: JSON.stringify(args), title: context.sessionID })";
    for (file, zod) in [("four", "zod"), ("three", "zod/v3")] {
        project.write(
            format!(".opencode/tools/{file}.ts"),
            format!("import {{ z }} from '{zod}'; export default {{ description: 'greets', args: {args}, {execute} }}"),
        );
    }
    let host = project.host().await;
    assert_eq!(host.tools()[0].parameters, host.tools()[1].parameters);
    for tool in ["four", "three"] {
        let mut request = ToolRequest::new(tool, json!({ "name": "x", "extra": 1 }));
        request.session_id = "s".into();
        let result = host.call_tool(request).await.unwrap();
        assert_eq!(
            (result.output.as_str(), result.title.as_str()),
            (r#"{"name":"x","extra":1,"times":2}"#, "s")
        );
        let error = host
            .call_tool(ToolRequest::new(tool, json!({ "tags": [1] })))
            .await
            .unwrap_err();
        assert!(
            matches!(&error, ToolError::InvalidArguments(text) if text.contains("name: ") && text.contains("tags.0: ")),
            "{error}"
        );
    }
}

#[tokio::test]
async fn names_clash_as_in_opencode_and_failures_are_errors() {
    let project = Project::new();
    project.write(
        ".opencode/tool/math.ts",
        "export const add = { description: '', args: { a: { type: 'number' } }, execute: ({ a }) => String(a + 1) }
         export const LIMIT = 3
         export default { execute: () => '\"file\"' }",
    );
    project.plugin("a", "export default () => ({ tool: { math: { execute: () => '\"a\"' }, odd: { execute: () => 7 } } })");
    project.plugin("b", "export default () => ({ tool: { math: { execute: () => '\"b\"' }, boom: { execute() { throw new Error('bang') } } } })");
    let host = project.host().await;
    let call = async |tool| {
        host.call_tool(ToolRequest::new(tool, json!({ "a": 1 })))
            .await
    };
    assert_eq!(read(&host, "math").await, "b");
    assert_eq!(call("math_add").await.unwrap().output, "2");
    assert_eq!(host.tools()[0].parameters["required"], json!(["a"]));
    assert_eq!(call("boom").await, Err(ToolError::Failed("bang".into())));
    assert!(
        call("odd")
            .await
            .unwrap_err()
            .to_string()
            .contains("must return a string")
    );
    assert_eq!(call("nope").await, Err(ToolError::Unknown("nope".into())));
}

#[derive(Default)]
struct Recorder(Mutex<Vec<Option<String>>>);

#[async_trait]
impl Supervisor for Recorder {
    fn metadata(&self, update: ToolUpdate) {
        self.0.lock().unwrap().push(update.title);
    }

    async fn ask(&self, request: PermissionRequest) -> bool {
        request.patterns == ["safe"]
    }
}

#[tokio::test]
async fn metadata_ask_and_abort_reach_the_embedder() {
    let project = Project::with_plugin(
        "supervised",
        "export default () => ({ tool: {
           careful: { async execute({ pattern }, { metadata, ask }) {
             metadata({ title: 'asking' })
             await ask({ permission: 'edit', patterns: [pattern], always: [], metadata: {} })
             return 'granted'
           } },
           endless: { execute: (_, { abort }) => new Promise(() => { console.log('began'); abort.onabort = () => console.log('aborted') }) },
         } })",
    );
    let (host, recorder) = (project.host().await, Arc::new(Recorder::default()));
    let careful = async |pattern, supervised: bool| {
        let mut request = ToolRequest::new("careful", json!({ "pattern": pattern }));
        request.supervisor = supervised.then(|| recorder.clone() as _);
        host.call_tool(request)
            .await
            .map(|result| result.output)
            .map_err(|error| error.to_string())
    };
    let refused = Err("the permission `edit` was not granted".to_owned());
    assert_eq!(careful("safe", true).await.unwrap(), "granted");
    assert_eq!(
        (careful("risky", true).await, careful("safe", false).await),
        (refused.clone(), refused)
    );
    assert_eq!(
        *recorder.0.lock().unwrap(),
        [Some("asking".into()), Some("asking".into())]
    );

    let request = ToolRequest::new("endless", json!({}));
    let abort = request.abort.clone();
    let cancel = async {
        eventually(async || logs("supervised") == ["INFO began"]).await;
        abort.cancel();
    };
    assert_eq!(
        tokio::join!(host.call_tool(request), cancel).0,
        Err(ToolError::Cancelled)
    );
    eventually(async || logs("supervised") == ["INFO began", "INFO aborted"]).await;
}
