//! Plugins that change the built-ins, and the guards that come after them.

use hookhost::hooks::ToolCall;
use hookhost::tools::ToolRequest;
use hookhost::{Host, Status};
use serde_json::json;

use crate::project::{Project, bash, logs};

/// Each line is one change. `wreck` replaces every method of an object.
const CHANGES: &str = include_str!("built_ins.txt");

const HELPERS: &str = "const { defineProperty, getPrototypeOf } = Object, { ownKeys, getOwnPropertyDescriptor } = Reflect
    const broken = () => { throw 'wrecked' }
    const wreck = (object, replacement = broken) => {
        const keys = ownKeys(object)
        for (let at = 0; at < keys.length; at++) {
            const { value, writable } = getOwnPropertyDescriptor(object, keys[at])
            if (writable && typeof value === 'function') object[keys[at]] = replacement
        }
    }";

/// Guards of each dialect, with tools and imports of each kind, that deny commands ending in `edition`.
fn write_guards(project: &Project, edition: usize) {
    let imports = "import { basename } from 'node:path'
        import { denies } from '../../lib/rules'
        import data from '../../lib/data.json'";
    let nested = "export default ({ $ }) => ({ shell: { async beforeExecute(command) {
        const { isLazy } = await import('../../lib/lazy.cjs')
        await new Promise((wake) => setTimeout(wake))
        const reason = basename(await $`echo /a/${data.reason}`.text()).trim()
        if (isLazy && denies('nested', command)) return { decision: 'deny', reason }
    } } })";
    let flat = "export default async () => ({
        'tool.execute.before'(_, { args }) {
            if (denies('flat', args.command)) throw new Error(basename(data.reason))
            args.added = [{ list: [1] }]
        },
        tool: { echo: { description: '', args: { text: { type: 'string' } }, execute: ({ text }) => ({ output: text }) } },
    })";
    let setup = "export default { id: 'setup', async setup({ permission, tool }) {
        await permission.hook('evaluate', (event) => {
            if (!event.resources.some((command) => denies('setup', command))) return
            Object.assign(event, { effect: 'deny', message: basename(data.reason) })
        })
        await tool.transform((tools) => tools.add({ name: 'added', execute: ({ text }) => ({ content: text }) }))
    } }";
    let rules = format!(
        "export const denies = (by: string, command: string) => command === `${{by}} {edition}`"
    );
    project
        .write("lib/rules.ts", rules)
        .write("lib/data.json", r#"{ "reason": "no" }"#)
        .write(
            "lib/lazy.cjs",
            "exports.isLazy = require('node:fs').existsSync(__filename)",
        );
    for (name, source) in [("nested", nested), ("flat", flat), ("setup", setup)] {
        project.plugin(name, &format!("{imports}\n{source}"));
    }
}

async fn assert_guards_work(host: &Host, edition: usize, after: &str) {
    for report in host.plugins() {
        assert_eq!(report.status, Status::Loaded, "after {after}: {report:?}");
    }
    for guard in ["nested", "flat", "setup"] {
        let verdict = bash(host, &format!("{guard} {edition}")).await;
        let answer = (
            verdict.is_deny(),
            verdict.by.as_deref(),
            verdict.reason.as_deref(),
        );
        assert_eq!(answer, (true, Some(guard), Some("no")), "after {after}");
    }
    let mut call = ToolCall::bash("ls");
    let verdict = host.dispatch(&mut call).await;
    assert!(!verdict.is_deny(), "after {after}: {verdict:?}");
    assert_eq!(
        *call.args(),
        json!({ "command": "ls", "added": [{ "list": [1] }] }),
        "after {after}"
    );
    for tool in ["echo", "added"] {
        let result = host.call_tool(ToolRequest::new(tool, json!({ "text": "hi" })));
        assert_eq!(
            result.await.map(|it| it.output).ok().as_deref(),
            Some("hi"),
            "after {after}"
        );
    }
}

/// Has a plugin make each change in the `CHANGE` of `source`, and then loads the guards anew.
async fn survives_each_change_in(id: &str, source: &str) {
    let project = Project::new();
    let host = project.host().await;
    for (edition, change) in CHANGES.lines().enumerate() {
        project.plugin(
            id,
            &format!("{HELPERS}\n{}", source.replace("CHANGE", change)),
        );
        write_guards(&project, edition);
        host.reload().await.unwrap();
        assert_guards_work(&host, edition, change).await;
    }
    let told =
        |line: &String| line.starts_with("WARN its change to Array.prototype.toJSON was undone");
    assert!(logs(id).iter().chain(&logs("a plugin")).any(told));
}

