//! A script's simple commands as they are written, noted token by token while the lexer reads.

use std::cell::RefCell;

use super::assignment;
use super::lexer::Lexer;

/// The text of each simple command in `text`, in the order in which they are written, substituted
/// ones included. Nothing is expanded or unwrapped. Assignments, `cd` and `export` are left out
/// unless they have a redirect. If no command is found, or some may be missed, the whole text is one.
///
/// ```
/// # use hookhost_commands::simple_commands;
/// assert_eq!(simple_commands("cd app && A=1 make $(nproc)"), ["A=1 make $(nproc)", "nproc"]);
/// ```
pub fn simple_commands(text: &str) -> Vec<String> {
    let sources = Sources::default();
    let mut lexer = Lexer::new(text);
    lexer.sources = Some(&sources);
    lexer.block(false);
    let complete = lexer.complete;
    let acting = sources.0.into_inner().into_iter().filter(|it| it.acts);
    let mut commands: Vec<String> = acting.map(|it| it.text).collect();
    if commands.is_empty() || !complete && commands != [text] {
        commands.push(text.to_owned());
    }
    commands
}

#[derive(Default)]
pub(super) struct Sources(RefCell<Vec<Source>>);

#[derive(Default)]
struct Source {
    text: String,
    has_program: bool,
    /// It starts a program or opens a file.
    acts: bool,
}

impl Sources {
    pub(super) fn count(&self) -> usize {
        self.0.borrow().len()
    }

    /// Starts a command at `place`, before the substitutions in its first word.
    pub(super) fn start(&self, place: usize) {
        self.0.borrow_mut().insert(place, Source::default());
    }

    /// Adds a word or a redirect, with the blanks before it.
    pub(super) fn add(&self, place: usize, token: &str, is_redirect: bool) {
        let source = &mut self.0.borrow_mut()[place];
        source.text.push_str(token);
        let word = token.trim_start_matches([' ', '\t', '\\', '\n']);
        if is_redirect {
            source.acts = true;
        } else if !source.has_program && assignment(word).is_none() {
            source.has_program = true;
            source.acts |= !matches!(word, "cd" | "export");
        }
    }

    pub(super) fn add_document(&self, place: usize, lines: &str) {
        let text = &mut self.0.borrow_mut()[place].text;
        text.extend(["\n", lines.strip_suffix('\n').unwrap_or(lines)]);
    }

    /// The command has turned out to be a function's name.
    pub(super) fn discard(&self, place: usize) {
        self.0.borrow_mut()[place].acts = false;
    }
}
