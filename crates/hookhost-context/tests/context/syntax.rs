//! The shell's language: the same as Bun's where Bun's works, and as POSIX's beyond that.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::LazyLock;

use futures::executor::block_on;
use hookhost_context::{Command, Output, Script, Shell, ShellError, expand_braces};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with a few files, in which `args` shows its arguments and `both` writes to both streams.
struct Playground {
    _folder: TempDir,
    path: PathBuf,
}

static TESTS: LazyLock<PathBuf> =
    LazyLock::new(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/context"));

impl Playground {
    fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("play[é]#")
            .tempdir()
            .unwrap();
        let path = folder.path().canonicalize().unwrap();
        fs::create_dir(path.join("sub")).unwrap();
        for name in ["a.txt", "b.txt", ".h.txt", "sub/c.txt", "noshebang"] {
            fs::write(path.join(name), name).unwrap();
        }
        fs::set_permissions(path.join("noshebang"), PermissionsExt::from_mode(0o755)).unwrap();
        Self {
            _folder: folder,
            path,
        }
    }

    fn env(&self) -> BTreeMap<&'static str, String> {
        BTreeMap::from([
            ("PATH", format!("{}/bin:/usr/bin:/bin", TESTS.display())),
            ("HOME", format!("{}/sub", self.path.display())),
        ])
    }

    fn run(&self, source: &str) -> Result<Output, ShellError> {
        let command = Command::new("test", Script::new().source(source));
        block_on(Shell::new(&self.path).spawn(command.env(self.env()).quiet()))
    }
}

