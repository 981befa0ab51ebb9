//! Where a path really leads.

use std::path::{Component, Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: u32 = 40;

/// Follows every symlink in an absolute path. Unlike `canonicalize`, this works for a file that does
/// not exist yet and through a link that dangles, since a write would create that target.
pub(crate) fn real_path(path: &Path) -> Option<PathBuf> {
    follow_links(path, &mut |_| ())
}

/// [`real_path`], telling `met` of each link on the way.
pub(crate) fn follow_links(path: &Path, met: &mut dyn FnMut(&Path)) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    follow(path, &mut real, &mut 0, met)?;
    Some(real)
}

fn follow(
    path: &Path,
    real: &mut PathBuf,
    links: &mut u32,
    met: &mut dyn FnMut(&Path),
) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            name => {
                real.push(name);
                if let Ok(target) = real.read_link() {
                    *links = Some(*links + 1).filter(|links| *links <= MAX_LINKS)?;
                    met(real);
                    real.pop();
                    follow(&target, real, links, met)?;
                }
            }
        }
    }
    Some(())
}
