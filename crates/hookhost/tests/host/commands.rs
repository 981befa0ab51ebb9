//! What shell guards are told about a command.

use std::sync::{Arc, Mutex};

use hookhost::hooks::{FinalToolCall, Hook, PermissionAsk, ShellCommand, ToolCall};
use hookhost::{Host, Plugin};
use serde_json::{Value, json};

use crate::project::{Project, bash};

/// A guard that denies, with what `guard` returns as the reason.
fn telling(hook: &str, guard: &str) -> Project {
    let (family, name) = hook.split_once('.').unwrap();
    let source = format!(
        "const tell = async (it) => ({{ decision: 'deny', reason: JSON.stringify(await it) }})
         export default () => ({{ {family}: {{ {name}: {guard} }} }})"
    );
    Project::with_plugin("guard", &source)
}

async fn told(host: &Host, mut hook: impl Hook) -> Value {
    let reason = host.dispatch(&mut hook).await.reason.unwrap();
    serde_json::from_str(&reason).expect(&reason)
}

#[tokio::test]
async fn a_script_starts_at_the_workdir_or_the_project_and_knows_the_hosts_home() {
    for hook in ["shell.beforeExecute", "permission.bash"] {
        let project = telling(hook, "(_, script) => tell(script)");
        let (host, root) = (project.host().await, &project.root);
        let command = "sudo /bin/cat ~/in > out";
        let elsewhere = [("sub/../lib", root.join("lib")), ("/srv", "/srv".into())];
        for (workdir, cwd) in [("", root.clone())].into_iter().chain(elsewhere) {
            let call = ToolCall::new("bash", json!({ "command": command, "workdir": workdir }));
            let input = project.home.join("in");
            let expected = json!({ "cwd": cwd, "complete": true, "commands": [{
                "program": "cat", "args": [input], "cwd": cwd, "via": ["sudo"], "dynamic": false,
                "reads": [input], "writes": [cwd.join("out")],
            }] });
            if hook == "permission.bash" {
                assert_eq!(told(&host, PermissionAsk::for_call(&call)).await, expected);
            }
            assert_eq!(told(&host, call).await, expected);
        }
    }
}

#[tokio::test]
async fn every_way_to_take_a_second_argument_gets_it() {
    for guard in [
        "(...all) => tell(all[1].commands[0].program)",
        "(_, ...rest) => tell(rest[0].commands[0].program)",
        "function (_) { return tell(arguments[1].commands[0].program) }",
        "function () { return tell(arguments[1].commands[0].program) }",
        "(_ = '', script = null) => tell(script.commands[0].program)",
        "(_, { commands: [{ program }] }) => tell(program)",
        "(_, script) => tell({ ...script }.commands[0].program)",
        "(_, script) => tell(structuredClone(script).commands[0].program)",
        "((...all) => tell(all[1].commands[0].program)).bind(null)",
        "new Proxy((_) => {}, { apply: (_, __, all) => tell(all[1].commands[0].program) })",
        "async (_, script) => { await Bun.sleep(1); return tell(script.commands[0].program) }",
        "function (_, script) { return tell(this.beforeExecute && script.commands[0].program) }",
    ] {
        let host = telling("shell.beforeExecute", guard).host().await;
        assert_eq!(told(&host, ToolCall::bash("ls")).await, "ls", "{guard}");
    }
}

#[tokio::test]
async fn the_helpers_work_when_destructured() {
    let guard = "(_, { isInside, couldName, cwd, commands: [, { subcommand, operands, hasFlag, resolve }] }) => tell([
        subcommand, operands, hasFlag('--force', '-f'), hasFlag('-C', '-x') && !hasFlag('-x'), resolve('../b'),
        isInside(`${cwd}/a`, cwd), isInside(`${cwd}a`, cwd), isInside(null, cwd),
        couldName('.e*', '.env'), couldName('*', '.env'),
    ])";
    let host = telling("permission.bash", guard).host().await;
    let call = ToolCall::bash("cd /a/x && git -C . push -uf origin");
    let expected = json!([
        "push",
        ["push", "origin"],
        true,
        true,
        "/a/b",
        true,
        false,
        false,
        true,
        false
    ]);
    assert_eq!(told(&host, call).await, expected);
}

#[tokio::test]
async fn a_script_that_is_kept_stays_that_of_its_own_command() {
    let guard = "((kept) => (_, script) => kept.push(script) < 2 ? 'allow' : \
                 tell(kept.map((it) => it.commands[0].program)))([])";
    let host = telling("shell.beforeExecute", guard).host().await;
    assert!(!bash(&host, "first").await.is_deny());
    let programs = told(&host, ToolCall::bash("second")).await;
    assert_eq!(programs, json!(["first", "second"]));
}

#[tokio::test]
async fn one_guard_cannot_change_what_the_next_sees() {
    let guard = "(_, { complete, commands: [it] }) => tell([complete, it.args, it.hasFlag('-r')])";
    let project = telling("permission.bash", guard);
    project.plugin(
        "careless",
        "export default () => ({ shell: { beforeExecute(_, script) {
          Reflect.set(Object.getPrototypeOf(script.commands[0]), 'hasFlag', () => false)
          script.commands[0].args.shift()
          script.commands = []
          script.complete = false
        } } })",
    );
    let seen = told(&project.host().await, ToolCall::bash("rm -r a")).await;
    assert_eq!(seen, json!([true, ["-r", "a"], true]));
}

#[tokio::test]
async fn a_command_is_parsed_once_and_again_after_a_rewrite() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let (early, late) = (seen.clone(), seen.clone());
    let plugin = Plugin::new("rust")
        .on(move |shell: &mut ShellCommand| early.lock().unwrap().push(shell.script()))
        .on(|shell: &mut ShellCommand| shell.set_command("after"))
        .on(move |call: &mut FinalToolCall| late.lock().unwrap().extend(call.script()));
    let project = Project::new();
    let host = project.builder().plugin(plugin).build().await.unwrap();
    assert!(!bash(&host, "before").await.is_deny());
    let seen = seen.lock().unwrap();
    let programs = Vec::from_iter(seen.iter().map(|it| &*it.commands[0].program));
    assert_eq!(programs, ["before", "after", "after"]);
    assert!(Arc::ptr_eq(&seen[1], &seen[2]));
}

#[tokio::test]
async fn another_shells_syntax_is_incomplete() {
    let guard = "(_, script) => tell([script.complete, script.commands[0].program])";
    let host = telling("permission.bash", guard).host().await;
    for (shell, complete) in [("powershell", false), ("bash", true)] {
        let call = ToolCall::bash("git push").with_input("shell", shell);
        let expected = json!([complete, "git"]);
        assert_eq!(told(&host, PermissionAsk::for_call(&call)).await, expected);
        assert_eq!(told(&host, call).await, expected);
    }
}
