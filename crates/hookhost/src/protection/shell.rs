//! What a script is known to change.

use std::io::Read;
use std::path::{Path, PathBuf};

use hookhost_bus::commands::{Command, Script, could_name, resolve};
use hookhost_bus::patch_paths;

use super::git;
use super::vault::{Protected, Vault};
use super::words::{PACKAGE_MANAGERS, is_among, matches, words};

/// They act on all that is in a folder.
const REMOVERS: &str = "rm unlink trash trash-put rimraf del-cli chmod chown chgrp find";
const COPIERS: &str = "cp gcp mv gmv ln install rsync scp";
const UNPACKERS: &str = "tar gtar bsdtar unzip";
const INSTALLING: &str = "install i ci add remove rm uninstall un update up upgrade link prune";
/// With one of these as its name, its subcommand or a flag, any program rewrites its operands.
const REWRITING: &str = "fmt format sd rename chattr setfacl";
const REWRITING_FLAGS: [&str; 3] = ["--write", "--fix", "--in-place"];
/// In any program, these name where its output goes.
const OUTPUT_FLAGS: &str =
    "--out --output --outfile --outFile --outdir --outDir --out-dir --record";
/// How many files of one protected folder are compared with a `find` pattern.
const MAX_SEARCHED: usize = 20_000;
const MAX_PATCH_SIZE: u64 = 16 << 20;

pub(super) fn changed(vault: &Vault, script: &Script, text: &str) -> Option<Protected> {
    script.commands.iter().find_map(|command| {
        let run = Run { vault, command };
        (command.writes.iter().find_map(|it| run.write(it)))
            .or_else(|| run.through_links(text))
            .or_else(|| run.link())
            .or_else(|| run.patch(text))
            .or_else(|| git::changed(vault, command))
            .or_else(|| run.download())
            .or_else(|| run.install())
            .or_else(|| run.rewrite())
            .or_else(|| run.output())
    })
}

struct Run<'a> {
    vault: &'a Vault,
    command: &'a Command,
}

