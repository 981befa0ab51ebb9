//! The editor types that `hookhost new` writes, under the real `tsc --strict`.

use std::process::Command;

use hookhost::{HookKind, HookPoint};

use crate::project::{Project, Run, peer};

/// Plugins written without an import, or with one that the real package cannot satisfy.
const WITHOUT_IMPORT: &str = r#"export default function (ctx: PluginContext) {
  return {
    session: { onComplete: async () => { await ctx.$`say ${ctx.directory}`.run() } },
    tools: { onCall: (tool: string, params: unknown) => { ctx.client.app.log(`${tool} ${params}`) } },
  }
}"#;

const WITH_IMPORT: &str = r#"
import { tool, type Hooks, type NestedHooks, type Plugin, type PluginContext } from "@opencode-ai/plugin"

export const Wild = (): NestedHooks => ({ shell: { "*"(_, output) { output.args.timeout = 1 } } })

export const Flat: Plugin = async ({ client }) => ({
  tool: { echo: tool({ description: "", args: { text: tool.schema.string() }, execute: async (args) => args.text }) },
  "tool.execute.before": async (input) => {
    await client.app.log({ body: { service: "s", level: "info", message: input.tool } })
  },
})

export default (ctx: PluginContext): Hooks & NestedHooks => {
  ctx.client.app.log({ level: "warn", message: ctx.project.id })
  ctx.$.cwd(ctx.worktree)`ls`.quiet().nothrow().run().then((output) => output.exitCode.toFixed())
  // @ts-expect-error
  ctx.folder
  // @ts-expect-error
  ctx.client.app.log(7)
  // @ts-expect-error
  ctx.$`ls`.start()
  return {
    permission: { edit: (path) => (path.endsWith(".pem") ? "deny" : "allow"), task: () => ({ decision: "ask" }) },
    // @ts-expect-error
    shell: { beforeExecute: () => "block" },
  }
}"#;

/// These errors exist only if the package's own types are in force.
const REAL_TYPES: &str = r#"
import { tool, type AuthHook, type Hooks } from "@opencode-ai/plugin"
import { EOL } from "node:os"
export const ending: string = process.env.EOL ?? EOL
export const provider = (auth: AuthHook): string => auth.provider
// @ts-expect-error
export const hooks: Hooks = { "tool.execute.before": async (input) => { input.absent } }
// @ts-expect-error
export const call = (ctx: PluginContext) => ctx.client.absent
// @ts-expect-error
tool({ description: "", args: { n: tool.schema.number() }, execute: async (args) => args.n })
"#;

/// Compiles only if the types name exactly the hooks that the bus has.
fn same_hooks_as_the_bus() -> String {
    let nested: Vec<_> = HookPoint::NESTED
        .iter()
        .map(|point| format!("\"{point}\": 1"))
        .collect();
    let flat: Vec<_> = HookKind::ALL
        .iter()
        .map(|kind| format!("\"{kind}\": 1"))
        .collect();
    format!(
        r#"import type {{ Hooks }} from "@opencode-ai/plugin"
        type Family = Exclude<keyof NestedHooks, "permission">
        type Nested = {{ [F in Family]: `${{F}}.${{Exclude<keyof NonNullable<NestedHooks[F]>, "*"> & string}}` }}[Family]
        export const nested: Record<Nested, 1> = {{ {} }}
        export const flat: Record<Exclude<keyof Hooks, "tool" | "auth" | "provider">, 1> = {{ {} }}"#,
        nested.join(", "),
        flat.join(", "),
    )
}

fn authored() -> Project {
    let project = Project::new();
    project.run(&["new", "generated"]).exits(0);
    project
        .plugin("without", WITHOUT_IMPORT)
        .plugin("with", WITH_IMPORT);
    project.plugin("names", &same_hooks_as_the_bus());
    project
}

fn tsc(project: &Project, flags: &[&str]) -> Run {
    let mut command = Command::new(peer(".bin/tsc"));
    Run::of(
        command
            .args(["-p", ".opencode"])
            .args(flags)
            .current_dir(&project.dir),
        "",
    )
}

#[test]
fn they_work_with_nothing_installed() {
    tsc(&authored(), &["--skipLibCheck", "false"]).exits(0);
}

#[test]
fn they_add_to_the_real_package() {
    let project = authored();
    project.plugin("real", REAL_TYPES);
    assert_ne!(tsc(&project, &[]).code, Some(0));
    std::os::unix::fs::symlink(peer(""), project.dir.join(".opencode/node_modules")).unwrap();
    tsc(&project, &[]).exits(0);
}
