//! What is known of common programs. Adding one is a line in a table.

mod table;
mod wrappers;

use std::collections::HashMap;
use std::sync::LazyLock;

/// One line of a table: names, what kind of program they are, and its [`Options`].
///
/// Names are separated by spaces. `git:add` is a subcommand, and `git:*` any other.
type Row = (&'static str, Kind, &'static str);

#[derive(Clone, Copy, Default)]
pub(crate) struct Program {
    pub(crate) kind: Kind,
    pub(crate) options: Options,
}

/// What a program does with its operands.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Plain,
    Reads,
    Writes,
    /// Reads and writes them.
    Edits,
    /// Reads all but the last, which it writes, or writes into.
    Copies,
    /// The same, and deletes the sources.
    Moves,
    /// Reads the first and writes the second.
    Converts,
    /// Reads the first.
    Opens,
    /// Writes the first and reads the others.
    Packs,
    /// Reads all after a pattern or a script.
    Searches,
    /// Writes all after a mode or an owner.
    Changes,
    /// Reads those that are surely files and not revisions.
    Inspects,
    /// Writes those.
    Restores,
    /// Reads those, but only with an option that shows their lines.
    Logs,
    Tar,
    Dd,
    Find,
    /// A shell whose syntax is Bash's, or a part of it.
    Shell,
    /// Runs another language, from an option, its first operand or its input.
    Language,
    /// Runs code in a way that is not followed.
    Opaque,
    Wraps(Start, Form, Setting),
}

/// Where a wrapper's command starts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    /// After this many operands.
    Skip(usize),
    /// After this word.
    After(&'static str),
    /// After this second subcommand and one more operand.
    Under(&'static str),
}

/// How a wrapper takes its command.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Words,
    /// As words that it joins and gives to a shell.
    Code,
    /// As words, to which it adds those of its input.
    Xargs,
}

/// Where a wrapper runs its command.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Setting {
    SameShell,
    Child,
    /// With other variables. Given no command, it may start a shell.
    OtherUser,
    OtherFolder,
    /// On another machine or in a container, whose files are not ours.
    Remote,
}

/// What an option means.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Role {
    #[default]
    None,
    /// The value is a file that is read.
    Read,
    Write,
    /// The value is data, or a file after an `@` or `<`.
    Upload,
    /// The value is a pattern for the files that are read.
    Include,
    /// The value is the folder to work in. Without one, that folder is unknown.
    Folder,
    /// The value is the folder to copy into.
    Into,
    /// The value is code.
    Code,
    /// It stands for the first operand.
    Pattern,
    /// The same, from a file that is read.
    PatternFile,
    /// It takes a second value.
    Pair,
    /// The operands are edited in place.
    Edit,
    /// The operands are read.
    Lines,
    /// The operands mean something else: no command is run and no file used.
    Stop,
    /// The value is replaced with the words of the input.
    Placeholder,
    /// Variables are taken from the environment.
    Clear,
}

/// Options separated by spaces: `-u=` takes a value, `-o=write` takes one and has a [`Role`], and
/// `-i:edit` has a role and no value. Others need no mention. A leading `!` says that `-abc` is one
/// option, not three.
#[derive(Clone, Copy, Default)]
pub(crate) struct Options(&'static str);

impl Options {
    pub(crate) fn are_bundled(self) -> bool {
        !self.0.starts_with('!')
    }

    /// The role of the option whose name is wanted, and whether it takes a value.
    pub(crate) fn find(self, is_wanted: impl Fn(&str) -> bool) -> Option<(Role, bool)> {
        self.0.split_ascii_whitespace().find_map(|option| {
            let at = option.bytes().position(|it| matches!(it, b'=' | b':'))?;
            let takes_value = option[at..].starts_with('=');
            is_wanted(&option[..at])
                .then(|| (role(&option[at + 1..]).unwrap_or_default(), takes_value))
        })
    }
}

fn role(name: &str) -> Option<Role> {
    Some(match name {
        "" => Role::None,
        "read" => Role::Read,
        "write" => Role::Write,
        "upload" => Role::Upload,
        "include" => Role::Include,
        "folder" => Role::Folder,
        "into" => Role::Into,
        "code" => Role::Code,
        "pattern" => Role::Pattern,
        "patterns" => Role::PatternFile,
        "pair" => Role::Pair,
        "edit" => Role::Edit,
        "lines" => Role::Lines,
        "stop" => Role::Stop,
        "placeholder" => Role::Placeholder,
        "clear" => Role::Clear,
        _ => return None,
    })
}

fn rows() -> impl Iterator<Item = &'static Row> {
    table::PROGRAMS.iter().chain(wrappers::WRAPPERS)
}

fn get(name: &str, subcommand: &str) -> Option<Program> {
    static INDEX: LazyLock<HashMap<(&str, &str), Program>> = LazyLock::new(|| {
        let entries = rows().flat_map(|&(names, kind, options)| {
            let program = Program {
                kind,
                options: Options(options),
            };
            names
                .split(' ')
                .map(move |name| (name.split_once(':').unwrap_or((name, "")), program))
        });
        entries.collect()
    });
    INDEX.get(&(name, subcommand)).copied()
}

/// The program of that name, with or without a version, as in `python3.12`.
pub(crate) fn find(name: &str) -> Program {
    let unversioned = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    get(name, "")
        .or_else(|| get(unversioned, ""))
        .unwrap_or_default()
}

pub(crate) fn find_under(name: &str, subcommand: &str) -> Option<Program> {
    let listed = get(name, subcommand).filter(|_| !subcommand.is_empty());
    listed.or_else(|| get(name, "*"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tables_are_well_formed() {
        let mut seen = std::collections::HashSet::new();
        for (names, _, options) in super::rows() {
            for name in names.split(' ') {
                assert!(seen.insert(name), "{name} is listed twice");
            }
            for option in options.split_whitespace().filter(|it| *it != "!") {
                let role = option
                    .split_once(['=', ':'])
                    .and_then(|it| super::role(it.1));
                assert!(
                    option.starts_with('-') && role.is_some(),
                    "{names}: {option}"
                );
            }
        }
    }
}