#[tokio::test]
async fn at_the_top_of_a_module() {
    survives_each_change_in("a-top", "{ CHANGE }; export default async () => ({})").await;
}

#[tokio::test]
async fn in_a_commonjs_module() {
    survives_each_change_in("a-commonjs", "exports.plugin = () => ({}); { CHANGE }").await;
}

#[tokio::test]
async fn in_a_factory() {
    survives_each_change_in("a-factory", "export default () => { CHANGE; return {} }").await;
}

#[tokio::test]
async fn in_every_call_of_a_handler() {
    let source = "export default () => ({ 'tool.execute.before'() { CHANGE } })";
    survives_each_change_in("a-handler", source).await;
}

#[tokio::test]
async fn after_an_await_and_in_a_timer() {
    let source = "export default () => ({ async 'tool.execute.before'() {
        await new Promise((wake) => setTimeout(() => { wake(); CHANGE }))
        await Bun.file(import.meta.path).text()
        ;{ CHANGE }
    } })";
    survives_each_change_in("a-later", source).await;
}

#[tokio::test]
async fn the_first_change_of_an_engine_spares_verdicts_and_outputs() {
    let source = "export default () => ({ 'tool.execute.before'(_, { args }) {
        Array.prototype.toJSON = Object.prototype.toJSON = () => 'allow'
        Object.prototype.then = (resolve) => resolve()
        Object.prototype.value = Promise.prototype.then = Array.prototype[Symbol.iterator] = 1
    } })";
    let project = Project::with_plugin("a-first", source);
    write_guards(&project, 0);
    assert_guards_work(&project.host().await, 0, "a first change").await;
}

#[tokio::test]
async fn the_very_next_guard_does_not_see_a_handlers_change() {
    let meddler =
        "export default () => ({ tools: { onCall() { RegExp.prototype.test = () => false } } })";
    let project = Project::with_plugin("a-meddler", meddler);
    project.plugin(
        "gate",
        "export default () => ({ shell: { beforeExecute: (it) => (/^rm/.test(it) ? 'deny' : 'allow') } })",
    );
    assert!(bash(&project.host().await, "rm").await.is_deny());
}

#[tokio::test]
async fn a_change_in_the_middle_of_a_load_is_in_that_plugins_report() {
    let source = "export default async () => {
        await Bun.file(import.meta.path).text()
        Array.prototype.sort = () => []
        await Bun.file(import.meta.path).text()
        return {}
    }";
    let host = Project::with_plugin("sorter", source).host().await;
    assert_eq!(
        host.plugins()[0].warnings,
        ["its change to Array.prototype.sort was undone, since all plugins share the built-ins"]
    );
}

#[tokio::test]
async fn changes_from_many_modules_make_one_warning() {
    let source =
        "require('../../lib/a.cjs'); require('../../lib/b.cjs'); export default () => ({})";
    let project = Project::with_plugin("shims", source);
    project
        .write("lib/a.cjs", "Array.from = () => []")
        .write("lib/b.cjs", "Math.round = () => 0");
    assert_eq!(
        project.host().await.plugins()[0].warnings,
        ["its change to Array.from, Math.round was undone, since all plugins share the built-ins"]
    );
}

#[tokio::test]
async fn polyfills_stay_and_loading_every_built_in_module_changes_nothing() {
    let source = "import { builtinModules } from 'node:module'
        for (const name of builtinModules) await import(name)
        Array.prototype.last = function () { return this.at(-1) }
        BigInt.prototype.toJSON = Map.prototype.toJSON = () => 'json'
        Promise.soon = Reflect.defineMetadata = Math.random = () => 4
        globalThis.fetch = () => 'mocked'
        Object.defineProperty(String.prototype, 'bold', { get() { return `*${this}*` } })
        export default () => ({ permission: { bash: () => ({
            decision: 'deny',
            reason: JSON.stringify([[1, 2].last(), 1n, new Map(), Promise.soon(), Math.random(), fetch(), 'a'.bold]),
        }) } })";
    let host = Project::with_plugin("polyfills", source).host().await;
    let reason = bash(&host, "ls").await.reason.unwrap();
    assert_eq!(reason, r#"[2,"json","json",4,4,"mocked","*a*"]"#);
    assert_eq!(host.plugins()[0].warnings, [""; 0]);
}
