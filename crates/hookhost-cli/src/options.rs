//! The flags that every command takes.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::{PossibleValue, PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};
use hookhost::Limits;
use hookhost::context::Url;
use tracing::level_filters::LevelFilter;

/// The flags under this heading are shown only by `hookhost help limits`.
pub(crate) const LIMITS_HEADING: &str = "Limits";
/// JSON is parsed and dropped by recursion, so the stack bounds how far the limit can be raised.
const DEEPEST: u64 = 512;
/// The engine does not start in less.
const SMALLEST_HEAP: usize = 16 << 20;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Options {
    /// Act as if started in DIR
    #[arg(short = 'C', long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(crate) project: Option<PathBuf>,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Install only from the cache, and never connect to a registry
    #[arg(long, global = true)]
    pub(crate) offline: bool,
    /// Refuse to start if any plugin fails to load
    #[arg(long, global = true)]
    pub(crate) strict: bool,
    /// What installs packages; only bun fetches from git
    #[arg(long, global = true, value_name = "NAME", value_enum, default_value_t)]
    pub(crate) installer: Installer,
    /// Send the plugins' `client` calls to a running `opencode serve`
    #[arg(long, global = true, value_name = "URL", value_parser = server_url)]
    pub(crate) server: Option<Url>,
    /// Run `setup` rather than `server` in a plugin that has both
    #[arg(long, global = true)]
    pub(crate) prefer_setup: bool,
    /// Let a guard's "allow" answer a permission prompt
    #[arg(long, global = true)]
    pub(crate) allow_answers_prompts: bool,
    /// The least severe log records to show on stderr
    #[arg(long, global = true, value_name = "LEVEL", env = "HOOKHOST_LOG")]
    #[arg(default_value = "info", value_parser = level(), ignore_case = true)]
    pub(crate) log_level: LevelFilter,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Installer {
    #[default]
    Native,
    Bun,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = LIMITS_HEADING)]
struct LimitFlags {
    /// How long one handler may take [default: 10s]
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    hook_timeout: Option<Duration>,
    /// How long one plugin may take to load [default: 30s]
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    load_timeout: Option<Duration>,
    /// How long shutdown may take [default: 5s]
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    shutdown_timeout: Option<Duration>,
    /// The JavaScript heap [default: 1GiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = heap_size)]
    max_heap: Option<usize>,
    /// One payload, or one line of a session [default: 64MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    max_payload: Option<usize>,
    /// The captured output of one `$` command [default: 64MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    max_command_output: Option<usize>,
    /// One config file [default: 4MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size)]
    max_config_size: Option<usize>,
    /// Levels of nesting in a config or a payload [default: 128]
    #[arg(long, global = true, value_name = "N", value_parser = count(DEEPEST))]
    max_depth: Option<usize>,
    /// Queued events before the sender waits [default: 65536]
    #[arg(long, global = true, value_name = "N", value_parser = count(u32::MAX.into()))]
    max_queued_events: Option<usize>,
}

impl Options {
    pub(crate) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        macro_rules! override_with_flags {
            ($($name:ident),*) => { $(limits.$name = self.limits.$name.unwrap_or(limits.$name);)* };
        }
        override_with_flags!(hook_timeout, load_timeout, shutdown_timeout, max_heap);
        override_with_flags!(max_payload, max_command_output, max_config_size);
        override_with_flags!(max_depth, max_queued_events);
        limits
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    // Far longer times overflow when they are added to the clock.
    let usable = Duration::from_nanos(1)..=Duration::from_secs(u32::MAX.into());
    let time = humantime::parse_duration(text).ok();
    time.filter(|time| usable.contains(time))
        .ok_or("give a time above zero with its unit, such as 500ms, 2s or 1m")
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = text.parse::<ByteSize>().ok().filter(|size| size.0 > 0);
    bytes
        .and_then(|size| isize::try_from(size.0).ok())
        .map(isize::unsigned_abs)
        .ok_or("give a size above zero, such as 512KiB, 256MiB or 1GiB")
}

fn heap_size(text: &str) -> Result<usize, &'static str> {
    let size = size(text).ok().filter(|size| *size >= SMALLEST_HEAP);
    size.ok_or("give at least 16MiB with its unit, such as 256MiB or 1GiB")
}

fn count(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

fn level() -> impl TypedValueParser<Value = LevelFilter> {
    // An empty variable counts as unset.
    let levels = ["off", "error", "warn", "info", "debug", "trace"]
        .map(|name| PossibleValue::new(name).aliases((name == "info").then_some("")));
    PossibleValuesParser::new(levels).try_map(|name| match name.as_str() {
        "" => Ok(LevelFilter::INFO),
        name => name.parse(),
    })
}

fn server_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("give an http or https address, such as http://localhost:4096")
}
