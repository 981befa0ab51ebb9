//! What stays out of the log.

use serde_json::json;

use super::columns;
use crate::hook::{Hosted, bash, event};
use crate::senders::{call, with};

/// Denies everything, and quotes what it saw.
const QUOTING: &str = r#"export default () => ({
  tools: { onCall(_, args) {
    throw Error(`refused: ${args.command ?? args.url ?? `${args.content.slice(3, 40)} in ${args.filePath}`}`)
  } },
  "tool.execute.after"(_, { output }) { throw Error(`it holds ${output.split(" ")[2]}, a key`) },
  "chat.message"(_, { parts }) { throw Error(`do not say "${parts[0].text}" here`) },
})"#;

#[test]
fn credentials_and_inline_files_are_hidden_in_subjects_and_reasons() {
    let project = Hosted::guarded(QUOTING);
    let lines = include_str!("redactions.txt").lines();
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (mut expected, mut secrets) = (Vec::new(), Vec::new());
    for line in lines.map(|line| line.replace('↵', "\n")) {
        let pieces = Vec::from_iter(line.split(['«', '»']));
        project.answer(&pieces.concat());
        expected.push(Vec::from_iter(pieces.iter().step_by(2).copied()).join("***"));
        secrets.extend(pieces.iter().skip(1).step_by(2).map(|it| it.to_string()));
    }
    let entries = project.decisions(&[]);
    let logged = columns(&entries, &["subject"]);
    let wrong = Vec::from_iter(logged.iter().zip(&expected).filter(|it| it.0 != it.1));
    assert!(
        wrong.is_empty() && logged.len() == expected.len(),
        "{wrong:#?}"
    );
    let (reasons, file) = (
        columns(&entries, &["reason"]),
        project.read(project.log_file()),
    );
    assert!(reasons.iter().all(|it| it.starts_with("refused: ")));
    for secret in secrets.iter().map(String::as_str).chain(["hunter"]) {
        assert!(!file.contains(secret), "{secret} is in {reasons:#?}");
    }
}

#[test]
fn a_reason_keeps_its_own_words_and_none_of_a_file_a_prompt_or_a_result() {
    let project = Hosted::guarded(QUOTING);
    let write = |content: &str| {
        let input = json!({ "file_path": "/a.txt", "content": content });
        project.hook(&call("PreToolUse", "Write", input)).exits(0);
    };
    write("Dear diary, today nothing whatsoever happened to anybody");
    write(&"long text ".repeat(200_000));
    for prompt in ["my plans for the merger", "be rude"] {
        project.hook(&with(
            event("UserPromptSubmit"),
            json!({ "prompt": prompt }),
        ));
    }
    let result = call("PostToolUse", "Bash", json!({ "command": "env" }));
    let response = json!({ "tool_response": { "stdout": "it is x7Qz9 today" } });
    project.hook(&with(result, response)).exits(0);

    let entries = project.decisions(&["--denied"]);
    assert_eq!(
        columns(&entries, &["event", "subject", "reason"]),
        [
            "PreToolUse /a.txt refused: *** in /a.txt",
            "PreToolUse /a.txt ***",
            "UserPromptSubmit - do not say *** here",
            "UserPromptSubmit - do not say *** here",
            "PostToolUse env it holds *** a key",
        ]
    );
    let withheld = entries[4]["id"].as_str().unwrap();
    project
        .run(&["allow", withheld])
        .exits(2)
        .logs("withheld the result");
}

#[test]
fn a_secret_that_a_reason_repeats_is_hidden_and_a_huge_command_is_cut() {
    let last_word = "export default () => ({ tools: { onCall(_, { command }) {
      throw Error(`${command.split(/[ :=@]/).at(-2)} is weak`) } } })";
    let project = Hosted::guarded(last_word);
    project.answer("login --password swordfish now");
    project.answer("psql postgres://me:swordfish@db");
    let huge = format!("TOKEN={} ghp_{} x", "a".repeat(16_360), "b".repeat(1 << 20));
    project.hook(&bash(&huge)).exits(0);
    project.hook(&bash(&"echo word ".repeat(100_000))).exits(0);
    let entries = project.decisions(&[]);
    assert_eq!(columns(&entries[..2], &["reason"]), ["*** is weak"; 2]);
    assert_eq!(entries[2]["subject"], "TOKEN=*** …");
    assert_eq!(
        entries[3]["subject"].as_str().unwrap().chars().count(),
        2001
    );
}
