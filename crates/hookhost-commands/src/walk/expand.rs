//! Words → fields: tildes, parameters, substitutions, splitting and patterns.

use super::shell::{ARGUMENTS, DEFAULT_IFS, Shell};
use super::{Walker, braces};
use crate::field::Field;
use crate::syntax::{Expansion, Part, Value, Word, assignment, is_name_char};

/// The fields of the words so far.
#[derive(Default)]
struct Fields {
    done: Vec<Field>,
    open: Option<Field>,
    is_pattern: bool,
    has_bracket: bool,
    /// False in an assignment or a here-document, which is one field and no pattern.
    splits: bool,
}

impl Fields {
    fn open(&mut self) -> &mut Field {
        self.open.get_or_insert_default()
    }

    fn push_unquoted(&mut self, text: &str) {
        if self.splits {
            self.has_bracket |= text.contains('[');
            self.is_pattern |= text.contains(['*', '?']);
        }
        self.open().push_str(text);
    }

    fn push_split(&mut self, text: &str) {
        for (at, piece) in text.split([' ', '\t', '\n']).enumerate() {
            if at > 0 {
                self.close();
            }
            if !piece.is_empty() {
                self.push_unquoted(piece);
            }
        }
    }

    fn close(&mut self) {
        if let Some(mut field) = self.open.take() {
            let has_class = self.has_bracket && field.text.find('[') < field.text.rfind(']');
            if (self.is_pattern || has_class) && !field.is_dynamic() {
                field.patterns = Some(vec![field.text.clone()]);
            }
            self.done.push(field);
        }
        (self.is_pattern, self.has_bracket) = (false, false);
    }
}

impl Walker {
    pub(super) fn fields(&mut self, shell: &mut Shell, words: &[Word]) -> Vec<Field> {
        let mut fields = Fields {
            splits: true,
            ..Fields::default()
        };
        for word in words {
            if !braces::has_braces(word) {
                self.word(shell, word, &mut fields);
            } else if let Some(words) = braces::expand(word, |bytes| self.spend(bytes)) {
                words
                    .iter()
                    .for_each(|word| self.word(shell, word, &mut fields));
            } else {
                let text = self.text(shell, word).text;
                fields.done.push(Field::unknown(text));
            }
        }
        fields.done
    }

    /// A word where it is neither split nor a pattern.
    pub(super) fn text(&mut self, shell: &mut Shell, word: &[Part]) -> Field {
        let mut fields = Fields::default();
        self.word(shell, word, &mut fields);
        fields.done.pop().unwrap_or_default()
    }

    fn word(&mut self, shell: &mut Shell, word: &[Part], fields: &mut Fields) {
        for (at, part) in word.iter().enumerate() {
            let copies = fields.open.as_ref().map_or(1, |it| it.names().len().max(1));
            match part {
                Part::Bare(text) | Part::Quoted(text) if !self.spend(16 + copies * text.len()) => {
                    fields.open = Some(Field::unknown("…"));
                    break;
                }
                Part::Bare(text) if at == 0 => self.tilde(shell, text, word.get(1), fields),
                Part::Bare(text) => fields.push_unquoted(text),
                Part::Quoted(text) => fields.open().push_str(text),
                Part::Array(words) => {
                    self.fields(shell, words);
                    fields.open().push(&Field::unknown("(…)"));
                }
                Part::Expansion(expansion) => {
                    // Braces are expanded first, so `$a{b,c}` is `$ab $ac`.
                    let goes_on = matches!(word.get(at + 1), Some(Part::Bare(next)) if next.starts_with(is_name_char));
                    let is_cut =
                        goes_on && !expansion.is_quoted && expansion.source.ends_with(is_name_char);
                    match self.values(shell, expansion).filter(|_| !is_cut) {
                        Some(values) => self.insert(shell, expansion, &values, fields),
                        None => fields.open().push(&Field::unknown(&expansion.source)),
                    }
                }
            }
        }
        fields.close();
    }

