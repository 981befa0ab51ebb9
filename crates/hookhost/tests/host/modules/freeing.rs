//! What a reload frees, and what it must leave whole.

use hookhost::Host;
use serde_json::json;

use super::reporting;
use crate::project::{Project, read};

/// Data that is passed to `watch` is counted by the tool `alive` for as long as it exists.
const WATCHER: &str = "const watched = []
    globalThis.watch = (data) => (watched.push(new WeakRef(data)), data)
    const execute = () => JSON.stringify([watched.filter((it) => it.deref()).length, watched.length])
    export default () => ({ tool: { alive: { execute } } })";

const PLUGIN: &str = "export default (context) => ({ event: () => [context, data] })";

async fn reload(host: &Host) {
    host.reload().await.unwrap();
    host.flush().await;
}

/// Saves each plugin three more times. Only its last version's data may be left.
async fn assert_each_is_freed(project: &Project, plugins: &[(&str, String)]) {
    let host = project.plugin("a-watcher", WATCHER).host().await;
    for (done, (file, source)) in plugins.iter().enumerate() {
        for version in 0..4 {
            let path = format!(".opencode/plugins/{file}");
            project.write(path, format!("{source}\n// {version}"));
            reload(&host).await;
        }
        let expected = json!([done + 1, 4 * (done + 1)]);
        assert_eq!(read(&host, "alive").await, expected, "{file}");
    }
}

#[tokio::test]
async fn a_replaced_plugins_data_is_freed_wherever_it_was_declared() {
    let module = |top: &str| format!("{top}\n{PLUGIN}");
    let commonjs = "const data = watch({}); module.exports = () => ({ event: () => data })";
    let padding = format!("/*{}*/", "x".repeat(50_000));
    let project = Project::new();
    project
        .write("lib/data.js", "export const data = watch({})")
        .write("lib/all.js", "export * from './data.js'")
        .write("lib/lazy.js", "export const data = watch({})")
        .write("lib/data.cjs", "module.exports = watch({})")
        .write("lib/data.json", "{}")
        .write("lib/typed.json", "{}")
        .write("lib/lazy.json", "{}")
        .write("lib/required.json", "{}");
    #[rustfmt::skip]
    assert_each_is_freed(&project, &[
        ("const.js", module("const data = watch({})")),
        ("let.ts", module("let data: object = watch({}); Object.assign(data, { data })")),
        ("exported.js", module("export const data = watch([])")),
        ("static.js", module("class data { static table = watch(new Map()) }")),
        ("buffer.js", module("const data = watch(new ArrayBuffer(1e6))")),
        ("awaited.js", module("const data = await watch({})")),
        ("large.js", module(&format!("{padding} const data = watch({{}})"))),
        ("sloppy.js", commonjs.into()),
        ("strict.js", format!("'use strict'; {commonjs}")),
        ("large-strict.js", format!("'use strict'; {padding} {commonjs}")),
        ("imported.js", module("import { data } from '../../lib/all.js'")),
        ("lazy.js", module("const data = await import('../../lib/lazy.js')")),
        ("required.js", module("const data = require('../../lib/data.cjs')")),
        ("json.js", module("import data from '../../lib/data.json'; watch(data)")),
        ("typed.js", module("import data from '../../lib/typed.json' with { type: 'json' }; watch(data)")),
        ("lazy-json.js", module("const data = watch((await import('../../lib/lazy.json', { with: { type: 'json' } })).default)")),
        ("required-json.js", module("const data = watch(require('../../lib/required.json'))")),
    ]).await;
}

#[tokio::test]
async fn what_a_replaced_plugin_leaves_behind_does_not_keep_its_data() {
    let leaving = |code: &str| format!("const data = watch({{}}); {code}\n{PLUGIN}");
    let setup = "const data = watch({})
        export default { id: 'setup', setup: (context) => context.tool.hook('execute.before', () => data) }";
    let tool = "export default (context) => {
        const data = watch({ context })
        return { tool: { own: { execute: () => data } }, dispose: () => data }
    }";
    #[rustfmt::skip]
    assert_each_is_freed(&Project::new(), &[
        ("interval.js", leaving("setInterval(() => data, 36e5)")),
        ("timeout.js", leaving("setTimeout(() => {}, 36e5, data).unref()")),
        ("sleep.js", leaving("Bun.sleep(36e5).then(() => data)")),
        ("process.js", leaving("process.on('SIGINT', () => data).once('exit', () => data)")),
        ("global.js", leaving("addEventListener('unload', () => data)")),
        ("tool.js", tool.into()),
        ("setup.js", setup.into()),
    ]).await;
}

