//! `hookhost dev`.

use rustix::process::{Pid, Signal, test_kill_process};

use crate::project::{Project, Running, eventually};

/// Reads until a line contains `text`, and then to the end of that round.
fn await_round_with(dev: &mut Running, text: &str) {
    while !dev.line().contains(text) {}
    while !dev.line().contains("Waiting") {}
}

#[test]
fn reruns_on_each_save_and_outlives_every_mistake() {
    let project = Project::new();
    let test = r#"{"hook":"chat.params","expect":{"output":{"word":"right"}}}"#;
    let plugin = r#"import { word } from "../../src/word.ts"
    export default () => ({ "chat.params"(_, output) { output.word = word } })"#;
    project
        .plugin("speaker", plugin)
        .write(".opencode/tests/a.jsonl", test);
    project.write("src/word.ts", "export const word = 'wrong'");
    let mut dev = project.spawn(&["dev"]);
    await_round_with(&mut dev, "0 passed, 1 failed");

    project.write("src/word.ts", "export const word = ");
    await_round_with(&mut dev, "✗ speaker");
    project.write("src/word.ts", "export const word = 'right'");
    await_round_with(&mut dev, "1 passed");
    project.write(".opencode/tests/more/b.jsonl", test);
    await_round_with(&mut dev, "2 passed");

    project.write("opencode.json", "{");
    await_round_with(&mut dev, "opencode.json changed");
    project
        .write("opencode.json", "{}")
        .plugin("added", "export default () => ({})");
    await_round_with(&mut dev, "✓ added");

    dev.signal(Signal::INT);
    dev.wait().exits(130).logs("opencode.json:1");
}

#[test]
fn no_round_leaves_anything_in_the_process_that_watches() {
    let project = Project::new();
    let plugin = r#"import { writeFileSync } from "node:fs"
    export default () => ({ "chat.params"() { writeFileSync("pid", `${process.pid}`) } })"#;
    let test = r#"{"hook":"chat.params","expect":{"decision":"none"}}"#;
    project.plugin("a", plugin).write("sub/a.jsonl", test);
    let mut dev = project.spawn(&["-C", "sub", "dev", "a.jsonl"]);
    for tests in 1..3 {
        await_round_with(&mut dev, &format!("{tests} passed"));
        let round = Pid::from_raw(project.read("sub/pid").parse().unwrap()).unwrap();
        assert!(test_kill_process(round).is_err());
        if tests == 1 {
            project.write("sub/a.jsonl", format!("{test}\n{test}"));
        }
    }
}

#[test]
fn a_signal_during_a_round_shuts_its_plugins_down() {
    let project = Project::new();
    let plugin = r#"import { writeFileSync } from "node:fs"
    export default () => {
      let began = false
      return {
        "chat.params": () => new Promise(() => { began = true; writeFileSync("began", "") }),
        dispose() { if (began) writeFileSync("disposed", "") },
      }
    }"#;
    project
        .plugin("a", plugin)
        .write(".opencode/tests/a.jsonl", r#"{"hook":"chat.params"}"#);
    let dev = project.spawn(&["dev", "--hook-timeout", "5m"]);
    eventually("the hook", || project.has("began"));
    dev.signal(Signal::INT);
    dev.wait().exits(130);
    assert!(project.has("disposed"));
}
