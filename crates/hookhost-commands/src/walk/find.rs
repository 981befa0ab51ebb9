//! `find`, which deletes files and runs commands on them.

use super::Walker;
use super::call::Call;
use super::shell::Shell;
use crate::field::{Field, Stream};
use crate::files::Files;
use crate::limits;

#[derive(Default)]
struct Expression<'a> {
    names: Vec<&'a str>,
    alternatives: usize,
    prunes: bool,
    negates_group: bool,
    deletes: bool,
    outputs: Vec<Field>,
    /// Each command, and whether it runs in the folder of the file.
    commands: Vec<(Vec<Field>, bool)>,
}

impl<'a> Expression<'a> {
    fn read(words: &'a [Field]) -> Self {
        let mut expression = Self::default();
        let (mut words, mut is_negated) = (words.iter(), false);
        while let Some(word) = words.next() {
            match word.text.as_str() {
                "-name" | "-iname" => expression
                    .names
                    .extend(words.next().and_then(Field::known).filter(|_| !is_negated)),
                "-o" | "-or" | "," => expression.alternatives += 1,
                "-prune" => expression.prunes = true,
                "(" if is_negated => expression.negates_group = true,
                "-delete" => expression.deletes = true,
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    expression.outputs.extend(words.next().cloned())
                }
                action @ ("-exec" | "-execdir" | "-ok" | "-okdir") => {
                    let mut previous = "";
                    let command = words.by_ref().take_while(|it| {
                        let follows_name = std::mem::replace(&mut previous, &it.text) == "{}";
                        it.text != ";" && !(it.text == "+" && follows_name)
                    });
                    expression
                        .commands
                        .push((command.cloned().collect(), action.ends_with("dir")));
                }
                _ => {}
            }
            is_negated = matches!(word.text.as_str(), "!" | "-not");
        }
        expression
    }

    /// Patterns for what is found: the roots themselves, unless every match must have a name.
    fn found(&self, roots: &[Field]) -> Vec<String> {
        let roots = roots.iter().flat_map(Field::names).take(limits::PATTERNS);
        let leaves_names_out = self.negates_group || self.prunes && self.alternatives > 0;
        let is_named = self.names.len() > self.alternatives && !leaves_names_out;
        if !is_named || self.names.len() * roots.clone().count() * 2 > limits::PATTERNS {
            return roots.cloned().collect();
        }
        // Unlike the shell's, find's `*.env` matches `.env`.
        let hidden = self
            .names
            .iter()
            .filter_map(|it| it.strip_prefix('*').filter(|it| it.starts_with('.')));
        let names: Vec<&str> = self.names.iter().copied().chain(hidden).collect();
        roots
            .flat_map(|root| names.iter().map(move |name| format!("{root}/**/{name}")))
            .collect()
    }
}

impl Walker {
    pub(super) fn find(&mut self, shell: &Shell, program: &str, mut call: Call) -> Stream {
        let words = call.words[1..].to_vec();
        let options = words
            .iter()
            .take_while(|it| matches!(it.text.as_str(), "-H" | "-L" | "-P" | "-E" | "-x" | "--"));
        let words = &words[options.count()..];
        let roots = words
            .iter()
            .take_while(|it| !it.text.starts_with(['-', '(', '!']));
        let (roots, rest) = words.split_at(roots.count());
        let expression = Expression::read(rest);
        let here = [Field::literal(".")];
        let found = expression.found(if roots.is_empty() { &here } else { roots });
        self.spend(found.iter().map(String::len).sum());

        let mut writes = expression.outputs;
        if expression.deletes {
            writes.extend(found.iter().map(Field::literal));
        }
        self.list(
            shell,
            program,
            &mut call,
            Files {
                writes,
                ..Files::default()
            },
        );
        self.context.via.push(program.into());
        for (mut words, changes_folder) in expression.commands {
            let (mut shell, mut names) = (shell.clone(), found.clone());
            if changes_folder {
                names = self.place(shell.cwd(), &[Field::matching("", names)], &mut true);
                shell.change_folder(None);
            }
            self.fill(&mut words, "{}", &names);
            self.run(
                &mut shell,
                Call {
                    words,
                    ..Call::default()
                },
            );
            if !self.spend(names.iter().map(String::len).sum()) {
                break;
            }
        }
        self.context.via.pop();
        Stream::Names(found)
    }
}