    /// The start of a word, where `~` is a folder. It is after the `=` of `name=~` too.
    fn tilde(&mut self, shell: &Shell, text: &str, next: Option<&Part>, fields: &mut Fields) {
        let assigned = assignment(text)
            .and_then(|(_, rest)| rest.strip_prefix('=').or(rest.strip_prefix("+=")));
        let value = assigned.unwrap_or(text);
        let (prefix, rest) = value.split_at(value.find('/').unwrap_or(value.len()));
        if assigned.is_some() && (value.contains(":~") || prefix.starts_with("~:")) {
            return fields.open().push(&Field::unknown(text));
        }
        if !prefix.starts_with('~') || rest.is_empty() && matches!(next, Some(Part::Quoted(_))) {
            return fields.push_unquoted(text);
        }
        let folder = match prefix {
            "~" => shell.text("HOME"),
            "~+" => shell.text("PWD"),
            "~-" => shell.text("OLDPWD"),
            _ => None,
        };
        let goes_on = rest.is_empty()
            && next.is_some_and(|it| !matches!(it, Part::Bare(it) if it.starts_with('/')));
        fields.open().push_str(&text[..text.len() - value.len()]);
        match folder.filter(|it| !goes_on && self.spend(it.len())) {
            Some(folder) => fields.open().push_str(folder),
            None => fields.open().push(&Field::unknown(prefix)),
        }
        fields.push_unquoted(rest);
    }

    /// Runs the expansion's commands, and returns its values if anything is known of them.
    fn values(&mut self, shell: &mut Shell, expansion: &Expansion) -> Option<Vec<Field>> {
        if !self.spend(16 + expansion.source.len()) {
            return None;
        }
        match &expansion.value {
            Value::Parameter {
                name,
                index,
                fallback,
            } => {
                let values = parameter(shell, name, index.as_deref())
                    .filter(|it| self.spend(it.iter().map(Field::size).sum()));
                let values = values.map(<[Field]>::to_vec);
                let Some(fallback) = fallback else {
                    return values;
                };
                self.nested(|walker| walker.text(shell, fallback));
                values.filter(|it| {
                    it.first()
                        .and_then(Field::known)
                        .is_some_and(|it| !it.is_empty())
                })
            }
            Value::Output(block) => Some(vec![Field::matching(
                "",
                self.subshell(shell, block).names(),
            )]),
            Value::Process(block) => {
                self.subshell(shell, block);
                None
            }
            Value::Computed(inside) => {
                self.nested(|walker| walker.text(shell, inside));
                if ["=", "++", "--"]
                    .iter()
                    .any(|it| expansion.source.contains(it))
                {
                    shell.forget_all_in(&expansion.source);
                }
                None
            }
        }
    }

    fn insert(
        &mut self,
        shell: &Shell,
        expansion: &Expansion,
        values: &[Field],
        fields: &mut Fields,
    ) {
        let splits = fields.splits && !expansion.is_quoted;
        let is_starred = matches!(&expansion.value, Value::Parameter { name, index, .. } if name == "*" || index.as_deref() == Some("*"));
        let joins = !splits && (is_starred || !fields.splits);
        if (splits || is_starred) && shell.text("IFS") != Some(DEFAULT_IFS) {
            return fields.open().push(&Field::unknown(&expansion.source));
        }
        if joins {
            fields.open();
        }
        for (at, value) in values.iter().enumerate() {
            match at {
                0 => {}
                _ if joins => fields.open().push_str(" "),
                _ => fields.close(),
            }
            match &value.patterns {
                Some(patterns) => fields
                    .open()
                    .push(&Field::matching(&expansion.source, patterns.clone())),
                None if splits => fields.push_split(&value.text),
                None => fields.open().push_str(&value.text),
            }
        }
    }
}

fn parameter<'s>(shell: &'s Shell, name: &str, index: Option<&str>) -> Option<&'s [Field]> {
    let (values, at) = match (name, index, name.parse::<usize>()) {
        ("@" | "*", ..) => return shell.get(ARGUMENTS),
        (_, Some("@" | "*"), _) => return shell.get(name),
        (_, _, Ok(place @ 1..)) => (shell.get(ARGUMENTS)?, place - 1),
        (_, Some(index), _) => (shell.get(name)?, index.parse().ok()?),
        _ => (shell.get(name)?, 0),
    };
    // A dynamic value may be any number of words, so later places are unknown.
    values
        .get(at..=at)
        .filter(|_| !values[..at].iter().any(Field::is_dynamic))
}