#[tokio::test]
async fn the_data_of_a_load_that_failed_is_freed() {
    let failures = [
        "export const use = () => data; (() => { throw new Error(data) })()",
        "await 0; export const use = () => data; throw data",
        "export default () => { throw new Error(data) }",
        "module.exports = () => data; throw new Error(data)",
    ];
    let project = Project::with_plugin("a-watcher", WATCHER);
    let host = project.host().await;
    for failure in failures {
        let source = format!("const data = watch({{}}); {failure}");
        project.write(".opencode/plugins/broken.js", source);
        reload(&host).await;
    }
    project.write(".opencode/plugins/broken.js", "export default () => ({})");
    reload(&host).await;
    assert_eq!(read(&host, "alive").await, json!([0, failures.len()]));
}

#[tokio::test]
async fn what_is_still_in_use_stays_whole() {
    let shared = "import { calls } from '../../lib/shared.js'";
    let editing = |version: u8| {
        let top = format!("{shared}; const own = [{version}]; calls.push(() => own[0]);");
        reporting("edited", &top, "calls.length")
    };
    let lazily = "(await import('../../lib/shared.js')).calls.map((call) => call())";
    let project = Project::with_plugin(
        "steady",
        &reporting("steady", "import '../../lib/shared.js';", lazily),
    );
    project.write("lib/shared.js", "export const calls = []");
    let host = project.plugin("edited", &editing(0)).host().await;
    for version in 1..4 {
        project.plugin("edited", &editing(version));
        reload(&host).await;
    }
    assert_eq!(read(&host, "edited").await, json!(4));
    assert_eq!(read(&host, "steady").await, json!([0, 1, 2, 3]));
}

#[tokio::test]
async fn a_function_that_is_left_behind_keeps_its_meta_and_its_namespaces() {
    let top = "import * as outer from '../../lib/outer.js'
        globalThis.first ??= () => [
            import.meta.file,
            import.meta.url.split('/').pop(),
            require('../../lib/plain.cjs'),
            outer.middle.inner?.value,
        ];";
    let project = Project::with_plugin("edited", &reporting("edited", top, "first()"));
    project
        .write("lib/plain.cjs", "module.exports = 'required'")
        .write("lib/outer.js", "export * as middle from './middle.js'")
        .write("lib/middle.js", "export * as inner from './inner.js'")
        .write("lib/inner.js", "export const value = 'old'");
    let host = project.host().await;
    project.write("lib/inner.js", "export const value = 'new'");
    reload(&host).await;
    let expected = json!(["edited.ts", "edited.ts", "required", "old"]);
    assert_eq!(read(&host, "edited").await, expected);
}

#[tokio::test]
async fn a_version_that_still_awaits_can_finish_after_it_is_replaced() {
    let waiting = "await new Promise((go) => (globalThis.go ??= go)); export const value = 'old'";
    let top = "globalThis.first ??= import('../../lib/outer.js');
        while (!globalThis.go) await Bun.sleep(1);";
    let value = "(go(), (await first).value)";
    let project = Project::with_plugin("edited", &reporting("edited", top, value));
    project
        .write("lib/outer.js", "export { value } from './waiting.js'")
        .write("lib/waiting.js", waiting);
    let host = project.host().await;
    project.write("lib/waiting.js", "export const value = 'new'");
    reload(&host).await;
    assert_eq!(read(&host, "edited").await, json!("old"));
}

#[tokio::test]
async fn a_last_good_version_keeps_its_modules_while_others_are_freed() {
    let lazily = "(await import('../../lib/all.js')).value";
    let top = "import '../../lib/all.js';";
    let project = Project::with_plugin("kept", &reporting("kept", top, lazily));
    project.write("lib/all.js", "export * from './value.js'");
    project.write("lib/value.js", "export const value = 0");
    let host = project.plugin("other", &reporting("other", top, lazily));
    let host = host.host().await;
    project.plugin("kept", "<<<<<<< ours");
    for value in 1..4 {
        project.write("lib/value.js", format!("export const value = {value}"));
        reload(&host).await;
        assert_eq!(read(&host, "other").await, json!(value));
        assert_eq!(read(&host, "kept").await, json!(0));
    }
}

#[tokio::test]
async fn a_large_module_runs_its_own_text_and_reports_its_own_lines() {
    let padding = "// A line of padding.\n".repeat(5_000);
    let project = Project::new();
    let host = project.plugin("a-watcher", WATCHER).host().await;
    for version in 0..2 {
        let top = format!(
            "import path from 'node:path'\n{padding}const error = await new Error('{version}');"
        );
        let value = "[error.message, path.basename(error.stack.match(/\\S*large.ts:\\d+/)[0])]";
        project.plugin("large", &reporting("large", &top, value));
        reload(&host).await;
        let expected = json!([version.to_string(), "large.ts:5002"]);
        assert_eq!(read(&host, "large").await, expected);
    }

    let source = format!("{padding}import {{\n  missing,\n}} from '../../empty.js'");
    project.write("empty.js", "export {}");
    project.write(".opencode/plugins/wrong.js", source);
    reload(&host).await;
    let error = host.plugins().pop().unwrap().error.unwrap();
    assert!(error.contains("wrong.js:5002"), "{error}");
}
