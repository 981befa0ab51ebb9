//! Assignments, and the builtins that set variables.

use super::Walker;
use super::braces::has_braces;
use super::shell::{ARGUMENTS, Shell};
use crate::field::Field;
use crate::syntax::{Part, Word, assignment, bare, is_name_char, leading_name};

/// Variables that the shell sets itself.
const VOLATILE: [&str; 6] = ["_", "RANDOM", "SECONDS", "LINENO", "REPLY", "BASH_REMATCH"];

impl Shell {
    /// Forgets every variable that `text` mentions.
    pub(super) fn forget_all_in(&mut self, text: &str) {
        text.split(|it| !is_name_char(it))
            .for_each(|name| self.forget(name));
    }
}

/// The variable that `word` assigns, and what follows its name.
pub(super) fn assigned(word: &[Part]) -> Option<(&str, &str)> {
    bare(word.get(..1)?).and_then(assignment)
}

impl Walker {
    /// The values that an assignment gives its variable, if known.
    pub(super) fn assigned_values(&mut self, shell: &mut Shell, word: &Word) -> Option<Vec<Field>> {
        let (name, rest) = assigned(word)?;
        let appends = rest.starts_with('+');
        let (mut new, is_array) = match word.as_slice() {
            [_, Part::Array(words)] => (self.fields(shell, words), true),
            _ => {
                let whole = self.text(shell, word);
                let start = name.len() + 1 + usize::from(appends);
                (
                    vec![
                        whole
                            .text
                            .is_char_boundary(start)
                            .then(|| whole.after(start))?,
                    ],
                    false,
                )
            }
        };
        let has_keys = is_array && new.iter().any(|it| it.text.starts_with('['));
        if rest.starts_with('[') || has_keys || VOLATILE.contains(&name) {
            return None;
        }
        let old = shell
            .get(name)
            .filter(|old| self.spend(old.iter().map(Field::size).sum()));
        match (appends, is_array) {
            (false, true) => Some(new),
            (true, true) => Some([old?, &new].concat()),
            (false, false) => {
                new.extend_from_slice(old.and_then(|it| it.get(1..)).unwrap_or_default());
                Some(new)
            }
            (true, false) => {
                let mut values = old?.to_vec();
                values.first_mut()?.push(&new[0]);
                Some(values)
            }
        }
    }

    pub(super) fn assign(&mut self, shell: &mut Shell, word: &Word) {
        let name = assigned(word).map_or("", |it| it.0);
        match self.assigned_values(shell, word) {
            Some(values) => shell.set(name, values),
            None => shell.forget(name),
        }
    }

    /// `export`, `local` and the like, whose arguments are assignments. Returns the command's words.
    pub(super) fn declare(
        &mut self,
        shell: &mut Shell,
        builtin: &str,
        words: &[Word],
    ) -> Vec<Field> {
        let mut args = Vec::new();
        let mut changes = Vec::new();
        for word in words {
            if let Some((name, _)) = assigned(word) {
                // Unlike a plain assignment, this one has its braces expanded.
                let values = self
                    .assigned_values(shell, word)
                    .filter(|_| !has_braces(word));
                let mut arg = Field::literal(format!("{name}="));
                arg.push(
                    &values
                        .as_deref()
                        .map_or_else(|| Field::unknown("…"), Field::joined),
                );
                args.push(arg);
                changes.push((name.to_owned(), values));
                continue;
            }
            for arg in self.fields(shell, std::slice::from_ref(word)) {
                let name = leading_name(&arg.text);
                let keeps = matches!(builtin, "export" | "readonly") && arg.known() == Some(name);
                if !name.is_empty() {
                    let old = shell
                        .get(name)
                        .filter(|old| keeps && self.spend(old.iter().map(Field::size).sum()));
                    changes.push((name.to_owned(), old.map(<[Field]>::to_vec)));
                } else if arg.is_dynamic() {
                    shell.forget_own_variables();
                }
                args.push(arg);
            }
        }
        let options = args.iter().filter(|it| it.text.starts_with(['-', '+']));
        let options: String = options.map(|it| it.text.as_str()).collect();
        // A reference, a number or a change of case alters what later assignments do.
        self.is_incomplete |= builtin != "export" && options.contains(['n', 'i', 'l', 'u']);
        let is_plain = options.chars().all(|it| "-axrg".contains(it));
        for (name, values) in changes {
            match values.filter(|_| is_plain) {
                Some(values) => shell.set(&name, values),
                None => shell.forget(&name),
            }
            if builtin == "export" || options.contains('x') {
                shell.export(&name);
            }
            if !matches!(builtin, "export" | "readonly") {
                self.frame.locals.push(name);
            }
        }
        args.insert(0, Field::literal(builtin));
        args
    }

    /// The other builtins that change variables.
    pub(super) fn change_variables(&mut self, shell: &mut Shell, builtin: &str, args: &[Field]) {
        let first = args.first().map(|it| it.text.as_str());
        match builtin {
            "printf" if !first.is_some_and(|it| it.starts_with("-v")) => {}
            "read" | "mapfile" | "readarray" | "getopts" | "let" | "unset" | "printf" | "wait" => {
                for arg in args {
                    shell.forget_all_in(&arg.text);
                    if builtin == "unset" && shell.function(&arg.text).is_some() {
                        shell.define(&arg.text, None);
                    }
                }
            }
            "shift" => {
                let count = first.map_or(Some(1), |it| it.parse().ok());
                let rest = shell
                    .get(ARGUMENTS)
                    .zip(count)
                    .and_then(|(all, count)| all.split_at_checked(count));
                let rest = rest
                    .filter(|it| !it.0.iter().any(Field::is_dynamic))
                    .map(|it| it.1);
                match rest.filter(|it| self.spend(it.iter().map(Field::size).sum())) {
                    Some(rest) => shell.set(ARGUMENTS, rest.to_vec()),
                    None => shell.forget(ARGUMENTS),
                }
            }
            "set" if first == Some("--") => shell.set(ARGUMENTS, args[1..].to_vec()),
            "set" => {
                let is_option =
                    |at: usize| args[at].text.starts_with(['-', '+']) && args[at].text != "--";
                let is_value =
                    |at: usize| at > 0 && is_option(at - 1) && args[at - 1].text.ends_with('o');
                if !(0..args.len()).all(|at| is_option(at) || is_value(at)) {
                    shell.forget(ARGUMENTS);
                }
            }
            _ => {}
        }
    }
}
