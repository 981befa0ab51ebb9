//! A word after expansion, and what flows through a pipe.

use crate::limits;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Field {
    pub(crate) text: String,
    /// Set if the word is known only at run time: the patterns that it will match, or none if
    /// not even its start is known.
    pub(crate) patterns: Option<Vec<String>>,
}

impl Field {
    pub(crate) fn literal(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            patterns: None,
        }
    }

    pub(crate) fn matching(text: impl Into<String>, patterns: Vec<String>) -> Self {
        Self {
            text: text.into(),
            patterns: Some(patterns),
        }
    }

    pub(crate) fn unknown(text: impl Into<String>) -> Self {
        Self::matching(text, Vec::new())
    }

    pub(crate) fn is_dynamic(&self) -> bool {
        self.patterns.is_some()
    }

    pub(crate) fn known(&self) -> Option<&str> {
        (!self.is_dynamic()).then_some(&self.text)
    }

    /// The paths or patterns that the word stands for.
    pub(crate) fn names(&self) -> &[String] {
        self.patterns
            .as_deref()
            .unwrap_or(std::slice::from_ref(&self.text))
    }

    /// About the bytes that a copy takes.
    pub(crate) fn size(&self) -> usize {
        let patterns = self.patterns.iter().flatten().map(|it| it.len() + 16);
        16 + self.text.len() + patterns.sum::<usize>()
    }

    pub(crate) fn push_str(&mut self, text: &str) {
        self.text.push_str(text);
        self.drop_long_patterns(text.len());
        self.patterns
            .iter_mut()
            .flatten()
            .for_each(|it| it.push_str(text));
    }

    pub(crate) fn push(&mut self, next: &Self) {
        let Some(ends) = &next.patterns else {
            return self.push_str(&next.text);
        };
        self.drop_long_patterns(next.size());
        let mut starts = self
            .patterns
            .take()
            .unwrap_or_else(|| vec![self.text.clone()]);
        match ends.as_slice() {
            [end] => starts.iter_mut().for_each(|start| start.push_str(end)),
            [_, ..] if starts == [""] => starts.clone_from(ends),
            _ => {
                starts.retain(|start| !start.is_empty());
                starts.iter_mut().for_each(|start| start.push('*'));
            }
        }
        starts.truncate(limits::PATTERNS);
        self.patterns = Some(starts);
        self.text.push_str(&next.text);
    }

    /// Several patterns would each get a copy of what is `added`, though no path is that long.
    fn drop_long_patterns(&mut self, added: usize) {
        if let Some(patterns) = self.patterns.as_mut().filter(|it| it.len() > 1) {
            patterns.retain(|it| it.len() + added < limits::PATH);
        }
    }

    /// The word without its first `skip` bytes.
    pub(crate) fn after(&self, skip: usize) -> Self {
        let (start, rest) = self.text.split_at(skip);
        let cut = |it: &String| {
            it.strip_prefix(start)
                .filter(|it| !it.starts_with('*') || rest.starts_with('*'))
                .map(String::from)
        };
        match &self.patterns {
            Some(patterns) if skip > 0 => {
                Self::matching(rest, patterns.iter().filter_map(cut).collect())
            }
            _ => Self {
                text: rest.into(),
                patterns: self.patterns.clone(),
            },
        }
    }

    pub(crate) fn joined(fields: &[Self]) -> Self {
        let mut all = Self::default();
        for (at, field) in fields.iter().enumerate() {
            all.push_str(if at == 0 { "" } else { " " });
            all.push(field);
        }
        all
    }
}

impl AsRef<str> for Field {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

/// What a command reads or prints.
#[derive(Clone, Debug, Default)]
pub(crate) enum Stream {
    #[default]
    Unknown,
    Text(Field),
    /// Names of files, each matching one of these patterns.
    Names(Vec<String>),
}

impl Stream {
    /// Patterns for the words in it, or none if they are unknown.
    pub(crate) fn names(&self) -> Vec<String> {
        match self {
            Self::Unknown => Vec::new(),
            Self::Names(names) => names.clone(),
            Self::Text(text) => {
                let words = text.names().iter().flat_map(|it| it.split_whitespace());
                let names: Vec<String> =
                    words.take(limits::PATTERNS + 1).map(String::from).collect();
                // A word that starts with an unknown value may be any path.
                let is_lost =
                    text.text.contains(['$', '`']) && names.iter().any(|it| it.starts_with('*'));
                if is_lost || names.len() > limits::PATTERNS {
                    Vec::new()
                } else {
                    names
                }
            }
        }
    }
}
