//! Telling a handler's mistakes from what it does on purpose.

use hookhost::Cause;
use tracing::Level;

use super::Outcome;
use crate::terminal::log::Record;
use crate::terminal::thrown::Thrown;

/// Something that went wrong in a plugin.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub(crate) text: String,
    /// Its source line and its stack.
    pub(crate) trace: Vec<String>,
    /// The reason of the deny that it led to, if that has other words.
    reason: String,
    plugin: String,
    thrown: Thrown,
}

impl Mistake {
    fn new(plugin: &str, text: String, thrown: &[Thrown]) -> Self {
        let thrown = Thrown::behind(&text, thrown).cloned().unwrap_or_default();
        Self {
            trace: thrown.trace(&text).lines(),
            text,
            reason: String::new(),
            plugin: plugin.to_owned(),
            thrown,
        }
    }

    /// The mistake that `outcome` is, if it is one.
    pub(crate) fn behind(outcome: &Outcome, thrown: &[Thrown]) -> Option<Self> {
        match outcome {
            Outcome::Hook(_, verdict) if verdict.cause == Cause::Crash => {
                let plugin = verdict.by.as_deref().unwrap_or_default();
                Some(Self::new(plugin, verdict.reason.clone()?, thrown))
            }
            Outcome::Tool(_, Err(error)) => {
                Some(Self::new("", error.to_string(), thrown)).filter(|it| it.thrown.is_mistake)
            }
            _ => None,
        }
    }

    /// All that went wrong, given what was logged and thrown on the way to `outcome`.
    pub(crate) fn all(
        outcome: Option<&Outcome>,
        records: &[Record],
        thrown: &[Thrown],
    ) -> Vec<Self> {
        // What a plugin itself logs as an error is no failure of it.
        let logged = (records.iter())
            .filter(|it| it.level == Level::ERROR && !it.is_by_plugin)
            .filter_map(|it| Some((it.plugin.as_deref()?, it.text())));
        let uncaught = thrown.iter().filter_map(|it| {
            let text = format!("{}: {}", it.escaped_as.as_ref()?, it.text());
            Some((it.plugin.as_str(), text))
        });
        let named = |(plugin, text)| Self::new(plugin, format!("{plugin}: {text}"), thrown);
        let mut mistakes = Vec::from_iter(logged.map(named));
        if let Some(answered) = outcome.and_then(|it| Self::behind(it, thrown)) {
            // A failure that withholds a result or restarts the engine is logged as well as answered.
            let is_same =
                |it: &Self| it.plugin == answered.plugin && answered.thrown.message.is_empty();
            match mistakes.iter().rposition(is_same) {
                Some(logged) => mistakes[logged].reason = answered.text,
                None => mistakes.push(answered),
            }
        }
        mistakes.extend(uncaught.map(named));
        mistakes
    }

    pub(super) fn contains(&self, part: &str) -> bool {
        self.text.contains(part) || self.reason.contains(part)
    }

    /// Whether an expected reason or log record is about this mistake. A single word can be in it
    /// by chance, as the name of the plugin, of a folder or of a misspelt variable.
    pub(super) fn is_quoted_by(&self, quote: &str) -> bool {
        let quote = quote.trim();
        if quote.contains(' ') || (!quote.is_empty() && quote == self.thrown.message) {
            return self.contains(quote);
        }
        let incidental = match self.thrown.is_mistake {
            true => self.thrown.message.as_str(),
            false => "",
        };
        let location = self.thrown.location.as_deref().unwrap_or_default();
        let told = format!("{} {}", self.text, self.reason);
        let told = told.replace(location, "").replace(incidental, "");
        let mut words = told.split_whitespace();
        quote != self.plugin && words.any(|word| word.trim_end_matches([':', ',', ';']) == quote)
    }
}
