//! The plugin that `setup opencode` writes, under Bun, with a stand-in for each version of OpenCode.
//! `cargo xtask agents` runs it in the real ones.

use serde_json::{Value, json};

use crate::decisions::offered_id;
use crate::project::{GUARD, Project, Run, bash, peer};

const FORWARDER: &str = ".opencode/plugins/.hookhost.js";
const RELEASED: &str = include_str!("forwarder/released.js");

/// Runs `script` with the functions of `forwarder/opencode.js`, and gives the JSON that it returns.
fn drive(project: &Project, script: &str) -> Value {
    let prelude = include_str!("forwarder/opencode.js");
    let main =
        format!("console.log(JSON.stringify(await (async () => {{ {script} }})())); await end()");
    project.write("drive.js", format!("{prelude}\n{main}"));
    let mut bun = project.program(peer(".bin/bun"));
    Run::of(bun.arg("drive.js"), "").exits(0).json()
}

fn set_up(project: &Project) -> &Project {
    let flags = ["--deadline=80s", "--hook-timeout=80s", "--offline"];
    project
        .run(&[&["setup", "opencode"], &flags[..]].concat())
        .exits(0);
    project
}

/// The forwarder `text`, set to run `command`.
fn running(text: &str, command: &[&str]) -> String {
    let settings = json!({ "command": command, "deadline": 80_000 });
    let old = text.lines().find(|it| it.starts_with("const SETTINGS = "));
    text.replace(old.unwrap(), &format!("const SETTINGS = {settings};"))
}

fn released() -> String {
    let program = env!("CARGO_BIN_EXE_hookhost");
    running(
        RELEASED,
        &[program, "serve", "--nested-only", "--remember-guards"],
    )
}

#[test]
fn a_missing_program_blocks_and_says_once_how_to_install_it() {
    let project = Project::new();
    let text = set_up(&project).read(FORWARDER);
    project.write(FORWARDER, running(&text, &["no-such-hookhost", "serve"]));
    for version in ["opencode1", "opencode2"] {
        let script =
            "const it = await VERSION(); await it.start(); return [await it.shell('ls'), it.shown]";
        let seen = drive(&project, &script.replace("VERSION", version));
        assert!(
            seen[0].as_str().unwrap().contains("cargo install"),
            "{seen}"
        );
        assert_eq!(seen[1].as_array().unwrap().len(), 1, "{seen}");
        assert!(seen[1][0].as_str().unwrap().contains("cargo install"));
    }
}

#[test]
fn a_guard_follows_edits_and_each_fault_is_shown_once() {
    for version in ["opencode1", "opencode2"] {
        let project = Project::new();
        let script = r#"const it = await VERSION(); await it.start()
          const guard = ".opencode/plugins/guard.ts", seen = [await it.shell("rm -rf x")]
          for (const text of [GUARD, "export default ("]) {
            await Bun.write(guard, text)
            seen.push(await it.shell("rm -rf x"), await it.shell("ls"))
          }
          const afterBreak = it.shown.length
          await Bun.write(".opencode/plugins/redactor.ts", "export default () => ({ tools: { onResult() { throw 'no pattern' } } })")
          await it.shell("ls")
          return { seen, afterBreak, shown: it.shown }"#;
        let script = script.replace("GUARD", &json!(GUARD).to_string());
        let run = drive(set_up(&project), &script.replace("VERSION", version));
        let denied = "too dangerous";
        assert_eq!(run["seen"], json!(["ran", denied, "ran", denied, "ran"]));
        assert_eq!(run["afterBreak"], 1, "{run}");
        let shown = run["shown"].as_array().unwrap();
        assert_eq!(shown.len(), 2, "{run}");
        assert!(shown[0].as_str().unwrap().contains("guard"));
        assert!(shown[1].as_str().unwrap().contains("no pattern"));
    }
}

