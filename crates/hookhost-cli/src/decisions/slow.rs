//! The plugins that have kept an agent waiting, as the log tells.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use hookhost::discovery::Environment;

use super::entry::timestamp;
use super::log::Log;

/// Anything older may have been mended since.
const PERIOD: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slowness {
    /// In how many decisions one of its handlers took 250 ms or more.
    pub(crate) calls: usize,
    pub(crate) longest: Duration,
}

/// By id, the plugins that were slow in the last day in the project at `root`.
pub(crate) fn slow_plugins(environment: &Environment, root: &Path) -> BTreeMap<String, Slowness> {
    let (log, since) = (Log::of(environment), timestamp(SystemTime::now() - PERIOD));
    let entries = log.reader().and_then(|mut it| it.read(r#""slow":"#));
    let entries = entries.unwrap_or_default().into_iter();
    let recent = entries.filter(|it| it.concerns(root) && it.time >= since);
    let mut plugins = BTreeMap::<_, Slowness>::new();
    for (plugin, ms) in recent.flat_map(|it| it.slow) {
        let slowness = plugins.entry(plugin).or_default();
        slowness.calls += 1;
        slowness.longest = slowness.longest.max(Duration::from_millis(ms as u64));
    }
    plugins
}
