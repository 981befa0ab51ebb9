//! The `hookhost` commands that are the user's to run.

use hookhost_bus::commands::{Command, Script};

use super::words::{PACKAGE_MANAGERS, is_among, words};

const PROGRAM: &str = "hookhost";
const RESERVED: &str = "allow disable trust stop setup new update lock";
/// With one of these, they change nothing.
const ONLY_SHOWING: &str = "-h --help --dry-run --list";
/// Our global flags that take no value.
const SWITCHES: &str = "--json --offline --strict --prefer-setup --allow-answers-prompts";
/// How far after our name a subcommand is looked for in text that is not parsed.
const MAX_WORDS: usize = 64;
/// They run a program that is named among their arguments, in ways that the parser does not follow.
const LAUNCHERS: &str = "node bun deno npm pnpm yarn";
/// To these, our name is only text.
const TEXT_TOOLS: &str = "echo printf git gh man which type ls grep rg cd";

/// The reserved command that the script may run.
pub(super) fn run_by(script: &Script, text: &str) -> Option<String> {
    script.commands.iter().find_map(run_as).or_else(|| {
        // What follows on another line or after an operator is no flag of this command.
        let mut lines = text
            .split(['\n', ';', '&', '|', '#'])
            .filter(|_| !script.complete);
        lines.find_map(|line| among(&Vec::from_iter(words(line))))
    })
}

fn run_as(command: &Command) -> Option<String> {
    let program = command.program.as_str();
    let args = Vec::from_iter(command.args.iter().map(String::as_str));
    if is_ours(program) {
        let is_fed = command.via.iter().any(|it| it == "xargs") && command.operands().is_empty();
        return reserved(&args).or(is_fed.then(|| PROGRAM.to_owned()));
    }
    if is_among(program, "kill pkill killall") && args.iter().any(|it| it.contains(PROGRAM)) {
        return Some(format!("{program} {PROGRAM}"));
    }
    if is_among(program, PACKAGE_MANAGERS)
        && let [verb, packages @ ..] = &command.operands()[..]
        && is_among(verb, "uninstall remove rm un")
        && packages.contains(&PROGRAM)
    {
        return Some(format!("{program} {verb} {PROGRAM}"));
    }
    let may_launch = command.reads.is_empty() && !is_among(program, TEXT_TOOLS);
    (may_launch || is_among(program, LAUNCHERS)).then(|| among(&args))?
}

/// For words of which any may be the program.
fn among(words: &[&str]) -> Option<String> {
    let mut starts = (0..words.len()).filter(|&at| is_ours(words[at]));
    starts.find_map(|at| reserved(&words[at + 1..words.len().min(at + MAX_WORDS)]))
}

/// Also as a path, a package with its version, or a script or variable of that name.
fn is_ours(word: &str) -> bool {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = name
        .split('@')
        .next()
        .unwrap_or(name)
        .trim_start_matches('$');
    let (stem, ending) = name.split_once('.').unwrap_or((name, "js"));
    stem.eq_ignore_ascii_case(PROGRAM) && is_among(ending, "js cjs mjs cmd exe")
}

/// A word after a flag that is no known switch may be its value or the subcommand, so it is taken
/// for both. That holds whichever flags the installed release has.
fn reserved(args: &[&str]) -> Option<String> {
    let mut options = args.iter().take_while(|it| **it != "--");
    if options.any(|it| is_among(it, ONLY_SHOWING)) {
        return None;
    }
    let (mut follows_flag, mut last) = (false, "");
    for &word in args {
        let is_flag = word.starts_with('-');
        if !is_flag {
            last = word;
            if is_among(word, RESERVED) || !follows_flag {
                break;
            }
        }
        follows_flag = is_flag && !word.contains('=') && !is_among(word, SWITCHES);
    }
    let is_unknown = last.contains(['$', '`', '*', '?']);
    (is_unknown || is_among(last, RESERVED)).then(|| format!("{PROGRAM} {last}"))
}