#[test]
fn each_hook_fires_once_beside_other_forwarders_and_plugins_that_opencode_runs() {
    let project = Project::new();
    let note = r#"const note = (what) => require("node:fs").appendFileSync("fired", `${what} `);"#;
    let plugins = [
        (
            "both",
            r#"() => ({ "tool.execute.before": () => note("flat"), tools: { onCall: () => note("nested") } })"#,
        ),
        (
            "native",
            r#"{ id: "native", setup: (ctx) => ctx.tool.hook("execute.before", () => note("setup")) }"#,
        ),
        (
            "dual",
            r#"{ id: "dual", setup() {}, server: () => ({ "tool.execute.before": () => note("server") }) }"#,
        ),
    ];
    for (name, plugin) in plugins {
        project.plugin(name, &format!("{note} export default {plugin}"));
    }
    let current = set_up(&project).read(FORWARDER);
    project
        .write("current.js", current)
        .write("released.js", released());
    for (start, fired) in [
        ("opencode1('./current.js', FORWARDER)", "nested "),
        ("opencode1('./released.js', FORWARDER)", "nested "),
        ("opencode1(FORWARDER, './released.js')", "nested "),
        ("opencode2('./current.js', FORWARDER)", "flat nested "),
    ] {
        project.write("fired", "");
        let script = format!("const it = await {start}; await it.start(); return it.shell('ls')");
        assert_eq!(drive(&project, &script), "ran");
        assert_eq!(project.read("fired"), fired, "{start}");
    }
}

#[test]
fn a_guard_that_opencode_1_cannot_run_is_pointed_out() {
    let project = Project::new();
    let plugin =
        r#"export default { id: "n", setup: (ctx) => ctx.tool.hook("execute.before", () => {}) }"#;
    let script = "const it = await opencode1(); await it.start(); return it.shown";
    let shown = drive(set_up(project.plugin("native", plugin)), script).to_string();
    assert!(
        shown.contains("do not run in OpenCode 1: tool.execute.before"),
        "{shown}"
    );
}

#[test]
fn the_released_forwarder_still_guards_and_setup_upgrades_it() {
    let project = Project::new();
    project.plugin("guard", GUARD).write(FORWARDER, released());
    let script = "const it = await VERSION(); await it.start(); return [await it.shell('rm -rf x'), await it.shell('ls')]";
    let guarded = json!(["too dangerous", "ran"]);
    assert_eq!(
        drive(&project, &script.replace("VERSION", "opencode1")),
        guarded
    );
    assert_eq!(
        drive(set_up(&project), &script.replace("VERSION", "opencode2")),
        guarded
    );
}

#[test]
fn every_forwarder_logs_and_takes_an_allowance() {
    let script = r#"const it = await VERSION(); await it.start()
      const seen = [await it.shell("rm -rf x")]
      await Bun.$`${PROGRAM} allow ${offered[0]}`.quiet()
      seen.push(await it.shell("rm -rf y"), await it.shell("rm -rf x"), await it.shell("rm -rf x"))
      return seen"#;
    let script = script.replace(
        "PROGRAM",
        &json!(env!("CARGO_BIN_EXE_hookhost")).to_string(),
    );
    for (version, is_released) in [
        ("opencode1", true),
        ("opencode1", false),
        ("opencode2", false),
    ] {
        let project = Project::new();
        set_up(project.plugin("guard", GUARD));
        if is_released {
            project.write(FORWARDER, released());
        }
        let denied = "too dangerous";
        let seen = drive(&project, &script.replace("VERSION", version));
        assert_eq!(seen, json!([denied, denied, "ran", denied]));
        let entries = project.decisions(&["--session", "s"]);
        let logged = entries
            .iter()
            .map(|it| json!([it["agent"], it["decision"], it["by"]]));
        let (deny, allow) = (["opencode", "deny", "guard"], ["opencode", "allow", "user"]);
        assert_eq!(Value::from_iter(logged), json!([deny, deny, allow, deny]));
    }
}

