//! `before` and `min-release-age`: how new a version may be.

use std::fmt;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use globset::{GlobBuilder, GlobMatcher};

use super::Config;
use crate::error::Error;

const BEFORE: &str = "before";
const AGE: &str = "min-release-age";
pub(super) const LIMITS: [&str; 2] = [BEFORE, AGE];
pub(super) const EXEMPT: &str = "min-release-age-exclude";

/// The last moment at which a version may have been published.
pub(crate) struct Cutoff {
    pub(crate) time: DateTime<Utc>,
    key: &'static str,
    exempt: Vec<GlobMatcher>,
}

impl Cutoff {
    pub(crate) fn of(config: &Config) -> Result<Option<Self>, Error> {
        let invalid = |key: &str, reason: &str| Error::Setting {
            key: key.to_owned(),
            reason: reason.to_owned(),
        };
        let (key, time) = if let Some(text) = config.get(BEFORE) {
            let reason = "is not a date such as 2025-01-31 or 2025-01-31T12:00:00Z";
            (BEFORE, date(text).ok_or_else(|| invalid(BEFORE, reason))?)
        } else if let Some(days) = config.number(AGE)?.filter(|days| *days > 0.0) {
            let age = TimeDelta::try_seconds((days * 86_400.0) as i64);
            let time = age.and_then(|age| now().checked_sub_signed(age));
            (AGE, time.ok_or_else(|| invalid(AGE, "is too many days"))?)
        } else {
            return Ok(None);
        };
        // npm passes a list on to its children with blank lines between the items.
        let patterns = config.get(EXEMPT).unwrap_or_default().split([',', '\n']);
        let exempt = (patterns.map(str::trim).filter(|it| !it.is_empty()))
            .map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build())
            .map(|glob| glob.map(|it| it.compile_matcher()))
            .collect::<Result<_, _>>()
            .map_err(|_| invalid(EXEMPT, "must list names, or patterns such as @scope/*"))?;
        Ok(Some(Self { time, key, exempt }))
    }

    pub(crate) fn applies_to(&self, package: &str) -> bool {
        !self.exempt.iter().any(|it| it.is_match(package))
    }

    /// How old a version must be.
    pub(crate) fn age(&self) -> Duration {
        (now() - self.time).to_std().unwrap_or_default()
    }
}

impl fmt::Display for Cutoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = self.time.naive_utc();
        let (day, key) = (time.date(), self.key);
        let clock = time.time().to_string();
        write!(f, "{day} {clock:.5} UTC (the npm setting `{key}`)")
    }
}

fn now() -> DateTime<Utc> {
    SystemTime::now().into()
}

/// A time without a zone is in UTC, so that a project's setting means the same to its whole team.
fn date(text: &str) -> Option<DateTime<Utc>> {
    let zoned = (text.parse().ok())
        .or_else(|| DateTime::parse_from_rfc2822(text).ok())
        .or_else(|| DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M%#z").ok());
    let timed = || {
        let text = text.replacen(' ', "T", 1);
        let to_the_minute = || NaiveDateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M").ok();
        text.parse().ok().or_else(to_the_minute)
    };
    let day = || {
        let mut formats = ["%Y-%m-%d", "%m/%d/%Y", "%Y/%m/%d", "%B %d, %Y", "%B %d %Y"].into_iter();
        let day = formats.find_map(|format| NaiveDate::parse_from_str(text, format).ok());
        Some(day?.and_time(NaiveTime::MIN))
    };
    (zoned.map(|time| time.to_utc())).or_else(|| Some(timed().or_else(day)?.and_utc()))
}
