//! Session files as people save them, bad lines, and the limits.

use std::io::Write;

use crate::project::{Project, Run, bash, jsonl};

fn replay(session: impl AsRef<[u8]>) -> Run {
    Project::new()
        .write("s.jsonl", session)
        .run(&["replay", "s.jsonl", "--json"])
}

#[test]
fn bom_crlf_blank_lines_and_comments_change_nothing() {
    let (first, second) = (bash("ls"), bash("pwd"));
    let clean = replay(format!("{first}\n{second}\n")).exits(0);
    let saved = replay(format!(
        "\u{feff}{first}\r\n\r\n \t\r\n// next\r\n# one\r\n\u{feff}  {second}"
    ))
    .exits(0);
    assert_eq!((clean.json_lines().len(), clean.stdout), (2, saved.stdout));
}

#[test]
fn a_bad_line_is_named_after_the_good_ones_are_answered() {
    for (line, cause) in [
        (&b"{\"hook\":"[..], "not valid JSON"),
        (b"{} {}", "trailing characters at column 4"),
        (b"[]", "not a JSON object"),
        (b"{}", "neither `hook` nor `tool`"),
        (br#"{"hook":"event","tool":"x"}"#, "both"),
        (br#"{"hook":7}"#, "`hook` must be a string"),
        (
            br#"{"hook":"tool.execute.befor"}"#,
            "the nearest is `tool.execute.before`",
        ),
        (
            br#"{"hook":"shell.beforeExecute"}"#,
            "dispatch `tool.execute.before`",
        ),
        (br#"{"hook":"tool.execute.before"}"#, "`input.tool`"),
        (
            br#"{"hook":"chat.params","ouput":{}}"#,
            "did you mean `output`",
        ),
        (b"{\"hook\":\"caf\xe9\"}", "not UTF-8"),
    ] {
        let good = jsonl(&[bash("ls")]).into_bytes();
        let run = replay([&good, &b"\n"[..], line, b"\n", &good].concat());
        assert_eq!(
            run.exits(2)
                .logs("s.jsonl, line 3: ")
                .logs(cause)
                .json_lines()
                .len(),
            1
        );
    }
}

#[test]
fn a_lone_surrogate_is_named_and_the_line_is_answered() {
    let run =
        replay(r#"{"hook":"chat.params","output":{"text":"\ud83d|\ude00|\ud83d\ude00|\\ud83d"}}"#);
    let run = run.exits(0).logs("line 1: a lone surrogate");
    assert_eq!(run.json()["output"]["text"], "\u{fffd}|\u{fffd}|😀|\\ud83d");
}

#[test]
fn nesting_is_limited_but_brackets_in_strings_are_not() {
    let nested = |levels: usize| {
        let (open, close) = ("[".repeat(levels - 2), "]".repeat(levels - 2));
        format!(
            r#"{{"hook":"chat.params","output":{{"text":"\"{open}{open}","list":{open}{close}}}}}"#
        )
    };
    replay(nested(128)).exits(0);
    replay(nested(129))
        .exits(2)
        .logs("line 1: the nesting")
        .logs("--max-depth");
    Project::new()
        .pipe(
            &["replay", "-", "--json", "--max-depth", "512"],
            nested(512),
        )
        .exits(0);
}

#[test]
fn a_line_without_end_is_refused_at_the_limit() {
    for (filler, cause) in [(b'x', "longer than the limit of 1.0 MiB"), (b'[', "deeper")] {
        let project = Project::new();
        let mut replay = project.spawn(&["replay", "-", "--max-payload", "1MiB"]);
        let mut stdin = replay.stdin.take().unwrap();
        let accepted = (0..1024)
            .take_while(|_| stdin.write_all(&[filler; 1 << 16]).is_ok())
            .count();
        replay.wait().exits(2).logs("stdin, line 1").logs(cause);
        assert!(accepted < 64, "{accepted} blocks of 64 KiB were read");
    }
}