impl Run<'_> {
    fn is(&self, programs: &str) -> bool {
        is_among(&self.command.program, programs)
    }

    fn is_git(&self, subcommands: &str) -> bool {
        self.is("git") && (self.command.subcommand()).is_some_and(|it| is_among(it, subcommands))
    }

    fn place(&self, word: &str) -> Option<PathBuf> {
        resolve(self.command.cwd.as_deref(), word).map(PathBuf::from)
    }

    /// One entry of the command's `writes`.
    fn write(&self, target: &str) -> Option<Protected> {
        let (vault, command) = (self.vault, self.command);
        let copies = self.is(COPIERS) || self.is_git("mv");
        let is_moved =
            (copies || self.is(UNPACKERS)) && command.reads.iter().any(|it| it == target);
        if copies && !is_moved && self.is_landing_place(Path::new(target)) {
            return None;
        }
        let removes = is_moved
            || self.is_git("rm")
            || self.is(REMOVERS) && !self.spares_files()
            || self.is("ln") && Path::new(target).is_symlink()
            || self.is("rsync") && command.args.iter().any(|it| it.starts_with("--del"))
            || command.via.iter().any(|it| is_among(it, "find xargs"));
        let judge = |path: &Path| {
            if self.is("mkdir") && path.is_dir() {
                None
            } else if removes || self.is_git("restore checkout") && !vault.holds_project(path) {
                vault.within(path)
            } else if copies {
                vault.at(path).or_else(|| self.copy_into(path))
            } else if self.is(UNPACKERS) {
                vault.around(path)
            } else {
                vault.at(path)
            }
        };
        match target.split_once("/**/") {
            Some((folder, _)) => self.search(folder, target),
            None => matches(target).iter().find_map(|it| judge(it)),
        }
    }

    /// Whether it takes only what is empty, or sets a mode that leaves the owner all rights.
    fn spares_files(&self) -> bool {
        let grants =
            |mode: &str| mode.starts_with('7') || mode.contains('+') && !mode.contains(['-', '=']);
        self.command.args.iter().any(|it| it == "-empty")
            || self.is("chmod") && self.command.operands().first().is_some_and(|it| grants(it))
    }

    /// `cp src/* .` is said to write `./*` too, which matches more than what is copied. Such an
    /// entry is judged with its folder.
    fn is_landing_place(&self, target: &Path) -> bool {
        let (reads, writes) = (&self.command.reads, &self.command.writes);
        target.to_string_lossy().contains('*')
            && reads
                .iter()
                .any(|it| Path::new(it).file_name() == target.file_name())
            && writes
                .iter()
                .any(|it| target.parent() == Some(Path::new(it)))
    }

    /// What the pattern of a search through `folder` would find.
    fn search(&self, folder: &str, pattern: &str) -> Option<Protected> {
        let name = pattern[folder.len()..].to_ascii_lowercase();
        let is_found = |way: &Path| {
            let way = Path::new("/").join(way.as_os_str().to_ascii_lowercase());
            (way.ancestors()).any(|it| could_name(&name, &it.to_string_lossy()))
        };
        let finds_in = |file: &Path, way: &Path| {
            let walk = ignore::WalkBuilder::new(file)
                .standard_filters(false)
                .build();
            let mut inner = walk.flatten().take(MAX_SEARCHED);
            inner.any(|it| (it.path().strip_prefix(file)).is_ok_and(|it| is_found(&way.join(it))))
        };
        let folder = if folder.is_empty() { "/" } else { folder };
        matches(folder).iter().find_map(|folder| {
            self.vault.at(folder).or_else(|| {
                let mut files = self.vault.under(folder).into_iter();
                let (file, _) = files.find(|(file, way)| finds_in(&file.path, way))?;
                Some(file.clone())
            })
        })
    }

    /// What the sources would land on, as `target` itself or inside it.
    fn copy_into(&self, target: &Path) -> Option<Protected> {
        let over = |source: &Path, place: &Path| {
            // A source that the script has yet to make may hold anything.
            let may_hold =
                |way: &Path| source.join(way).exists() || !source.exists() && !place.exists();
            let mut files = self.vault.under(place).into_iter();
            files
                .find(|(_, way)| may_hold(way))
                .map(|(it, _)| it.clone())
        };
        let mut sources = self.command.reads.iter().flat_map(|it| matches(it));
        sources.find_map(|source| {
            let inside = target.join(source.file_name()?);
            (over(&source, target).or_else(|| self.vault.at(&inside)))
                .or_else(|| over(&source, &inside))
        })
    }

    /// In `writes`, `link/../file` has lost its link.
    fn through_links(&self, text: &str) -> Option<Protected> {
        let (cwd, writes) = (self.command.cwd.as_deref()?, &self.command.writes);
        let is_written = |it: &&str| resolve(Some(cwd), it).is_some_and(|it| writes.contains(&it));
        let text = Some(text).filter(|it| !writes.is_empty() && it.contains("/.."))?;
        let mut written = words(text)
            .filter(|it| it.contains("/.."))
            .filter(is_written);
        written.find_map(|it| {
            self.vault
                .at(&crate::links::real_path(&Path::new(cwd).join(it))?)
        })
    }

    /// A write through a new link comes too soon to be followed, and one through a hard link never is.
    fn link(&self) -> Option<Protected> {
        let flags = ["-l", "--link", "-s", "--symbolic-link"];
        let links = self.is("ln") || self.is("cp gcp") && self.command.has_flag(&flags);
        let sources = self.command.reads.iter().filter(|_| links);
        (sources.flat_map(|it| matches(it))).find_map(|it| self.vault.around(&it))
    }

    /// The files of a patch, which is in the script's `text` or in a file that the command reads.
    fn patch(&self, text: &str) -> Option<Protected> {
        let only_looks = || self.command.has_flag(&["--check", "--stat", "--dry-run"]);
        if !(self.is("patch apply_patch applypatch") || self.is_git("apply am")) || only_looks() {
            return None;
        }
        let files = self
            .command
            .reads
            .iter()
            .filter_map(|it| read_patch(Path::new(it)));
        // An argument starts after a quote, and a header at the start of a line.
        let given = self.command.args.iter().cloned().chain([text.to_owned()]);
        let mut paths = files.chain(given).flat_map(|it| patch_paths(&it));
        paths.find_map(|it| self.vault.at(&self.place(&it)?))
    }

    /// These leave files in their working folder, under names that the command does not show.
    fn download(&self) -> Option<Protected> {
        let saves = self.is("curl") && self.command.has_flag(&["-O", "--remote-name"])
            || self.is("wget unzip") && self.command.writes.is_empty();
        self.vault.at(&self.place(".").filter(|_| saves)?)
    }

    /// A package manager at work in a config folder.
    fn install(&self) -> Option<Protected> {
        let command = self.command;
        if !self.is(PACKAGE_MANAGERS) || !is_among(command.subcommand()?, INSTALLING) {
            return None;
        }
        let values = command.args.iter().filter_map(|it| it.rsplit('=').next());
        let mut folders = values.chain(["."]).filter_map(|it| self.place(it));
        folders.find_map(|it| self.vault.at(&it.join("node_modules")))
    }

    /// A compiler or the like, which the parser does not know.
    fn output(&self) -> Option<Protected> {
        let mut words = self.command.args.iter().flat_map(|it| it.splitn(2, '='));
        while words.any(|it| is_among(it, OUTPUT_FLAGS)) {
            if let Some(found) = self.vault.at(&self.place(words.next()?)?) {
                return Some(found);
            }
        }
        None
    }

    /// A formatter or the like, which the parser does not know.
    fn rewrite(&self) -> Option<Protected> {
        let command = self.command;
        let rewrites = self.is(REWRITING)
            || command.has_flag(&REWRITING_FLAGS)
            || self.is("prettier") && command.has_flag(&["-w"])
            || command.reads.is_empty()
                && !command.has_flag(&["--check"])
                && (command.subcommand()).is_some_and(|it| is_among(it, "fmt format"));
        let operands = rewrites.then(|| command.operands())?;
        let paths = operands
            .iter()
            .filter_map(|it| resolve(command.cwd.as_deref(), it));
        (paths.flat_map(|it| matches(&it))).find_map(|it| self.vault.around(&it))
    }
}

fn read_patch(file: &Path) -> Option<String> {
    // Opening a pipe would wait for ever.
    let file = std::fs::File::open(file.is_file().then_some(file)?).ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_PATCH_SIZE).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
