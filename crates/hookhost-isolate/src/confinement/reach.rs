//! Which files and folders a plugin reaches.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use hookhost_discovery::{Environment, Grants, Worktree};
use serde::{Deserialize, Serialize};

use super::{Error, Places};

/// The system's programs, libraries and their data, as `folder: names in it`.
const SYSTEM: [(&str, &str); 3] = [
    (
        "/",
        "bin sbin lib lib32 lib64 libx32 opt snap nix/store gnu/store",
    ),
    ("/usr", INSTALLED),
    ("/usr/local", INSTALLED),
];
const INSTALLED: &str = "bin sbin lib lib32 lib64 libx32 libexec share include";

/// What programs need of `/etc`. The rest holds secrets, which root reads even without its
/// capabilities. A last `*` stands for any ending.
const ETC: &str = "ld.so.* ld-musl* passwd group nsswitch.conf hosts hostname host.conf resolv.conf \
    gai.conf services protocols networks localtime timezone locale.* os-release lsb-release \
    debian_version alpine-release mime.types magic shells inputrc terminfo fonts gitconfig \
    gitattributes ca-certificates crypto-policies gnutls python* perl java* ssl/certs ssl/cert.pem \
    ssl/openssl.cnf pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf pki/ca-trust";

/// Facts about the machine. Other processes' folders in `/proc` show their command lines.
const KERNEL: [(&str, &str); 3] = [
    (
        "/proc",
        "cpuinfo meminfo stat loadavg uptime version filesystems sys/vm/overcommit_memory",
    ),
    (
        "/proc/sys/kernel",
        "osrelease ostype ngroups_max pid_max random/uuid",
    ),
    ("/sys", "devices/system/cpu kernel/mm/transparent_hugepage"),
];

/// Where systems keep the list of name servers, which is replaced whenever the network changes.
const RESOLVERS: (&str, &str) = ("/run", "systemd/resolve resolvconf");

const DEVICES: (&str, &str) = ("/dev", "null zero full random urandom");

/// Folders that hold other users' homes and more, and so are nobody's project.
const COMMON_GROUND: [&str; 3] = ["/", "/home", "/Users"];

/// Real paths, each with all that lies beneath it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Reach {
    pub(super) read: Vec<PathBuf>,
    /// The plugin's own folders.
    own: Vec<PathBuf>,
    granted: Vec<PathBuf>,
}

impl Reach {
    pub(super) fn new(grants: &Grants, places: &Places, environment: &Environment) -> Self {
        let own = Vec::from_iter(
            places
                .own
                .iter()
                .chain([&places.temporary])
                .map(|it| real(it)),
        );
        let (mut read, mut granted) = (Vec::new(), Vec::new());
        if !grants.confine {
            return Self { read, own, granted };
        }
        let home = real(environment.home());
        let absolute = |path: &PathBuf| match path.strip_prefix("~") {
            Ok(rest) => environment.home().join(rest),
            Err(_) => places.project.join(path),
        };
        let write = Vec::from_iter(grants.write.iter().map(absolute));
        // Whoever writes a folder decides where its links lead: the plugin, or the project's author.
        let writable = Vec::from_iter(write.iter().map(|it| real(it)).chain(own.clone()));
        let project = Some(real(&places.project)).filter(|it| !home.starts_with(it));
        let follow = |path: &Path, bounds: &[PathBuf]| {
            let target = real(path);
            let passed = Vec::from_iter(path.ancestors().skip(1).map(real));
            let leaves = |it: &PathBuf| passed.contains(it) && !target.starts_with(it);
            (!bounds.iter().any(leaves)).then_some(target)
        };
        let others = Vec::from_iter(writable.iter().cloned().chain(project));
        granted.extend(write.iter().filter_map(|it| follow(it, &others)));
        read.extend((grants.read.iter()).filter_map(|it| follow(&absolute(it), &others)));

        let repository = Worktree::at(&places.project).map(|it| it.git_dir().to_owned());
        let implied = (SYSTEM.into_iter().flat_map(named))
            .chain([places.project.clone()])
            .chain(repository)
            .map(|it| real(&it))
            .chain(places.code.iter().filter_map(|it| follow(it, &writable)));
        for path in implied {
            add_without(&home, path, &mut read);
        }
        let programs = programs(environment, &home).into_iter();
        let programs = programs.filter_map(|it| follow(&it, &others));
        read.extend(programs.filter(|it| !home.starts_with(it)));
        let resolvers = named(RESOLVERS).filter(|_| grants.net);
        let facts = KERNEL.into_iter().flat_map(named).chain(resolvers);
        read.extend(etc().chain(facts).map(|it| real(&it)));
        read.retain(|it| it.exists() && it.to_str().is_some());
        read.sort();
        read.dedup_by(|inner, outer| inner.starts_with(outer));
        Self { read, own, granted }
    }

