//! The targets, the floors that `--check` enforces, and the table that shows both.

use std::process::ExitCode;

use self::Bound::{AtLeast, AtMost};
use crate::measure::Series;

/// The exit status that `cargo xtask bench` may answer with another run.
pub(crate) const PAST_A_FLOOR: u8 = 3;

#[derive(Clone, Copy)]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

/// What a row compares: medians of the named series.
#[derive(Clone, Copy)]
enum Figure {
    Count(&'static str),
    Mebibytes(&'static str),
    Megabytes(&'static str),
    Ratio(&'static str, &'static str),
    /// A `Host` call, over a bare thread round trip plus 1.5 `LocalHost` calls.
    OverBudget(&'static str),
}

/// The case, its figure, its target and its floor, which says on which side of both is better.
/// A floor leaves room for a noisy machine: it catches a regression, and says nothing about the target.
type Row = (&'static str, Figure, Option<f64>, Option<Bound>);

#[rustfmt::skip]
const ROWS: &[Row] = {
    use Figure::{Count, Mebibytes, Megabytes, OverBudget, Ratio};
    &[
        ("cc-safety-net, first hundred commands / Bun",   Ratio("fresh guard/ours", "fresh guard/bun"),                      Some(1.5),  Some(AtMost(3.8))),
        ("cc-safety-net, after a thousand / Bun",         Ratio("warm guard/ours", "warm guard/bun"),                        Some(1.5),  Some(AtMost(6.5))),
        ("opencode-dcp, one turn of 400 messages / Bun",  Ratio("pruner/ours", "pruner/bun"),                                None,       Some(AtMost(25.0))),
        ("Start of cc-safety-net / Bun",                  Ratio("guard start/ours", "guard start/bun"),                      Some(1.0),  Some(AtMost(1.8))),
        ("Start of opencode-dcp / Bun",                   Ratio("pruner start/ours", "pruner start/bun"),                    Some(1.0),  Some(AtMost(3.3))),
        ("Start of oh-my-opencode / Bun",                 Ratio("largest start/ours", "largest start/bun"),                  Some(1.0),  Some(AtMost(1.8))),
        ("Start of ten small plugins / Bun",              Ratio("start/ten", "start/bun"),                                   Some(2.0),  Some(AtMost(4.2))),
        ("opencode serve / check of ten, exit included",  Ratio("start/opencode", "start/check"),                            Some(40.0), Some(AtLeast(20.0))),
        ("Warm hook / cat",                               Ratio("hook/ours", "hook/cat"),                                    Some(2.0),  Some(AtMost(5.5))),
        ("execFileSync / Bun",                            Ratio("spawn/ours", "spawn/bun"),                                  Some(1.5),  Some(AtMost(2.5))),
        ("The stripped command, MB",                      Megabytes("command/bytes"),                                        Some(80.0), Some(AtMost(85.0))),
        ("Unheard hook / plain loop of ten closures",     Ratio("unheard/host", "rust/loop"),                                Some(1.0),  Some(AtMost(0.3))),
        ("Ten Rust handlers / plain loop",                Ratio("rust/host", "rust/loop"),                                   Some(3.0),  Some(AtMost(4.0))),
        ("Guard: Bun / LocalHost",                        Ratio("guard/bun", "guard/local"),                                 None,       Some(AtLeast(4.0))),
        ("Flat edit: Bun / LocalHost",                    Ratio("edit/bun", "edit/local"),                                   None,       Some(AtLeast(2.2))),
        ("Ten flat plugins / one",                        Ratio("ten/local", "edit/local"),                                  Some(3.0),  Some(AtMost(8.0))),
        ("Guard: Host / budget",                          OverBudget("guard"),                                               Some(1.0),  Some(AtMost(1.4))),
        ("Flat edit: Host / budget",                      OverBudget("edit"),                                                Some(1.0),  Some(AtMost(1.4))),
        ("Ten flat plugins: Host / budget",               OverBudget("ten"),                                                 Some(1.0),  Some(AtMost(1.4))),
        ("Wake-ups of an idle Host in 0.5 s",             Count("idle/wake-ups"),                                            Some(0.0),  Some(AtMost(0.0))),
        ("1 MB transform, ten plugins: Bun / LocalHost",  Ratio("transform/bun", "transform/local"),                         Some(1.0),  Some(AtLeast(1.2))),
        ("Start: opencode serve (whole server) / ours",   Ratio("start/opencode", "start/ten"),                              Some(25.0), Some(AtLeast(18.0))),
        ("Memory: ours / opencode serve",                 Ratio("start/ten memory", "start/opencode memory"),                Some(0.25), Some(AtMost(0.3))),
        ("Start with five Node built-ins / without",      Ratio("start/builtins", "start/ten"),                              Some(2.0),  Some(AtMost(2.3))),
        ("Largest plugin: cold / warm",                   Ratio("largest start/cold", "largest start/ours"),                 Some(3.0),  Some(AtLeast(2.2))),
        ("Engines started without a JavaScript plugin",   Count("start/none engines"),                                       Some(0.0),  Some(AtMost(0.0))),
        ("10x plugins: call time",                        Ratio("hundred/local", "ten/local"),                               Some(12.0), Some(AtMost(15.0))),
        ("10x plugins: start time",                       Ratio("start/hundred", "start/ten"),                               Some(12.0), Some(AtMost(12.0))),
        ("10x plugins: memory",                           Ratio("start/hundred memory", "start/ten memory"),                 Some(12.0), Some(AtMost(12.0))),
        ("10x payload: call time",                        Ratio("transform/local", "transform/tenth"),                       Some(12.0), Some(AtMost(16.0))),
        ("10x payload: time through the command",         Ratio("payload/10", "payload/1"),                                  Some(12.0), Some(AtMost(16.0))),
        ("10x payload: memory",                           Ratio("payload/10 memory", "payload/1 memory"),                    Some(12.0), Some(AtMost(12.0))),
        ("10x events: time",                              Ratio("events/10", "events/1"),                                    Some(12.0), Some(AtMost(16.0))),
        ("10x events: memory",                            Ratio("events/10 memory", "events/1 memory"),                      Some(12.0), Some(AtMost(12.0))),
        ("Guard: isolated / Host",                        Ratio("guard/isolated", "guard/host"),                             Some(2.0),  Some(AtMost(3.0))),
        ("Spaced guard: isolated / Host",                 Ratio("guard/isolated spaced", "guard/host spaced"),               Some(2.0),  Some(AtMost(3.0))),
        ("Start of four workers that wait / one",         Ratio("workers/four waiting", "workers/one waiting"),              Some(2.0),  Some(AtMost(2.5))),
        ("Private memory of a small worker, MiB",         Mebibytes("workers/one memory"),                                   Some(25.0), Some(AtMost(30.0))),
        ("Start of ten workers / one",                    Ratio("workers/ten", "workers/one"),                               None,       None),
        ("Flat edit: isolated / Host",                    Ratio("edit/isolated", "edit/host"),                               None,       None),
        ("Spaced guard: Bun / LocalHost",                 Ratio("guard/bun spaced", "guard/local spaced"),                   None,       None),
        ("Spaced flat edit: Bun / LocalHost",             Ratio("edit/bun spaced", "edit/local spaced"),                     None,       None),
        ("Spaced flat edit: Bun / Host",                  Ratio("edit/bun spaced", "edit/host spaced"),                      None,       None),
        ("Where we lose, computing: ours / Bun",          Ratio("compute/local", "compute/bun"),                             None,       None),
    ]
};

impl Figure {
    fn value(self, series: &Series) -> Option<f64> {
        let median = |name: &str| series.percentile(name, 50);
        match self {
            Self::Count(name) => median(name),
            Self::Mebibytes(name) => Some(median(name)? / f64::from(1 << 20)),
            Self::Megabytes(name) => Some(median(name)? / 1e6),
            Self::Ratio(above, below) => Some(median(above)? / median(below)?),
            Self::OverBudget(case) => {
                let budget = median("thread/bare")? + 1.5 * median(&format!("{case}/local"))?;
                Some(median(&format!("{case}/host"))? / budget)
            }
        }
    }
}

impl Bound {
    fn holds(self, value: f64) -> bool {
        match self {
            AtLeast(bound) => value >= bound,
            AtMost(bound) => value <= bound,
        }
    }

    fn moved_to(self, bound: f64) -> Self {
        match self {
            AtLeast(_) => AtLeast(bound),
            AtMost(_) => AtMost(bound),
        }
    }

    fn show(self) -> String {
        match self {
            AtLeast(bound) => format!(">= {bound}"),
            AtMost(bound) => format!("<= {bound}"),
        }
    }
}

/// Prints the rows that were measured. With `check`, fails if one is past its floor or none was.
pub(crate) fn print(series: &Series, check: bool) -> ExitCode {
    println!("\n| Measurement | p50 | p99 |\n|---|---|---|");
    for name in series.names().into_iter().filter(|name| {
        !["engines", "wake-ups", "bytes", "idle/host"]
            .iter()
            .any(|it| name.ends_with(it))
    }) {
        let [median, slow] = [50, 99].map(|percent| {
            let value = series.percentile(&name, percent).unwrap_or_default();
            match name.ends_with("memory") {
                true => format!("{:.0} MiB", value / f64::from(1 << 20)),
                false => format!("{:.1?}", std::time::Duration::from_secs_f64(value)),
            }
        });
        println!("| {name} | {median} | {slow} |");
    }

    println!("\n| Case | Measured | Target | Met | Floor |\n|---|---|---|---|---|");
    let (mut checked, mut regressions) = (0, Vec::new());
    for &(case, figure, target, floor) in ROWS {
        let Some(value) = figure.value(series) else {
            continue;
        };
        let target = floor.zip(target).map(|(floor, it)| floor.moved_to(it));
        let met = target.map_or("", |target| if target.holds(value) { "yes" } else { "NO" });
        let [target, shown_floor] =
            [target, floor].map(|bound| bound.map(Bound::show).unwrap_or_default());
        println!("| {case} | {value:.2} | {target} | {met} | {shown_floor} |");
        checked += usize::from(floor.is_some());
        if floor.is_some_and(|floor| !floor.holds(value)) {
            regressions.push(format!(
                "{case}: {value:.2} is past its floor of {shown_floor}"
            ));
        }
    }
    if check && checked == 0 {
        println!("no case with a floor was measured");
        return ExitCode::FAILURE;
    }
    regressions
        .iter()
        .for_each(|regression| println!("regression: {regression}"));
    if check && !regressions.is_empty() {
        ExitCode::from(PAST_A_FLOOR)
    } else {
        ExitCode::SUCCESS
    }
}
