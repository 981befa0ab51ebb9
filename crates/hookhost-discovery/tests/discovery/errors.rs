use hookhost_discovery::ErrorKind;
use miette::{Diagnostic, NarratableReportHandler};

use crate::sandbox::{Sandbox, ids};

#[test]
fn files_as_people_save_them_are_read() {
    let sandbox = Sandbox::new();
    for config in [
        "\u{feff}{\"plugin\":[\"a\"]}",
        "// it's \"on\r\n{\r\n\r\n\t\"plugin\": [\"a\",], /* [ */\r\n}\r\n",
        "// old line ends\r{\"plugin\":[\"a\"]}\r",
        r#"{"$schema":"https://example.com//*","plugin":["a"]}"#,
    ] {
        assert_eq!(ids(&sandbox.load(config).unwrap()), ["a"], "{config}");
    }
    assert_eq!(sandbox.load("").unwrap().plugins, []);
}

#[test]
fn each_fault_has_a_place_and_a_fix() {
    use ErrorKind::{Invalid, Syntax};
    let sandbox = Sandbox::new();
    for (config, kind, place, fix) in [
        (" \n", Syntax, (1, 1), "add {}"),
        ("// nothing", Syntax, (1, 1), "add {}"),
        ("{\n  'a': 1 }", Syntax, (2, 3), "double quotes"),
        ("{\n  a: 1 }", Syntax, (2, 3), "double quotes"),
        ("{ \"\u{e9}\": 1 \"b\": 2 }", Syntax, (1, 9), "comma"),
        ("{ \"a\": [1 /* , */ 2] }", Syntax, (1, 10), "comma"),
        (
            "{ \"a\": \"b,\n\"c\": 1 }",
            Syntax,
            (1, 8),
            "close the quote",
        ),
        (r#"{ "a": "C:\Users" }"#, Syntax, (1, 11), "backslash"),
        ("{ \"a\": \"\t\" }", Syntax, (1, 9), "tab"),
        ("{ \"a\": [1,", Syntax, (1, 8), "]"),
        ("{} /* open", Syntax, (1, 4), "*/"),
        ("{} {}", Syntax, (1, 4), "remove"),
        ("[]", Invalid, (1, 1), "plugin"),
        (r#"{"plugin":"a"}"#, Invalid, (1, 11), "["),
        (r#"{"plugin":null}"#, Invalid, (1, 11), "["),
        (r#"{"plugin":[1]}"#, Invalid, (1, 12), "name"),
        (r#"{"plugin":[{"package":"a"}]}"#, Invalid, (1, 12), "name"),
        (r#"{"plugin":[["a"]]}"#, Invalid, (1, 12), "option"),
        (r#"{"plugin":[["a","x"]]}"#, Invalid, (1, 12), "option"),
        (r#"{"plugin":[["a",{},{}]]}"#, Invalid, (1, 12), "option"),
        (r#"{"plugins":[{"name":"a"}]}"#, Invalid, (1, 13), "package"),
    ] {
        let error = sandbox.load(config).unwrap_err();
        assert_eq!(
            (error.kind(), error.position()),
            (kind, Some(place)),
            "{config}"
        );
        assert!(error.fix().contains(fix), "{error:?}");
        let prefix = format!("{}:{}:{}: ", error.path().display(), place.0, place.1);
        assert!(error.to_string().starts_with(&prefix));
    }
}

#[test]
fn a_stray_word_is_named() {
    for word in ["NaN", "```json", "\u{201c}a\u{201d}"] {
        let error = Sandbox::new().load(format!("{{\"a\": {word}, \"b\": 1}}"));
        let message = error.unwrap_err().to_string();
        assert!(
            message.ends_with(&format!(":1:7: `{word}` is not JSON")),
            "{message}"
        );
    }
}

#[test]
fn a_report_quotes_the_text_and_not_the_secret() {
    let sandbox = Sandbox::new().var("KEY", "hunter2");
    let error = sandbox
        .load("{\n\"plugin\": [[\"a\", \"{env:KEY}\"]] }")
        .unwrap_err();
    let mut report = String::new();
    let handler = NarratableReportHandler::new();
    handler.render_report(&mut report, &error).unwrap();
    assert!(
        report.contains("{env:KEY}") && report.contains(error.fix()),
        "{report}"
    );
    assert!(!report.contains("hunter2"));
    assert!(!format!("{:?}", sandbox.environment).contains("hunter2"));
}

#[test]
fn other_encodings_are_named() {
    let sandbox = Sandbox::new();
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for config in [utf16("\u{feff}{}"), b"{\n\"caf\xe9\":1}".into()] {
        assert_eq!(sandbox.load(config).unwrap_err().fix(), "save it as UTF-8");
    }
}

#[test]
fn limits_hold_exactly() {
    let sandbox = Sandbox::new();
    let nested = |levels| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
    assert!(sandbox.load(nested(128)).is_ok());
    for levels in [129, 500_000] {
        assert_eq!(
            sandbox.load(nested(levels)).unwrap_err().kind(),
            ErrorKind::Limit
        );
    }
    let unlimited = sandbox.discovery("project").max_depth(usize::MAX).run();
    let error = unlimited.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.source_code().is_none());

    let padded = |bytes: usize| format!("{{}}{}", " ".repeat(bytes - 2));
    assert!(sandbox.load(padded(4 << 20)).is_ok());
    assert_eq!(
        sandbox.load(padded((4 << 20) + 1)).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[test]
fn a_pipe_is_refused_without_waiting() {
    let sandbox = Sandbox::new();
    let mut mkfifo = std::process::Command::new("mkfifo");
    assert!(
        mkfifo
            .arg(sandbox.path("project/pipe"))
            .status()
            .unwrap()
            .success()
    );
    let error = sandbox.load(r#"{"a":"{file:pipe}"}"#).unwrap_err();
    assert!(error.to_string().contains("not a regular file"));
}

#[test]
fn the_directory_must_be_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    for directory in ["gone", "file"] {
        let error = sandbox.discovery(directory).run().unwrap_err();
        assert_eq!(error.path(), sandbox.path(directory));
    }
}
