//! Where a path really leads.

use std::path::{Component, Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: u32 = 40;

/// Follows every symlink in an absolute path. Unlike `canonicalize`, this works for a file that does
/// not exist yet and through a link that dangles, since a write would create that target.
pub(crate) fn real_path(path: &Path) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    follow(path, &mut real, &mut 0)?;
    Some(real)
}

fn follow(path: &Path, real: &mut PathBuf, links: &mut u32) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            name => {
                real.push(name);
                if let Ok(target) = real.read_link() {
                    *links = Some(*links + 1).filter(|links| *links <= MAX_LINKS)?;
                    real.pop();
                    follow(&target, real, links)?;
                }
            }
        }
    }
    Some(())
}
