//! The grammar of package specs. Parsing touches neither the disk nor the network.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use deno_semver::{Version, VersionReq};
use hookhost_discovery::without_credentials;
use url::Url;

/// What a bare URL or path is installed as until its `package.json` can be read.
pub(crate) const UNNAMED: &str = "hookhost-unnamed";

const MAX_SPEC_BYTES: usize = 2048;
const MAX_NAME_BYTES: usize = 214;
const GIT_SCHEMES: [&str; 5] = ["git", "git+https", "git+http", "git+ssh", "git+file"];
const GIT_HOSTS: [&str; 4] = ["github", "gitlab", "bitbucket", "gist"];

/// What to install, written as for `npm install`.
///
/// | Form | Examples |
/// |---|---|
/// | Registry | `name`, `@scope/name@^1.2`, `name@next`, `alias@npm:name@1` |
/// | Tarball | `https://example.com/p.tgz`, `name@file:./p.tgz` |
/// | Folder | `name@file:../p` |
/// | Git | `github:user/repo#v1`, `name@git+https://example.com/p.git` |
///
/// It displays as written, less any credentials in a URL.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PackageSpec {
    pub(crate) name: Option<String>,
    pub(crate) source: Source,
    shown: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Registry {
        package: String,
        range: String,
    },
    Tarball(Url),
    /// A tarball or a folder.
    Path(PathBuf),
    Git(String),
}

/// Why a text is not a [`PackageSpec`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{spec}` is not a valid package spec: {reason}")]
pub struct SpecError {
    spec: String,
    reason: &'static str,
}

impl PackageSpec {
    /// The name the package is installed under. A bare URL or path has none until it is installed.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The local folder or tarball that it names, if it names one.
    #[doc(hidden)]
    pub fn local_path_mut(&mut self) -> Option<&mut PathBuf> {
        match &mut self.source {
            Source::Path(path) => Some(path),
            _ => None,
        }
    }

    /// The name under which an installer is asked for it.
    pub(crate) fn folder_name(&self) -> &str {
        self.name().unwrap_or(UNNAMED)
    }

    /// Parses one entry of a `dependencies` table.
    pub(crate) fn dependency(name: &str, value: &str) -> Result<Self, SpecError> {
        let value = match value.trim() {
            "" => "*",
            value => value,
        };
        Self::new(&format!("{name}@{value}"), Some(name), value)
    }

    /// Makes a relative path absolute.
    pub(crate) fn relative_to(mut self, base: &Path) -> Self {
        if let Source::Path(path) = &mut self.source {
            *path = base.join(&*path).components().collect();
        }
        self
    }

    /// Narrows a range or tag to one version.
    pub(crate) fn pinned_to(mut self, version: &str) -> Self {
        if let Source::Registry { range, .. } = &mut self.source {
            version.clone_into(range);
        }
        self
    }

    /// Whether it is a name alone. For that, npm passes over a `latest` that is deprecated.
    pub(crate) fn is_bare(&self) -> bool {
        matches!(&self.source, Source::Registry { package, range } if *package == self.shown && range == "latest")
    }

    /// Whether this version of this package meets it. For a tag, URL or path, neither can tell.
    pub(crate) fn accepts(&self, name: &str, version: &str) -> Option<bool> {
        let Source::Registry { package, range } = &self.source else {
            return None;
        };
        if name != package {
            return Some(false);
        }
        let range = VersionReq::parse_from_npm(range).ok()?;
        Some((range.range()?).satisfies(&Version::parse_from_npm(version).ok()?))
    }

    /// The right-hand side of this spec's entry in a `dependencies` table.
    pub(crate) fn requirement(&self) -> String {
        match &self.source {
            Source::Registry { package, range } if self.name() == Some(package) => range.clone(),
            Source::Registry { package, range } => format!("npm:{package}@{range}"),
            Source::Tarball(url) => url.to_string(),
            Source::Path(path) => format!("file:{}", path.display()),
            Source::Git(address) => address.clone(),
        }
    }

    fn new(text: &str, name: Option<&str>, value: &str) -> Result<Self, SpecError> {
        let shown = without_credentials(text);
        let source = if text.len() > MAX_SPEC_BYTES {
            Err("it is longer than 2048 bytes")
        } else if text.contains(char::is_control) {
            Err("it contains a control character")
        } else if name.is_some_and(|name| !is_package_name(name)) {
            Err(BAD_NAME)
        } else {
            parse_source(name, value)
        };
        match source {
            Ok(source) => Ok(Self {
                name: name.map(str::to_owned),
                source,
                shown,
            }),
            Err(reason) => {
                let spec = shown
                    .chars()
                    .take(200)
                    .filter(|c| !c.is_control())
                    .collect();
                Err(SpecError { spec, reason })
            }
        }
    }
}

impl FromStr for PackageSpec {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let text = text.trim();
        let (name, value) = split_name(text.strip_prefix("npm:").unwrap_or(text));
        let is_address = name.contains(':') || (name.contains('/') && !name.starts_with('@'));
        let is_file = name == text && !name.starts_with('@') && is_tarball_name(name);
        if is_address || is_file || is_scp_address(text) {
            Self::new(text, None, text)
        } else {
            Self::new(text, Some(name), value)
        }
    }
}

impl fmt::Display for PackageSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.shown)
    }
}

impl fmt::Debug for PackageSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PackageSpec").field(&self.shown).finish()
    }
}

