//! Criterion decides how often to run; this keeps every single measurement, for percentiles.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

/// Measurements by name: seconds, bytes or counts.
#[derive(Default)]
pub(crate) struct Series(Mutex<BTreeMap<String, Vec<f64>>>);

impl Series {
    pub(crate) fn add(&self, name: &str, value: f64) {
        self.0
            .lock()
            .unwrap()
            .entry(name.to_owned())
            .or_default()
            .push(value);
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.0.lock().unwrap().keys().cloned().collect()
    }

    pub(crate) fn percentile(&self, name: &str, percent: usize) -> Option<f64> {
        let mut all = self.0.lock().unwrap();
        let values = all.get_mut(name)?;
        let rank = (values.len() * percent / 100).min(values.len().checked_sub(1)?);
        Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
    }
}

/// How the calls of a case follow each other.
#[derive(Clone, Copy)]
pub(crate) enum Pace {
    BackToBack,
    /// 10 ms apart, so that threads fall asleep and caches cool, as in an agent.
    Spaced,
    /// Each takes milliseconds or more.
    Slow,
}

#[derive(Default)]
pub(crate) struct Bench {
    series: Series,
}

impl Bench {
    /// Measures a case. `set_up` runs once, and only if the command line selects the case; `once`
    /// gives the time of one call, and may add further series.
    pub(crate) fn case<S>(
        &mut self,
        name: &str,
        pace: Pace,
        set_up: impl Fn() -> S + Send,
        once: impl FnMut(&mut S, &Series) -> Duration + Send,
    ) {
        // A thread can start only a few engines, so each case gets its own.
        std::thread::scope(|scope| drop(scope.spawn(|| self.measure(name, pace, set_up, once))));
    }

    fn measure<S>(
        &self,
        name: &str,
        pace: Pace,
        set_up: impl Fn() -> S,
        mut once: impl FnMut(&mut S, &Series) -> Duration,
    ) {
        let mut criterion = Criterion::default().without_plots().configure_from_args();
        let (group, function) = name
            .split_once('/')
            .expect("a case is named group/function");
        let mut group = criterion.benchmark_group(group);
        let (samples, seconds) = match pace {
            Pace::BackToBack => (50, 1),
            Pace::Spaced | Pace::Slow => (10, 3),
        };
        group
            .sampling_mode(SamplingMode::Flat)
            .sample_size(samples)
            .nresamples(2000);
        group
            .warm_up_time(Duration::from_millis(300))
            .measurement_time(Duration::from_secs(seconds));
        let mut state = None;
        group.bench_function(function, |bencher| {
            let state = state.get_or_insert_with(&set_up);
            bencher.iter_custom(|calls| {
                let timed = (0..calls).map(|_| {
                    if matches!(pace, Pace::Spaced) {
                        std::thread::sleep(Duration::from_millis(10));
                    }
                    let time = once(state, &self.series);
                    self.series.add(name, time.as_secs_f64());
                    time
                });
                timed.sum()
            });
        });
    }

    /// The same case back to back, and as `<name> spaced`.
    pub(crate) fn both_paces<S>(
        &mut self,
        name: &str,
        set_up: impl Fn() -> S + Sync,
        once: impl Fn(&mut S) -> Duration + Sync,
    ) {
        self.case(name, Pace::BackToBack, &set_up, |state, _| once(state));
        self.case(
            &format!("{name} spaced"),
            Pace::Spaced,
            &set_up,
            |state, _| once(state),
        );
    }

    pub(crate) fn finish(self) -> Series {
        self.series
    }
}

pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}
