//! What would keep an agent from running our hooks, each with its file, line and fix.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use hookhost::discovery::JSONC;
use hookhost_bridge::agent_settings::{Base, Document, Objection, Review, Start, Syntax};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ast};
use serde_json::{Value, json};
use toml::de::DeValue;

use super::json::BOM;
use super::{Hooks, Places};
use crate::terminal::{plain, short_path};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub(crate) file: Option<PathBuf>,
    /// The line and the column, from 1.
    pub(crate) place: Option<(usize, usize)>,
    pub(crate) fault: String,
    pub(crate) fix: String,
}

impl Problem {
    pub(crate) fn new(fault: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            file: None,
            place: None,
            fault: fault.into(),
            fix: fix.into(),
        }
    }

    pub(crate) fn in_file(self, file: &Path) -> Self {
        Self {
            file: Some(file.to_owned()),
            ..self
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({
            "file": self.file.as_ref().map(|file| file.to_string_lossy()),
            "line": self.place.map(|(line, _)| line),
            "message": self.fault,
            "fix": self.fix,
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            let place = self.place.map(|(line, column)| format!(":{line}:{column}"));
            write!(f, "{}{}: ", short_path(file), place.unwrap_or_default())?;
        }
        write!(f, "{}; {}", plain(&self.fault), plain(&self.fix))
    }
}

/// A file with our hooks among the other settings, for an agent that is started in some folder.
struct Reading {
    texts: HashMap<PathBuf, String>,
    written: Option<Document>,
    ours: Vec<String>,
    layers: Vec<Document>,
}

impl Reading {
    /// Takes `file` as it will be with this `text`.
    fn of(hooks: Hooks<'_>, file: &Path, text: &str, places: &Places) -> Self {
        let settings = hooks.settings;
        let mut texts = HashMap::from([(file.to_owned(), text.to_owned())]);
        let mut read = |file: PathBuf, base| {
            if !texts.contains_key(&file) && file.is_file() {
                texts.insert(file.clone(), std::fs::read_to_string(&file).ok()?);
            }
            let value = parse(&file, texts.get(&file)?)?;
            Some(Document { file, base, value })
        };
        let files = settings.layers.iter().flat_map(|layer| {
            let files = places.files_of(*layer, settings);
            files.into_iter().map(|file| (file, layer.0))
        });
        let layers = Vec::from_iter(files.filter_map(|(file, base)| read(file, base)));
        let base = match layers.iter().find(|it| it.file == file) {
            _ if file == places.global_file(settings) => Base::User,
            layer => layer.map_or(Base::Folder, |it| it.base),
        };
        Self {
            written: read(file.to_owned(), base),
            ours: hooks.find(text).into_iter().map(|it| it.0).collect(),
            texts,
            layers,
        }
    }

    fn review(&self) -> Option<Review<'_>> {
        Some(Review {
            written: self.written.as_ref()?,
            ours: &self.ours,
            layers: &self.layers,
        })
    }
}

/// Reviews `file` as it will be with this `text`, for an agent that is started in `places`.
pub(crate) fn problems(hooks: Hooks<'_>, file: &Path, text: &str, places: &Places) -> Vec<Problem> {
    let reading = Reading::of(hooks, file, text, places);
    let objections = reading.review().map(|it| (hooks.settings.review)(&it));
    let rejected = syntax_faults(text, hooks.settings.syntax)
        .into_iter()
        .map(|(offset, what)| Problem {
            file: Some(file.to_owned()),
            place: Some(place(text, offset)),
            fault: format!("{} rejects a file with {what}", hooks.agent.title()),
            fix: "remove it".into(),
        });
    let located = objections
        .into_iter()
        .flatten()
        .map(|it| locate(&reading.texts[&it.file], it));
    rejected.chain(located).collect()
}

/// What the user has yet to allow in the agent before it runs the hooks of `file`.
pub(crate) fn lack_of_consent(
    hooks: Hooks<'_>,
    file: &Path,
    text: &str,
    places: &Places,
) -> Option<Problem> {
    let reading = Reading::of(hooks, file, text, places);
    let lack = (hooks.settings.consent)(&Start {
        review: &reading.review()?,
        folders: [&places.folder, &places.root, &places.repository],
        home: &places.home(hooks.settings),
        environment: &places.environment,
        read,
    })?;
    Some(Problem::new(lack.fault, lack.fix).in_file(file))
}