const BAD_NAME: &str = "a name is `name` or `@scope/name`, in letters, digits, `-`, `.` and `_`, and starts with a letter or digit";

/// Whether `name` is a package name, and so is safe as a path below `node_modules`.
pub(crate) fn is_package_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b"-._~".contains(&b))
    };
    name.len() <= MAX_NAME_BYTES
        && match name.strip_prefix('@') {
            Some(scoped) => scoped
                .split_once('/')
                .is_some_and(|(scope, name)| is_part(scope) && is_part(name)),
            None => is_part(name) && !name.starts_with(['-', '_', '~']) && name != "node_modules",
        }
}

/// Splits at the `@` after the name. No range means the `latest` tag.
fn split_name(text: &str) -> (&str, &str) {
    match text.match_indices('@').find(|(at, _)| *at > 0) {
        Some((at, _)) if at + 1 < text.len() => (&text[..at], text[at + 1..].trim()),
        Some((at, _)) => (&text[..at], "latest"),
        None => (text, "latest"),
    }
}

fn parse_source(name: Option<&str>, value: &str) -> Result<Source, &'static str> {
    if is_scp_address(value) {
        return git(value);
    }
    if value.starts_with("./")
        || value.starts_with("../")
        || value == ".."
        || Path::new(value).is_absolute()
    {
        return local(value.into());
    }
    match value.split_once(':') {
        Some(("npm", target)) => {
            let (package, range) = split_name(target);
            registry(package, range)
        }
        Some(("file", path)) if path.starts_with("///") => Url::parse(value)
            .ok()
            .and_then(|url| url.to_file_path().ok())
            .ok_or("the file URL is malformed")
            .and_then(local),
        Some(("file" | "link", "")) => Err("the path is empty"),
        Some(("file" | "link", path)) => local(path.into()),
        Some(("http" | "https", _)) => {
            let url = Url::parse(value).map_err(|_| "the URL is malformed")?;
            let is_repository = url.host_str() == Some("github.com")
                && url.path().trim_matches('/').split('/').count() == 2;
            if is_repository || url.path().ends_with(".git") {
                git(&format!("git+{value}"))
            } else {
                Ok(Source::Tarball(url))
            }
        }
        Some((scheme, _)) if GIT_SCHEMES.contains(&scheme) || GIT_HOSTS.contains(&scheme) => {
            git(value)
        }
        _ if is_github_shorthand(value) => git(&format!("github:{value}")),
        Some(_) => Err("the protocols are npm:, file:, http:, https: and those of git"),
        None if is_tarball_name(value) && !value.starts_with('-') => Ok(Source::Path(value.into())),
        None => registry(
            name.ok_or("a path starts with `./`, `../` or `file:`")?,
            value,
        ),
    }
}

/// A path must come back unchanged from the `package.json` that it is written into.
fn local(path: PathBuf) -> Result<Source, &'static str> {
    let tidy: PathBuf = path.components().collect();
    match tidy.to_str() {
        Some(text) if text.trim_end() == text && !text.contains(char::is_control) => {
            Ok(Source::Path(path))
        }
        _ => Err("a path must be printable UTF-8 and must not end in a space"),
    }
}

fn registry(package: &str, range: &str) -> Result<Source, &'static str> {
    if !is_package_name(package) {
        return Err(BAD_NAME);
    }
    let is_tag = |tag: &str| {
        tag.starts_with(|c: char| c.is_ascii_alphanumeric())
            && tag
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
    };
    // The range parser adds one to a number, unchecked.
    if range.contains(&u64::MAX.to_string()) {
        return Err("a version number is too large");
    }
    // The range parser skips `||` branches that it cannot read, and in a `package.json` such a
    // text would be an address.
    let is_plain =
        !range.starts_with('-') && !range.contains([':', '/']) && !is_tarball_name(range);
    match VersionReq::parse_from_npm(range) {
        Ok(parsed) if is_plain && parsed.tag().is_none_or(is_tag) => Ok(Source::Registry {
            package: package.to_owned(),
            range: range.to_owned(),
        }),
        _ => Err("what follows `@` is not a version, range or tag"),
    }
}

fn git(address: &str) -> Result<Source, &'static str> {
    // `git` and `ssh` would read a user, host, path or ref that starts with a dash as an option.
    let decoded = percent_encoding::percent_decode_str(address).decode_utf8_lossy();
    let (location, reference) = decoded.split_once('#').unwrap_or((&decoded, ""));
    let location = location.replacen("://", ":", 1);
    if reference.starts_with('-')
        || location
            .split([':', '@', '['])
            .any(|part| part.starts_with('-'))
    {
        return Err("no part of a git address may start with `-`");
    }
    Ok(Source::Git(address.to_owned()))
}

/// `git@host.example:path`
fn is_scp_address(text: &str) -> bool {
    text.strip_prefix("git@")
        .and_then(|rest| rest.split_once(':'))
        .is_some_and(|(host, _)| host.contains('.'))
}

/// `user/repository#ref`
fn is_github_shorthand(text: &str) -> bool {
    let path = text.split_once('#').map_or(text, |(path, _)| path);
    !is_tarball_name(path) && !path.starts_with('~') && is_package_name(&format!("@{path}"))
}

fn is_tarball_name(text: &str) -> bool {
    text.ends_with(".tgz") || text.ends_with(".tar.gz")
}
