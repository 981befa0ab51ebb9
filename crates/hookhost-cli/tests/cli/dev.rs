//! `hookhost dev`.

use rustix::process::Signal;

use crate::project::{Project, Running};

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
