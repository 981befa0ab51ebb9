//! The loop at the heart of `path.join`, `normalize`, `resolve` and `relative`.

use deno_core::op2;

/// The segments of a POSIX path without `.` and `..`, and with no slash at either end. With
/// `may_climb`, a `..` that has nothing to cancel stays.
#[op2]
#[string]
pub(crate) fn op_hookhost_normalize_path(#[string] path: &str, may_climb: bool) -> String {
    let mut normal = String::with_capacity(path.len());
    // How much of it is leading `..` segments.
    let mut climbed = 0;
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if normal.len() > climbed => normal.truncate(normal.rfind('/').unwrap_or(0)),
            ".." if !may_climb => {}
            _ => {
                if !normal.is_empty() {
                    normal.push('/');
                }
                normal.push_str(segment);
                if segment == ".." {
                    climbed = normal.len();
                }
            }
        }
    }
    normal
}
