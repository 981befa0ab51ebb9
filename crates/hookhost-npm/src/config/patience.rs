//! The `fetch-*` settings: how long to wait for a server, and how often to ask again.

use std::time::Duration;

use super::Config;
use crate::error::Error;

/// Why a request is tried again. Each has a first pause for when none is set, in milliseconds.
/// npm's is always the longest, but an agent may be waiting and must soon learn of a dead registry.
#[derive(Clone, Copy)]
pub(crate) enum Setback {
    Broken = 250,
    /// The server says that it will be back.
    Unavailable = 1_000,
    /// It has had too many requests.
    Throttled = 10_000,
}

#[derive(Debug)]
pub(crate) struct Patience {
    /// How long a server may send nothing.
    pub(crate) silence: Duration,
    /// No attempt starts later than this after a request's first. That leaves an install the time
    /// to go on without an optional package.
    pub(crate) total: Duration,
    pub(crate) retries: u32,
    factor: f64,
    first_pause_ms: Option<f64>,
    longest_pause_ms: f64,
}

impl Patience {
    /// `limit` is that of a whole install.
    pub(crate) fn of(config: &Config, limit: Duration) -> Result<Self, Error> {
        let total = limit / 2;
        let timeout_ms = config.number("fetch-timeout")?.unwrap_or(300_000.0);
        Ok(Self {
            silence: match timeout_ms > 0.0 {
                true => milliseconds(timeout_ms).min(total),
                false => total,
            },
            total,
            retries: config.number("fetch-retries")?.unwrap_or(2.0) as u32,
            factor: config.number("fetch-retry-factor")?.unwrap_or(10.0),
            first_pause_ms: config.number("fetch-retry-mintimeout")?,
            longest_pause_ms: config.number("fetch-retry-maxtimeout")?.unwrap_or(60_000.0),
        })
    }

    /// The pause before a retry, counted from zero.
    pub(crate) fn pause(&self, retry: u32, setback: Setback) -> Duration {
        let first = self.first_pause_ms.unwrap_or((setback as u32).into());
        milliseconds((first * self.factor.powf(retry.into())).min(self.longest_pause_ms))
    }
}

fn milliseconds(count: f64) -> Duration {
    Duration::from_millis(count as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These take too long to wait for.
    #[test]
    fn the_long_defaults_are_npms() {
        let patience = Patience::of(&Config::default(), Duration::from_secs(600)).unwrap();
        assert_eq!(patience.silence, Duration::from_secs(300));
        assert_eq!(
            [0, 1].map(|it| patience.pause(it, Setback::Throttled).as_secs()),
            [10, 60]
        );
    }
}
