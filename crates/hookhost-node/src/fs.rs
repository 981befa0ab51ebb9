//! Looking at files without raising an error, which costs far more than the system call.

use std::{fs, io};

use deno_core::{op2, v8};
use deno_runtime::deno_io::fs::FsStat;

/// What came of a `stat` or a `realpath`. `js/node/fs.js` has the same numbers.
#[derive(Clone, Copy)]
enum Outcome {
    Found = 0,
    Missing = 1,
    /// Deno's function will try again, and report it.
    Unusual = 2,
}

impl From<io::Error> for Outcome {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            _ => Self::Unusual,
        }
    }
}

/// The real path, or else an [`Outcome`].
#[op2]
pub(crate) fn op_hookhost_real_path<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    #[string] path: &str,
) -> v8::Local<'s, v8::Value> {
    let real = fs::canonicalize(path)
        .map_err(Outcome::from)
        .and_then(|real| {
            let text = real.to_str().and_then(|it| v8::String::new(scope, it));
            text.ok_or(Outcome::Unusual)
        });
    match real {
        Ok(real) => real.into(),
        Err(outcome) => v8::Integer::new(scope, outcome as i32).into(),
    }
}

/// Gives an [`Outcome`], and fills `fields` in the order of the arguments of Node's `Stats`.
#[op2(fast)]
pub(crate) fn op_hookhost_stat(
    #[string] path: &str,
    follows_links: bool,
    #[buffer] fields: &mut [f64],
) -> u32 {
    let metadata = match follows_links {
        true => fs::metadata(path),
        false => fs::symlink_metadata(path),
    };
    // Deno's reading, so that the times agree with those of `fs.promises.stat`.
    let stat = match metadata {
        Ok(metadata) => FsStat::from_std(metadata),
        Err(error) => return Outcome::from(error) as u32,
    };
    let numbers = [
        stat.dev,
        stat.mode.into(),
        stat.nlink.unwrap_or(0),
        stat.uid.into(),
        stat.gid.into(),
        stat.rdev,
        stat.blksize,
        stat.ino.unwrap_or(0),
        stat.size,
        stat.blocks.unwrap_or(0),
    ];
    let times = [stat.atime, stat.mtime, stat.ctime, stat.birthtime];
    let times = times.map(|time| time.unwrap_or(0) as f64);
    let values = numbers.map(|number| number as f64).into_iter().chain(times);
    for (field, value) in fields.iter_mut().zip(values) {
        *field = value;
    }
    Outcome::Found as u32
}
