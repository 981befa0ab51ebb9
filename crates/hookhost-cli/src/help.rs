//! What `--help` adds to the flags: examples, and a page of its own for the limits.

use clap::{Arg, Command};

use crate::exit;
use crate::options::LIMITS_HEADING;

/// Every command has at least one, and a test parses them all.
const EXAMPLES: &[(&str, &str)] = &[
    ("list", "Which plugins load here, and in what order"),
    ("check", "Load this project's plugins"),
    ("check .", "Load the plugin that this npm package is"),
    ("check --agent codex", "See which hooks Codex cannot run"),
    ("replay session.jsonl", "See who changes or blocks what"),
    ("install", "Fetch packages before going offline"),
    ("update", "Update every npm plugin"),
    ("update cc-safety-net", "Update one"),
    ("lock", "Write .opencode/hookhost.lock, then commit it"),
    ("lock --global", "Pin your own plugins"),
    ("new protect-secrets", "Write a guard and its test"),
    ("test", "Run all tests"),
    ("test .opencode/tests/git.jsonl", "Run one file"),
    (
        "test --plugin src/index.ts",
        "Test a package before it is built",
    ),
    ("dev", "Keep it open while you edit"),
    ("setup", "Set up every installed agent"),
    ("setup claude-code --dry-run", "Preview it for one"),
    ("setup --remove", "Undo it for every agent"),
    ("doctor", "Is each agent guarded in this folder?"),
    ("hook claude-code", "What `setup` has Claude Code run"),
    ("trust", "Once you have read the project's plugins"),
    ("trust --pin", "Approve them only as they are now"),
    ("trust --revoke", "Take that back"),
    (
        "log --denied --since 1d",
        "What was blocked in the last day",
    ),
    ("log --follow", "Watch while an agent works"),
    (
        "explain 'sudo rm -rf /opt'",
        "Ask the guards about a command",
    ),
    ("allow 3jppdq3s", "With the id that a denial showed"),
    ("disable careful", "Switch off .opencode/plugins/careful.ts"),
    ("enable careful", "Undo `disable careful`"),
    ("stop --all", "End the hosts of every project"),
    ("serve --require-trust", "Leave out an untrusted project"),
    ("mcp", "Give this command to an MCP client"),
    ("completions bash", "Source its output in ~/.bashrc"),
];

const FIRST_STEPS: &[(&str, &str)] = &[
    ("new protect-secrets", "Write a guard and its test"),
    ("setup", "Make your agents run it"),
    ("doctor", "See that it is on"),
    ("help test", "Explain a command, with examples"),
    ("help limits", "List the flags for deadlines and sizes"),
];

/// Adds the examples to `root`, and moves its limits to `help limits`.
pub(crate) fn complete(root: Command) -> Command {
    let is_limit = |arg: &Arg| arg.get_help_heading() == Some(LIMITS_HEADING);
    let limits = root.get_arguments().filter(|arg| is_limit(arg));
    // A command's own flag takes the place of the global one with its name.
    let page = Command::new("limits")
        .about("Deadlines and sizes. Every command takes these flags.")
        .help_template("{about}\n\n{options}")
        .args(limits.cloned())
        .disable_help_flag(true)
        .arg_required_else_help(true)
        .hide(true);
    let others = root.get_arguments().filter(|arg| !is_limit(arg));
    let page = page.args(others.map(|arg| arg.clone().hide(true)));
    root.mut_args(|arg| if is_limit(&arg) { arg.hide(true) } else { arg })
        .mut_subcommands(|command| match examples_of(command.get_name())[..] {
            [] => command,
            ref examples => command.after_help(section(examples)),
        })
        .subcommand(page)
        .after_help(format!("{}\n{}", section(FIRST_STEPS), exit::HELP))
}

fn examples_of(name: &str) -> Vec<(&'static str, &'static str)> {
    let is_its = |(line, _): &(&str, &str)| line.split(' ').next() == Some(name);
    EXAMPLES.iter().copied().filter(is_its).collect()
}

fn section(examples: &[(&str, &str)]) -> String {
    let width = examples.iter().map(|(line, _)| line.len()).max();
    let width = width.unwrap_or_default();
    let rows = examples
        .iter()
        .map(|(line, purpose)| format!("  hookhost {line:width$}  # {purpose}\n"));
    let style = *clap::builder::Styles::styled().get_header();
    format!("{style}Examples:{style:#}\n{}", String::from_iter(rows))
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;
    use clap::{CommandFactory, FromArgMatches};

    use super::*;
    use crate::Cli;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        let root = complete(Cli::command());
        for command in root.get_subcommands().filter(|it| !it.is_hide_set()) {
            let name = command.get_name();
            assert!(!examples_of(name).is_empty(), "add {name} to EXAMPLES");
        }
        for (line, _) in EXAMPLES.iter().chain(FIRST_STEPS) {
            let words = shlex::split(&format!("hookhost {line}")).unwrap();
            let matches = root.clone().try_get_matches_from(words);
            if let Err(error) = matches.and_then(|it| Cli::from_arg_matches(&it)) {
                assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{line}: {error}");
            }
        }
    }
}