#[test]
fn a_question_that_opencode_1_cannot_ask_can_be_allowed_and_other_callers_are_not_logged() {
    let project = Project::new();
    project.plugin(
        "asks",
        "export default () => ({ permission: { bash: () => 'ask' } })",
    );
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "dispatch", "params": bash("ls") });
    let result = |args: &[&str]| project.spawn(args).ask(&request)["result"].take();
    assert_eq!(result(&["serve", "--nested-only"])["reason"], Value::Null);
    assert!(project.decisions(&[]).is_empty());

    let forwarder = &["serve", "--nested-only", "--remember-guards"];
    let id = offered_id(&result(forwarder)["reason"]);
    assert_eq!(project.decisions(&["--denied"])[0]["id"], id);
    project.run(&["allow", &id]).exits(0);
    assert_eq!(result(forwarder)["decision"], "none");
}

#[test]
fn a_hook_that_missed_the_deadline_is_not_run_later() {
    let project = Project::new();
    project.plugin(
        "slow",
        r#"import fs from "node:fs"
    export default async () => {
      while (!fs.existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 20))
      return { shell: { beforeExecute: (command) => void fs.appendFileSync("fired", command) } }
    }"#,
    );
    let script = r#"const it = await opencode1(), wait = setTimeout
      globalThis.setTimeout = (expire) => wait(expire)
      const late = await it.shell("late")
      globalThis.setTimeout = wait
      await Bun.write("go", "")
      return [late, await it.shell("timely")]"#;
    let seen = drive(set_up(&project), script);
    assert!(seen[0].as_str().unwrap().contains("did not answer in time"));
    assert_eq!(project.read("fired"), "timely");
}

#[test]
fn serve_follows_edits_only_when_it_remembers_guards() {
    for (flags, decision) in [
        (&["serve"][..], "none"),
        (&["serve", "--remember-guards"], "deny"),
    ] {
        let project = Project::new();
        let mut host = project.spawn(flags);
        let request =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "dispatch", "params": bash("rm -rf x") });
        assert_eq!(host.ask(&request)["result"]["decision"], "none");
        project.plugin("guard", GUARD);
        assert_eq!(host.ask(&request)["result"]["decision"], decision);
    }
}

#[test]
fn the_model_reads_the_diagnostics_that_plugins_return() {
    let project = Project::new();
    project.plugin(
        "lint",
        r#"export default () => ({ lsp: { onDiagnostics(path, all) {
          if (path.endsWith("clean.ts")) return [{ severity: 2, message: "costs $& more" }]
          return all.filter((it) => it.message !== "noise")
        } } })"#,
    );
    let script = r#"const it = await opencode1(); await it.start()
      const range = { start: { line: 1, character: 4 } }
      async function edit(name, ...messages) {
        const file = `${directory}/${name}`
        const lines = messages.map((message) => `ERROR [2:5] ${message}\n`).join("")
        const section = `\n\nLSP errors detected in this file, please fix:\n<diagnostics file="${file}">\n${lines}</diagnostics>`
        const diagnostics = { [file]: messages.map((message) => ({ severity: 1, range, message })) }
        const result = { output: `Edited.${lines && section}`, metadata: { diagnostics, filediff: { file } } }
        await it.trigger("tool.execute.after", { tool: "edit", sessionID: "s", callID: "c", args: {} }, result)
        return result.output.replaceAll(directory, "")
      }
      return [await edit("a.ts", "noise"), await edit("a.ts", "noise", "real"), await edit("a.ts", "real"), await edit("clean.ts")]"#;
    let shown = |name: &str, file: &str, line: &str| {
        format!(
            "Edited.\n\nLSP errors detected in {name}, please fix:\n\
             <diagnostics file=\"/{file}\">\n{line}\n</diagnostics>"
        )
    };
    let expected = json!([
        "Edited.",
        shown("a.ts", "a.ts", "ERROR [2:5] real"),
        shown("this file", "a.ts", "ERROR [2:5] real"),
        shown("clean.ts", "clean.ts", "WARN costs $& more"),
    ]);
    assert_eq!(drive(set_up(&project), script), expected);
}
