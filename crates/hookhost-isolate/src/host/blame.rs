//! What a worker's errors may point at: itself, and the files that it can read.

use std::path::Path;

use hookhost_bus::script::Failure;

use crate::confinement::Confinement;

/// A worker can blame no other plugin, and cannot say that its caller gave up.
pub(super) fn vet_failure(failure: Failure, confinement: &Confinement) -> Failure {
    let mut failure = match failure {
        Failure::Blocked { .. } | Failure::Cancelled => Failure::Broken(failure.to_string()),
        own => own,
    };
    match &mut failure {
        Failure::Threw { message, location } | Failure::Mistake { message, location } => {
            vet_place(message, confinement);
            location.take_if(|it| it.contains('\n') || ends_in_foreign_place(it, confinement));
        }
        Failure::Broken(message) => vet_place(message, confinement),
        _ => {}
    }
    failure
}

/// Tools read and show the line of code that a message ends with, as in `at /a/b.json:3:1`. This
/// spoils such a place in a file that the plugin could not read itself.
pub(super) fn vet_place(text: &mut String, confinement: &Confinement) {
    let first = text.lines().next().unwrap_or_default();
    if ends_in_foreign_place(first, confinement) {
        text.insert_str(first.len(), " (not its own file)");
    }
}

pub(super) fn ends_in_foreign_place(line: &str, confinement: &Confinement) -> bool {
    /// Each costs a look at the disk.
    const MOST_SLASHES: usize = 128;
    fn before_number(text: &str) -> Option<&str> {
        let (rest, digits) = text.rsplit_once(':')?;
        digits.parse::<usize>().is_ok().then_some(rest)
    }
    let Some(rest) = before_number(line.trim_end_matches(')')) else {
        return false;
    };
    let rest = before_number(rest).unwrap_or(rest);
    let is_foreign = |file: &Path| file.is_file() && !confinement.reads(file);
    let mut starts = rest.match_indices('/').enumerate();
    starts.any(|(count, (start, _))| count >= MOST_SLASHES || is_foreign(rest[start..].as_ref()))
}
