//! The [history](super::history) of one plugin in a form that outlives its process.

use std::path::{Path, PathBuf};

use node_resolver::ResolutionMode;
use serde::{Deserialize, Serialize};

use super::{Fingerprint, Graph, Unit};
use crate::content::Content;
use crate::lookup::{Lookup, Target};

/// The first version of each local text file that was read, and where its imports led.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Transcript(Vec<File>);

#[derive(Debug, Serialize, Deserialize)]
struct File {
    path: PathBuf,
    text: String,
    links: Vec<Link>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Link {
    specifier: String,
    is_require: bool,
    target: PathBuf,
    query: Option<String>,
}

impl File {
    fn new(path: &Path, unit: &Unit) -> Option<Self> {
        let links = (unit.links.iter()).filter_map(|(lookup, (target, _))| match target {
            Target::File(target, query) => Some(Link {
                specifier: lookup.specifier.clone(),
                is_require: lookup.mode == ResolutionMode::Require,
                target: target.clone(),
                query: query.clone(),
            }),
            Target::Builtin(_) => None,
        });
        Some(Self {
            path: path.to_owned(),
            text: String::from_utf8(unit.content.as_ref()?.bytes.clone()).ok()?,
            links: links.collect(),
        })
    }
}

impl Graph {
    /// What the first plugin to be loaded has been made from so far.
    pub fn transcript(&self) -> Transcript {
        let past = self.past.iter().map(|(file, unit)| (&file.path, unit));
        let first = (self.units.iter().chain(past)).filter(|(_, unit)| unit.version == 0);
        Transcript(Vec::from_iter(
            first.filter_map(|(path, unit)| File::new(path, unit)),
        ))
    }

    /// Has an empty graph give out those files as they were, whatever is on disk.
    pub fn recall(&mut self, Transcript(files): Transcript) {
        for File { path, text, links } in files {
            let content = Content::new(text.into_bytes());
            let unit = self.unit(&path);
            unit.fingerprint = Some(Fingerprint {
                file: path.clone(),
                digest: Some(content.digest),
                is_blank: content.is_blank(),
                stamp: None,
            });
            unit.content = Some(content);
            for link in links {
                let lookup = Lookup {
                    specifier: link.specifier,
                    importer: path.clone(),
                    mode: match link.is_require {
                        true => ResolutionMode::Require,
                        false => ResolutionMode::Import,
                    },
                };
                self.record_lookup(lookup, 0, &Ok(Target::File(link.target, link.query)));
            }
            self.recalled.insert(path);
        }
    }
}
