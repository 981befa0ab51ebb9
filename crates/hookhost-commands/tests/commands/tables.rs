//! Scripts and what is listed for them.
//!
//! A row of a table is `script ⇒ commands`, with `⏎` for a newline. A command is written
//! `wrapper:program args`, with `·` for a space in an argument. Then come `@folder` if that is not
//! `/app`, `?` if it is dynamic, `<read` and `>written`. A last `…` marks an incomplete script.

use hookhost_commands::{Command, parse};
use serde_json::json;

use crate::listed;

fn written_out(command: &Command) -> String {
    let via: String = command.via.iter().map(|it| format!("{it}:")).collect();
    let mut words = vec![via + &command.program];
    words.extend(
        command
            .args
            .iter()
            .map(|it| it.replace(' ', "·").replace('\n', "⏎")),
    );
    match command.cwd.as_deref() {
        Some("/app") => {}
        folder => words.push(format!("@{}", folder.unwrap_or("?"))),
    }
    words.extend(command.dynamic.then(|| "?".into()));
    words.extend(command.reads.iter().map(|it| format!("<{it}")));
    words.extend(command.writes.iter().map(|it| format!(">{it}")));
    words.join(" ").trim().into()
}

fn check(table: &str, describe: impl Fn(&Command) -> Option<String>) {
    let wrong = table.lines().filter(|it| !it.is_empty()).filter_map(|row| {
        let (text, expected) = row.split_once(" ⇒").unwrap();
        let script = listed(&text.replace('⏎', "\n"));
        let mut found: Vec<String> = script.commands.iter().filter_map(&describe).collect();
        found.extend((!script.complete).then(|| "…".into()));
        let found = found.join("; ");
        (found != expected.trim()).then(|| format!("{row}\n  found {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

/// Leaves out the builtins that only set the scene.
fn commands(table: &str) {
    let scenery = [
        "cd", "pushd", "popd", "export", "local", "exit", "return", "break", "read", "shift",
        "set", "unset",
    ];
    check(table, |it| {
        (!scenery.contains(&it.program.as_str())).then(|| written_out(it))
    });
}

#[test]
fn syntax() {
    commands(include_str!("tables/syntax.txt"));
}

#[test]
fn words() {
    commands(include_str!("tables/words.txt"));
}

#[test]
fn folders() {
    commands(include_str!("tables/folders.txt"));
}

#[test]
fn wrappers() {
    commands(include_str!("tables/wrappers.txt"));
}

#[test]
fn files() {
    check(include_str!("tables/files.txt"), |command| {
        let reads = command.reads.iter().map(|it| format!("<{it}"));
        let files: Vec<String> = reads
            .chain(command.writes.iter().map(|it| format!(">{it}")))
            .collect();
        (!files.is_empty()).then(|| files.join(" "))
    });
}

#[test]
fn the_json_has_fixed_keys() {
    let command = json!({
        "program": "cp", "args": ["a", "/b"], "cwd": "/app", "via": ["sudo"],
        "dynamic": false, "reads": ["/app/a"], "writes": ["/b"],
    });
    let expected = json!({ "cwd": "/app", "complete": true, "commands": [command] });
    assert_eq!(json!(listed("sudo cp a /b")), expected);
}

#[test]
fn unknown_folders_are_not_guessed() {
    let script = parse("rm a ~/b /c", Some("relative"), None);
    assert_eq!(script.cwd, None);
    assert_eq!(written_out(&script.commands[0]), "rm a ~/b /c @? ? >/c");
}