fn in_bun(scripts: &[String]) -> Vec<Value> {
    let grounds: Vec<_> = scripts.iter().map(|_| Playground::new()).collect();
    let cases = scripts
        .iter()
        .zip(&grounds)
        .map(|(script, ground)| json!([script, ground.path, ground.env()]));
    let home = tempfile::tempdir().unwrap();
    let input = home.path().join("cases.json");
    fs::write(&input, Value::from_iter(cases).to_string()).unwrap();
    let output = process::Command::new(TESTS.join("../../../../tools/node_modules/.bin/bun"))
        .arg(TESTS.join("bun_shell.js"))
        .env_clear()
        .env("HOME", home.path())
        .stdin(fs::File::open(input).unwrap())
        .output()
        .expect("Bun is missing: `cargo xtask test` installs it");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Each line of `like_bun.txt` is a script, with `⏎` for a line break.
#[test]
fn scripts_give_what_bun_gives() {
    let scripts: Vec<_> = include_str!("like_bun.txt")
        .lines()
        .map(|line| line.replace('⏎', "\n"))
        .collect();
    let expected = in_bun(&scripts);
    assert_eq!(expected.len(), scripts.len());
    let mut differences = String::new();
    for (script, bun) in scripts.iter().zip(expected) {
        let ground = Playground::new();
        let ours = match ground.run(script) {
            Ok(output) => json!({
                "exitCode": output.exit_code,
                "stdout": String::from_utf8_lossy(&output.stdout).replace(ground.path.to_str().unwrap(), "<cwd>"),
                "complains": !output.stderr.is_empty(),
            }),
            Err(ShellError::Syntax { .. }) => json!("syntax error"),
            Err(error) => json!(error.to_string()),
        };
        if ours != bun {
            differences += &format!("{script:?}\n  Bun:  {bun}\n  ours: {ours}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// Bun refuses or misreads each of these.
#[test]
fn scripts_beyond_bun_give_what_a_posix_shell_gives() {
    for (script, exit_code, stdout, stderr) in [
        ("both >/dev/null 2>&1", 0, "", ""),
        ("both 2>&1 >/dev/null", 0, "e\n", ""),
        ("both >f 2>g; cat g f", 0, "e\no\n", ""),
        ("tr a b <a.txt >f; cat f", 0, "b.txt", ""),
        ("both >&2", 0, "", "o\ne\n"),
        ("echo a >/dev/stderr", 0, "", "a\n"),
        ("both |& tr oe OE", 0, "O\nE\n", ""),
        (">f echo a; echo b >>f c; cat f", 0, "a\nb c\n", ""),
        ("echo a2>f; cat f", 0, "a2\n", ""),
        (
            "(both) 2>&1; { both; } &>f; if true; then both; fi >>f 2>&1; cat f",
            0,
            "o\ne\no\ne\no\ne\n",
            "",
        ),
        (
            "nope 2>/dev/null || nope",
            1,
            "",
            "bun: command not found: nope\n",
        ),
        ("echo a # comment\necho b#c", 0, "a\nb#c\n", ""),
        ("echo a &&\n  echo b |\n  cat", 0, "a\nb\n", ""),
        ("echo a \\\r\n b\r\necho c\r\n", 0, "a b\nc\n", ""),
        ("X='a  b'; args ${X} \"${X}y\"", 0, "<a  b><a  by>", ""),
        ("args \"$(true)\" \"$NOPE\"", 0, "<><>", ""),
        (
            "args **",
            0,
            "<a.txt><b.txt><noshebang><sub><sub/c.txt>",
            "",
        ),
        ("echo $(both)", 0, "o\n", "e\n"),
        ("false; echo $?", 0, "1\n", ""),
        ("! false && ! true", 1, "", ""),
        ("true && exit 3; echo a", 3, "", ""),
        ("if exit 4; then echo a; fi", 4, "", ""),
        (
            "set -e; false || echo a; false && true; ! true; false; echo b",
            1,
            "a\n",
            "",
        ),
        ("set -o pipefail; false | true", 1, "", ""),
        ("unset HOME; :; args \"$HOME\"", 0, "<>", ""),
        (
            "[[ -e sub && ! -f sub && 1 -lt 2 ]] && [[ a = b || -s a.txt ]]",
            0,
            "",
            "",
        ),
        (
            "args {b,a}*.txt *.txt",
            0,
            "<b.txt><a.txt><a.txt><b.txt>",
            "",
        ),
        (
            "X=*.txt; export Y=$(echo 'a b'); args $X $Y",
            0,
            "<*.txt><a b>",
            "",
        ),
    ] {
        let output = Playground::new().run(script).unwrap();
        let (out, err) = (
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        assert_eq!(
            (output.exit_code, &*out, &*err),
            (exit_code, stdout, stderr),
            "{script}"
        );
    }
}

#[test]
fn a_syntax_error_names_its_place_and_nothing_runs() {
    for (script, message) in [
        ("echo 'a", "line 2, column 6: this ' is never closed"),
        (
            "if true; then echo a",
            "line 2, column 21: expected `fi`, found the end of the script",
        ),
        ("echo a >", "expected a file to redirect"),
        ("sleep 1 &", "background commands"),
        ("cat <<EOF", "here-documents"),
        ("for a in b; do true; done", "`for` is not supported"),
        (
            &"$(".repeat(100_000).replace('(', "( "),
            "nest more than 64 deep",
        ),
    ] {
        let ground = Playground::new();
        let error = ground
            .run(&format!("touch ran\n{script}"))
            .unwrap_err()
            .to_string();
        assert!(error.contains(message), "{error}");
        assert!(!ground.path.join("ran").exists());
    }
}

#[test]
fn the_deepest_script_allowed_runs() {
    let script = format!(
        "echo {}a{}",
        "$(true && echo 2>&1 ".repeat(63),
        " | cat)".repeat(63)
    );
    assert_eq!(Playground::new().run(&script).unwrap().stdout, b"a\n");
}

#[test]
fn braces_expand_up_to_a_limit() {
    assert_eq!(
        expand_braces("a{b,{c,d}} \\{e,f}").unwrap(),
        ["ab \\{e,f}", "ac \\{e,f}", "ad \\{e,f}"]
    );
    for pattern in ["{a,b}".repeat(40), "{a,".repeat(9999) + &"}".repeat(9999)] {
        assert!(matches!(
            expand_braces(&pattern),
            Err(ShellError::TooManyWords)
        ));
    }
}
