//! `cargo bench -p hookhost-commands`. Fails if a typical command takes over 50 µs, or ten times
//! the length takes over twelve times as long.

use std::hint::black_box;
use std::io::Write;
use std::time::Instant;

const TYPICAL: [&str; 5] = [
    "git status",
    "rm -rf node_modules dist",
    "cd web && npm test -- --watch=false 2>&1 | tail -20",
    "grep -rn 'TODO' src --include='*.rs' | head -50",
    "git add -A && git commit -m \"Mend the parser\" && git push origin main",
];

/// A name, and a start, a part to repeat and an end.
const GROWING: [[&str; 4]; 6] = [
    ["lines", "", "cat a > b\n", ""],
    ["a list", "", "make a && ", "true"],
    ["a pipe", "", "sort -u | ", "cat"],
    ["arguments", "ls", " some/file", ""],
    ["substitutions", "echo", " \"$(date)\"", ""],
    [
        "a here-document",
        "cat > a <<END\n",
        "some text in $HOME\n",
        "END",
    ],
];

/// Microseconds in the quickest of many runs, which is the one that other processes disturbed least.
fn time(text: &str) -> f64 {
    let once = |_| {
        let start = Instant::now();
        let script =
            hookhost_commands::parse(black_box(text), Some("/home/me/app"), Some("/home/me"));
        assert!(black_box(script).complete);
        start.elapsed().as_secs_f64() * 1e6
    };
    (0..500).map(once).fold(f64::MAX, f64::min)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut out, mut is_met) = (std::io::stdout(), true);
    for text in TYPICAL {
        let micros = time(text);
        is_met &= micros < 50.0;
        writeln!(out, "{micros:6.1} µs  {text}")?;
    }
    for [name, start, part, end] in GROWING {
        let [short, long] =
            [30, 300].map(|count| time(&[start, &part.repeat(count), end].concat()));
        is_met &= long / short <= 12.0;
        writeln!(
            out,
            "{:6.1} ×   {name}, ten times as long: {long:.0} µs",
            long / short
        )?;
    }
    is_met.then_some(()).ok_or("a target is missed".into())
}
