//! One file before and after `setup`.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use miette::{Context, IntoDiagnostic};
use similar::TextDiff;

use crate::terminal::{plain, short_path};

/// A file's text before and after. `None` is no file.
pub(super) struct Change {
    pub(super) file: PathBuf,
    pub(super) old: Option<String>,
    pub(super) new: Option<String>,
}

pub(super) fn read(file: &Path) -> miette::Result<Option<String>> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => (text.map(Some).into_diagnostic())
            .with_context(|| format!("cannot read {}", short_path(file))),
    }
}

impl Change {
    pub(super) fn is_needed(&self) -> bool {
        self.old != self.new
    }

    pub(super) fn difference(&self) -> Vec<String> {
        let name = &short_path(&self.file);
        let [old, new] = [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default());
        let difference = TextDiff::from_lines(old, new)
            .unified_diff()
            .header(name, name)
            .to_string();
        difference.lines().map(plain).collect()
    }

    pub(super) fn save(&self) -> miette::Result<()> {
        let saved = self.replace().into_diagnostic();
        saved.with_context(|| format!("cannot write {}", short_path(&self.file)))
    }

    /// Swaps the file whole, since a running agent may read it. A link stays a link.
    fn replace(&self) -> io::Result<()> {
        let Some(text) = &self.new else {
            return fs::remove_file(&self.file);
        };
        let file = match self.file.canonicalize() {
            Ok(real) => real,
            Err(_) if self.file.is_symlink() => {
                return Err(io::Error::other("it is a link that leads to no file"));
            }
            Err(_) => self.file.clone(),
        };
        let folder = file.parent().unwrap_or(&file);
        fs::create_dir_all(folder)?;
        let fresh = fs::Permissions::from_mode(0o666);
        let mut draft = tempfile::Builder::new()
            .permissions(fresh)
            .tempfile_in(folder)?;
        if let Ok(old) = file.metadata() {
            // A rename would go through all the same.
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&file)?;
        Ok(())
    }
}