pub(super) fn read(file: &Path) -> Option<Value> {
    parse(
        file,
        &file
            .is_file()
            .then(|| std::fs::read_to_string(file))?
            .ok()?,
    )
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "toml")
}

pub(super) fn parse(file: &Path, text: &str) -> Option<Value> {
    let text = text.trim_start_matches(BOM);
    match is_toml(file) {
        true => toml::from_str(text).ok(),
        false => jsonc_parser::parse_to_serde_value(text, &JSONC).ok(),
    }
}

/// What in `text` goes beyond the agent's syntax, each at its offset after any byte order mark.
fn syntax_faults(text: &str, syntax: Syntax) -> Vec<(usize, &'static str)> {
    let mut faults = Vec::new();
    if text.starts_with(BOM) && !syntax.byte_order_mark {
        faults.push((0, "a byte order mark (BOM)"));
    }
    let collect = CollectOptions {
        comments: CommentCollectionStrategy::AsTokens,
        tokens: true,
    };
    let Ok(parsed) = jsonc_parser::parse_to_ast(text.trim_start_matches(BOM), &collect, &JSONC)
    else {
        return faults;
    };
    let mut comma = None;
    for token in parsed.tokens.iter().flatten() {
        match (&token.token, comma) {
            (Token::CommentLine(_) | Token::CommentBlock(_), _) => {
                faults.extend((!syntax.comments).then_some((token.start(), "a comment")));
                continue;
            }
            (Token::CloseBrace | Token::CloseBracket, Some(comma)) => {
                faults.push((comma, "a trailing comma"));
            }
            _ => {}
        }
        comma = (token.token == Token::Comma).then_some(token.start());
    }
    let mut pending = Vec::from_iter(parsed.value.as_ref().filter(|_| !syntax.repeated_keys));
    while let Some(value) = pending.pop() {
        pending.extend(value.as_array().into_iter().flat_map(|it| &it.elements));
        let mut keys = HashSet::new();
        for property in value.as_object().into_iter().flat_map(|it| &it.properties) {
            if !keys.insert(property.name.as_str()) {
                faults.push((property.start(), "a repeated key"));
            }
            pending.push(&property.value);
        }
    }
    faults
}

pub(super) fn locate(text: &str, objection: Objection) -> Problem {
    let keys = objection.pointer.split('/').skip(1);
    let keys = Vec::from_iter(keys.map(|key| key.replace("~1", "/").replace("~0", "~")));
    let offset = match is_toml(&objection.file) {
        true => offset_in_toml(text.trim_start_matches(BOM), &keys),
        false => offset_in_json(text.trim_start_matches(BOM), &keys),
    };
    Problem {
        file: Some(objection.file),
        place: offset.map(|offset| place(text, offset)),
        fault: format!("`{}` {}", keys.join("."), objection.fault),
        fix: objection.fix,
    }
}

fn offset_in_json(text: &str, keys: &[String]) -> Option<usize> {
    let root = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &JSONC)
        .ok()?
        .value?;
    let value = keys.iter().try_fold(&root, |value, key| match value {
        ast::Value::Array(array) => array.elements.get(key.parse::<usize>().ok()?),
        other => {
            let mut properties = other.as_object()?.properties.iter();
            Some(&properties.rfind(|it| it.name.as_str() == key)?.value)
        }
    })?;
    Some(value.start())
}

fn offset_in_toml(text: &str, keys: &[String]) -> Option<usize> {
    let table = toml::de::DeTable::parse(text).ok()?;
    let root = toml::Spanned::new(table.span(), DeValue::Table(table.into_inner()));
    let value = (keys.iter()).try_fold(&root, |value, key| value.get_ref().get(key.as_str()))?;
    Some(value.span().start)
}

fn place(text: &str, offset: usize) -> (usize, usize) {
    let before = &text.trim_start_matches(BOM)[..offset];
    let line = before.rsplit('\n').next().unwrap_or_default();
    (before.matches('\n').count() + 1, line.chars().count() + 1)
}