    /// What it may write.
    pub(super) fn write(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.granted)
    }

    /// The devices that every program expects to read and write.
    pub(super) fn devices() -> impl Iterator<Item = PathBuf> {
        named(DEVICES)
    }

    pub(super) fn writes(&self, path: &Path) -> bool {
        let path = real(path);
        self.write().any(|it| path.starts_with(it)) || Self::devices().any(|it| it == path)
    }

    pub(super) fn reads(&self, path: &Path) -> bool {
        let real = real(path);
        self.read.iter().any(|it| real.starts_with(it)) || self.writes(path)
    }

    /// Creates what it may write, since a rule can only be about something that exists. A granted
    /// name with an ending is taken for a file's.
    pub(super) fn create(&self) -> Result<(), Error> {
        let is_absent = |path: &&PathBuf| path.symlink_metadata().is_err() && real(path) == **path;
        for path in self.write().filter(is_absent) {
            let folder = |path| DirBuilder::new().recursive(true).mode(0o700).create(path);
            let created = match (path.parent(), path.extension()) {
                (Some(parent), Some(_)) if !self.own.contains(path) => folder(parent)
                    .and_then(|()| File::options().append(true).create(true).open(path))
                    .map(drop),
                _ => folder(path),
            };
            created.map_err(Error::failed(format!("create {}", path.display())))?;
        }
        Ok(())
    }
}

/// The path with the links followed in as much of it as exists.
pub(super) fn real(path: &Path) -> PathBuf {
    let from = |start: &Path| {
        let mut real = fs::canonicalize(start).ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    };
    (path.ancestors().find_map(from)).unwrap_or_else(|| path.to_owned())
}

fn named((folder, names): (&str, &str)) -> impl Iterator<Item = PathBuf> {
    (names.split(' ')).map(move |name| Path::new(folder).join(name))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    (fs::read_dir(folder).into_iter().flatten().flatten()).map(|it| it.path())
}

fn etc() -> impl Iterator<Item = PathBuf> {
    let starts = Vec::from_iter(ETC.split(' ').filter_map(|it| it.strip_suffix('*')));
    let matching = entries("/etc".as_ref()).filter(move |path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        starts.iter().any(|it| name.starts_with(it))
    });
    named(("/etc", ETC)).chain(matching)
}

/// Adds `path`, less the home folder. A rule has no exceptions, so of a folder that holds the home,
/// this adds what is beside the way there.
fn add_without(home: &Path, path: PathBuf, paths: &mut Vec<PathBuf>) {
    if !home.starts_with(&path) {
        paths.push(path);
    } else if path != home && !COMMON_GROUND.iter().any(|it| path == Path::new(it)) {
        for entry in entries(&path).filter(|it| !it.is_symlink()) {
            add_without(home, entry, paths);
        }
    }
}

/// The folders on the `PATH`, and beside each `bin` the libraries that were installed with it.
fn programs(environment: &Environment, home: &Path) -> Vec<PathBuf> {
    let path = environment.var("PATH").unwrap_or_default();
    let mut folders = Vec::new();
    for folder in std::env::split_paths(path).filter(|it| it.is_absolute()) {
        let prefix = folder.parent().filter(|_| folder.ends_with("bin"));
        if let Some(prefix) = prefix.filter(|it| real(it) != home) {
            // `~/.local/share` is where programs keep the user's data.
            let shared = Some("share").filter(|_| !prefix.ends_with(".local"));
            let beside = ["lib", "lib64", "libexec"].into_iter().chain(shared);
            folders.extend(beside.map(|it| prefix.join(it)));
        }
        folders.push(folder);
    }
    folders
}
