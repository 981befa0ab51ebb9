//! Runs generated scripts in Bash, with logging stand-ins as the only programs on the PATH. Each
//! command that ran must be listed with its arguments and folder, or be marked as unknown.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;

/// Logs its name, folder and arguments in one write. It fails if its name is `bad`.
const STAND_IN: &str = r#"#!/bin/sh
line="${0##*/}$UNIT$PWD"
for word do line="$line$UNIT$word"; done
printf '%s\036' "$line" >> "$LOG"
[ "${0##*/}" != bad ]
"#;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "-rf", "'b c'", "\"d e\"", "f\\ g", "''", "\"\"x", "é", "a#b", "done", "}", "'$x'", "\\$x",
    "\"\\a\\\"\"", "$'h\\ti\\x41\\''", "a\\\nb", "~", "~/a", "'~'", "k=~/a", "--k=~", "$HOME",
    "\"${HOME}/b\"", "$PWD", "$x", "\"$x\"", "p${x}q", "$x$y", "\"$y\"", "$y", "${x:-z}", "\"$@\"",
    "$1", "\"$*\"", "\"${list[@]}\"", "${list[1]}", "${list[*]}", "{a,b}", "x{1..3}", "{a,{b,c}}d",
    "{,a}", "{a}", "~/{a,b}", "{$x,'c d'}", "'*'", "a,b", "$", "[",
];

const UNKNOWN_WORDS: &[&str] = &[
    "*",
    "$UNSET",
    "$((1 + 2))",
    "${x%a}",
    "$(echo a b)",
    "$x{a,b}",
];

/// `C` is a command, `W` a word, `S` a script and `Q` a script in quotes. Every folder is in the
/// scratch one.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "S; S", "S\nS", "S; S; S", "S; C", "S; C", "C && S", "C || S", "{ S; } && C", "C && C || C",
    "C | C", "{ S; } | C", "C | { S; }", "( S )", "{ S; }", "! C", "{ S; } & wait",
    "C # C", "if S; then S; fi", "if C; then S; elif C; then S; else S; fi",
    "for x in W W; do S; done", "for y in a 'b c'; do S; C && continue; S; done",
    "while C; do S; break; done", "for ((i = 0; i < 2; i++)); do S; done",
    "case W in a) S;; *) S;; esac", "[[ -n W ]] && C",
    "fN() { S; }; fN W W", "fN() { local x=W; C || return; S; }; fN W; C",
    "x=W; S", "y=W; C", "x+=W; C", "export x=W; S", "list=(W W); C", "list+=(W); C", "x=W C",
    "unset y; C", "read x <<< W; C", "set -- W W; C", "shift; C", "C && x=W; C",
    "cd ~/a; S", "cd; C", "cd ~/a/b && cd ..; C", "cd b || exit; S", "cd b || C; C",
    "if cd a; then S; fi", "pushd ~/a; C; popd; C", "C && cd ~/a; C",
    "z=$( S )", ": \"$( S )\"", ": `ok N a`", "C > out W", "2> out C", "{ S; } > out",
    "{ C <<E\nbad N $(C)\nE\n}", "{ C <<'E' | C\n$(bad N)\nE\n}",
    "eval Q", "/bin/bash -c Q zero W W", "x=W /bin/bash -c Q", "/bin/bash <<< Q", "( trap Q exit; S )",
    "command C", "time C", "( exec C )", "/usr/bin/env k=v C", "/usr/bin/nice -n 1 C",
    "echo a b | /usr/bin/xargs C",
];

struct Generator {
    rng: Rng,
    count: usize,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn word(&mut self) -> &'static str {
        let is_unknown = self.rng.u8(..30) == 0;
        self.pick(if is_unknown { UNKNOWN_WORDS } else { WORDS })
    }

    /// Its first argument tells it from all others.
    fn command(&mut self) -> String {
        self.count += 1;
        let mut words = vec![format!(
            "{} n{}",
            self.pick(&["ok", "ok", "bad"]),
            self.count
        )];
        words.extend((0..self.rng.u8(..3)).map(|_| self.word().to_owned()));
        words.join(" ")
    }

    fn script(&mut self, depth: u8) -> String {
        if depth == 0 {
            return self.command();
        }
        self.count += 1;
        let (form, number) = (self.pick(FORMS), self.count);
        let fill = |it| match it {
            'C' => self.command(),
            'W' => self.word().into(),
            'N' => number.to_string(),
            'S' => self.script(depth - 1),
            'Q' => format!("'{}'", self.script(depth - 1).replace('\'', r"'\''")),
            _ => it.to_string(),
        };
        form.chars().map(fill).collect()
    }
}

/// The name, the folder and the arguments of each command that ran.
fn run(text: &str, root: &Path) -> Vec<Vec<String>> {
    let log = root.join("log");
    fs::write(&log, "").unwrap();
    let mut bash = Command::new("/bin/bash");
    bash.args(["--norc", "-c", text])
        .current_dir(root.join("home"))
        .env_clear();
    bash.env("PATH", root.join("bin"))
        .env("HOME", root.join("home"));
    bash.env("LOG", &log)
        .env("UNIT", "\x1f")
        .stdin(Stdio::null());
    bash.output().unwrap();
    let log = fs::read_to_string(log).unwrap();
    let fields = |line: &str| line.split('\x1f').map(String::from).collect();
    log.split_terminator('\x1e').map(fields).collect()
}

#[test]
fn what_bash_runs_is_listed() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    for folder in ["bin", "home/a/b"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    fs::write(root.join("bin/ok"), STAND_IN).unwrap();
    fs::set_permissions(root.join("bin/ok"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("ok", root.join("bin/bad")).unwrap();
    let home = root.join("home");

    let scripts = std::env::var("DIFFERENTIAL_SCRIPTS").map_or(250, |it| it.parse().unwrap());
    let (mut total, mut exact) = (0, 0);
    for seed in 0..scripts {
        let body = Generator {
            rng: Rng::with_seed(seed),
            count: 0,
        }
        .script(1 + (seed % 3) as u8);
        let text = format!("x=a; y=' b  c'; list=(d 'e f'); set -- g 'h i'\n{body}");
        let script = hookhost_commands::parse(&text, home.to_str(), home.to_str());
        for ran in run(&text, &root) {
            let (program, cwd, args) = (&ran[0], &ran[1], &ran[2..]);
            let same = script
                .commands
                .iter()
                .filter(|it| it.program == *program && it.args.first() == args.first());
            let mut here = same.filter(|it| it.cwd.as_ref().is_none_or(|it| it == cwd));
            total += 1;
            exact += usize::from(here.clone().any(|it| it.args == args && it.cwd.is_some()));
            let is_listed = here.any(|it| it.dynamic || it.args == args);
            assert!(
                is_listed || !script.complete,
                "seed {seed}: {ran:?} ran in\n{text}\n{script:?}"
            );
        }
    }
    // Marking everything as unknown must not pass.
    assert!(
        total > scripts as usize && exact * 10 > total * 8,
        "{exact} of {total} are exact"
    );
}
