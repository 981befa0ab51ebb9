//! An interpolated string is literal text wherever it stands.

use std::fs;

use futures::executor::block_on;
use hookhost_context::{Command, Script, Shell};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Text that would do something if it were read as source.
const HOSTILE: [&str; 22] = [
    "",
    " ",
    "a b",
    "'",
    "\"",
    "\\",
    "\n",
    "$HOME",
    "${HOME}",
    "$(touch hit)",
    "`touch hit`",
    "; touch hit",
    "'; touch hit; '",
    "\"; touch hit; \"",
    "\ntouch hit",
    "> hit",
    "*",
    "~",
    "{a,b}",
    "# a",
    "X=1",
    "if",
];

fn around(before: &str, text: &str, after: &str) -> Script {
    Script::new().source(before).text(text).source(after)
}

fn stdout(shell: &Shell, script: Script) -> String {
    let output = block_on(shell.spawn(Command::new("test", script).quiet())).unwrap();
    String::from_utf8(output.stdout).unwrap()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_one_argument(text in r#"([ \n'"\\$(){}`*~#;&|<>,=]|[^\x00]){0,12}"#) {
        for quote in ["", "'", "\""] {
            let script = around(&format!("run {quote}"), &text, &format!("{quote} end"));
            prop_assert_eq!(script.arguments().unwrap().unwrap(), ["run", &text, "end"]);
        }
    }

    #[test]
    fn any_source_parses_or_is_refused(source in r#"([ \n'"\\$(){}`*~#;&|<>,=!12aé]|if |then |fi|\[\[ | \]\]){0,24}"#) {
        if let Err(error) = around(&source, "x", &source).arguments() {
            prop_assert!(error.to_string().starts_with("shell syntax error at line"));
        }
    }
}

#[test]
fn text_is_literal_in_every_position() {
    let folder = tempfile::tempdir().unwrap();
    let shell = Shell::new(folder.path());
    for text in HOSTILE {
        for (before, after, expected) in [
            ("printf '<%s>' ", "", format!("<{text}>")),
            ("printf '<%s>' a", "b", format!("<a{text}b>")),
            ("printf '<%s>' \"a ", " b\"", format!("<a {text} b>")),
            ("printf '<%s>' 'a ", " b'", format!("<a {text} b>")),
            ("printf '<%s>' $", "", format!("<${text}>")),
            ("printf '<%s>' \\", "", format!("<\\{text}>")),
            ("printf '<%s>' {a,", "}", format!("<a><{text}>")),
            ("echo \"$(printf '<%s>' ", ")\"", format!("<{text}>\n")),
            ("echo \"`printf '<%s>' ", "`\"", format!("<{text}>\n")),
            ("V=", "; printf '<%s>' \"$V\"", format!("<{text}>")),
            ("export V=", "; printenv V", format!("{text}\n")),
            ("echo a # ", "\necho b", "a\nb\n".to_owned()),
            ("", " || echo missing", "missing\n".to_owned()),
        ] {
            assert_eq!(
                stdout(&shell, around(before, text, after)),
                expected,
                "{before}{text:?}{after}"
            );
        }
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn text_names_a_file_exactly() {
    for name in &HOSTILE[1..] {
        let folder = tempfile::tempdir().unwrap();
        let shell = Shell::new(folder.path());
        fs::write(folder.path().join("other"), "").unwrap();
        assert_eq!(
            stdout(&shell, around("echo a > ", name, "; cat < ").text(*name)),
            "a\n"
        );
        assert_eq!(
            stdout(&shell, around("printf '<%s>' ", name, "*")),
            format!("<{name}>")
        );
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
