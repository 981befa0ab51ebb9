//! Bun's rules for finding the file that a specifier names, for `import` and `require` alike.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use deno_core::url::Url;
use node_resolver::ResolutionMode;

use crate::approved::ApprovedCopy;
use crate::builtins::{Builtins, EmbeddedModules};
use crate::lookup::{Lookup, Target};
use crate::manifest::Manifest;
use crate::tsconfig::{CompilerOptions, TsConfig};
use crate::{ModuleError, exports, packages};

/// Remembers only what it found, so a package that is installed later is seen at once.
pub(crate) struct Resolver {
    builtins: Builtins,
    fallback_roots: RefCell<Vec<PathBuf>>,
    found: RefCell<HashMap<(PathBuf, String, ResolutionMode), Target>>,
    manifests: RefCell<HashMap<PathBuf, Rc<Manifest>>>,
    tsconfigs: RefCell<HashMap<PathBuf, Rc<TsConfig>>>,
}

impl Resolver {
    pub(crate) fn new(builtins: Builtins, fallback_roots: Vec<PathBuf>) -> Self {
        Self {
            builtins,
            fallback_roots: RefCell::new(fallback_roots),
            found: RefCell::default(),
            manifests: RefCell::default(),
            tsconfigs: RefCell::default(),
        }
    }

    pub(crate) fn add_fallback_root(&self, root: PathBuf) {
        let mut roots = self.fallback_roots.borrow_mut();
        if !roots.contains(&root) {
            roots.push(root);
        }
    }

    pub(crate) fn forget(&self) {
        self.found.borrow_mut().clear();
        self.manifests.borrow_mut().clear();
        self.tsconfigs.borrow_mut().clear();
    }

    pub(crate) fn resolve(&self, lookup: &Lookup) -> Result<Target, ModuleError> {
        if let Some(builtin) = self.builtins.resolve(lookup) {
            return builtin.map(Target::Builtin);
        }
        let key = (
            lookup.folder().to_owned(),
            lookup.specifier.clone(),
            lookup.mode,
        );
        if let Some(known) = self.found.borrow().get(&key) {
            return Ok(known.clone());
        }
        let target = match self.search(lookup)? {
            Target::File(path, query) => {
                let path = real_path(&path).map_err(|error| lookup.refused(error))?;
                let copy = ApprovedCopy::around(&lookup.importer);
                if copy.is_some_and(|copy| !self.is_open_to(copy, &path)) {
                    let path = path.display();
                    return Err(lookup.refused(format_args!("{path} is outside what was pinned")));
                }
                Target::File(path, query)
            }
            builtin @ Target::Builtin(_) => builtin,
        };
        self.found.borrow_mut().insert(key, target.clone());
        Ok(target)
    }

    pub(crate) fn compiler_options(&self, file: &Path) -> CompilerOptions {
        self.tsconfig(file.parent().unwrap_or(file)).options.clone()
    }

    /// Whether the nearest `package.json` says `"type": "module"`.
    pub(crate) fn is_in_module_package(&self, file: &Path) -> bool {
        self.enclosing_manifest(file)
            .is_some_and(|manifest| manifest.is_module)
    }

    /// The file or folder that `lookup` means by a path. Approved code means its copy.
    fn at_path(&self, path: &Path, lookup: &Lookup) -> Option<PathBuf> {
        let normal = normalize(path);
        match ApprovedCopy::around(&lookup.importer) {
            Some(copy) if !self.is_open_to(copy, &normal) => {
                self.file_or_folder(&copy.locate(&normal), lookup.mode)
            }
            _ => self.file_or_folder(path, lookup.mode),
        }
    }

    /// Besides itself, approved code has the packages that are provided for every plugin.
    fn is_open_to(&self, copy: ApprovedCopy<'_>, path: &Path) -> bool {
        let holds = |root: &PathBuf| {
            path.starts_with(root) || real_path(root).is_ok_and(|real| path.starts_with(real))
        };
        copy.holds(path) || self.fallback_roots.borrow().iter().any(holds)
    }

    fn search(&self, lookup: &Lookup) -> Result<Target, ModuleError> {
        let specifier = lookup.specifier.as_str();
        let is_path = Path::new(specifier)
            .components()
            .next()
            .is_some_and(|first| !matches!(first, Component::Normal(_)));
        if !is_path && let Ok(url) = Url::parse(specifier) {
            if url.scheme() != "file" {
                return Err(
                    lookup.refused(format_args!("`{}:` URLs cannot be imported", url.scheme()))
                );
            }
            let file = url
                .to_file_path()
                .ok()
                .and_then(|path| self.at_path(&path, lookup));
            return Ok(Target::File(
                file.ok_or_else(|| lookup.not_found())?,
                url.query().map(str::to_owned),
            ));
        }
        let find = |name: &str| match is_path {
            true => self
                .at_path(&lookup.folder().join(name), lookup)
                .map(|file| Target::File(file, None))
                .ok_or_else(|| lookup.not_found()),
            false => self.bare(name, lookup),
        };
        // A question mark is part of the name if such a file exists.
        match (find(specifier), specifier.split_once('?')) {
            (Err(_), Some((name, query))) => find(name).map(|target| match target {
                Target::File(path, _) => Target::File(path, Some(query.to_owned())),
                builtin @ Target::Builtin(_) => builtin,
            }),
            (outcome, _) => outcome,
        }
    }

    fn bare(&self, specifier: &str, lookup: &Lookup) -> Result<Target, ModuleError> {
        let aliases = self.tsconfig(lookup.folder()).candidates(specifier);
        if let Some(file) = aliases.iter().find_map(|alias| self.at_path(alias, lookup)) {
            return Ok(Target::File(file, None));
        }
        let own_manifest = self.enclosing_manifest(&lookup.importer);
        if specifier.starts_with('#') {
            let own = own_manifest.ok_or_else(|| lookup.not_found())?;
            let target = exports::target(&own.imports, specifier, lookup.mode);
            return match target.filter(|target| !target.starts_with('#')) {
                Some(target) => self.resolve(&Lookup {
                    specifier: target,
                    importer: own.path.clone(),
                    mode: lookup.mode,
                }),
                None => Err(lookup.refused(format_args!(
                    "it is not in the `imports` of {}",
                    own.path.display()
                ))),
            };
        }

        let name_end = specifier
            .match_indices('/')
            .nth(usize::from(specifier.starts_with('@')))
            .map_or(specifier.len(), |(at, _)| at);
        let (package, subpath) = specifier.split_at(name_end);
        if package.is_empty() {
            return Err(lookup.not_found());
        }
        if let Some(own) = own_manifest.filter(|own| own.name.as_deref() == Some(package))
            && let Some(exported) = self.exported(&own, subpath, lookup)
        {
            return exported;
        }
        let fallback_roots = self.fallback_roots.borrow();
        let mut package_exists = false;
        let copy = ApprovedCopy::around(&lookup.importer);
        let above =
            (lookup.folder().ancestors()).take_while(|it| copy.is_none_or(|copy| copy.holds(it)));
        for root in above.chain(fallback_roots.iter().map(PathBuf::as_path)) {
            let packages = root.join("node_modules");
            if !packages.is_dir() {
                continue;
            }
            let manifest = self
                .manifest(&packages.join(package))
                .map_err(|error| lookup.refused(error))?;
            if let Some(exported) = manifest
                .as_ref()
                .and_then(|manifest| self.exported(manifest, subpath, lookup))
            {
                return exported;
            }
            if let Some(file) = self.file_or_folder(&packages.join(specifier), lookup.mode) {
                return Ok(Target::File(file, None));
            }
            package_exists |= manifest.is_some();
        }
        Err(match package_exists {
            true => lookup.not_found(),
            false => ModuleError::PackageNotFound {
                package: package.to_owned(),
                place: lookup.importer.display().to_string(),
            },
        })
    }

    /// `None` if the package has no `exports`. Its `package.json` is reachable even if it has.
    fn exported(
        &self,
        manifest: &Manifest,
        subpath: &str,
        lookup: &Lookup,
    ) -> Option<Result<Target, ModuleError>> {
        let exports = manifest.exports.as_ref()?;
        if subpath == "/package.json" {
            return Some(Ok(Target::File(manifest.path.clone(), None)));
        }
        let Some(target) = exports::target(exports, &format!(".{subpath}"), lookup.mode) else {
            return Some(Err(lookup.refused(format_args!(
                "it is not in the `exports` of {}",
                manifest.path.display()
            ))));
        };
        let file = find_file(
            &normalize(&manifest.path.with_file_name("").join(target)),
            lookup.mode,
        );
        Some(
            file.map(|file| Target::File(file, None))
                .ok_or_else(|| lookup.not_found()),
        )
    }

    fn file_or_folder(&self, path: &Path, mode: ResolutionMode) -> Option<PathBuf> {
        let names_folder = ["/", "/.", "/.."].iter().any(|end| {
            path.as_os_str()
                .as_encoded_bytes()
                .ends_with(end.as_bytes())
        });
        let path = &normalize(path);
        if !names_folder && let Some(file) = find_file(path, mode) {
            return Some(file);
        }
        let index = |folder: &Path| find_file(&folder.join("index"), mode);
        let manifest = self.manifest(path).ok().flatten();
        let entries = manifest.iter().flat_map(|manifest| &manifest.entries);
        entries
            .map(|entry| normalize(&path.join(entry)))
            .find_map(|entry| {
                find_file(&entry, mode)
                    .filter(|_| entry != *path)
                    .or_else(|| index(&entry))
            })
            .or_else(|| index(path))
    }

    fn manifest(&self, folder: &Path) -> Result<Option<Rc<Manifest>>, ModuleError> {
        if let Some(known) = self.manifests.borrow().get(folder) {
            return Ok(Some(known.clone()));
        }
        Ok(Manifest::read(folder)?.map(Rc::new).inspect(|manifest| {
            self.manifests
                .borrow_mut()
                .insert(folder.to_owned(), manifest.clone());
        }))
    }

    fn enclosing_manifest(&self, file: &Path) -> Option<Rc<Manifest>> {
        let mut folders = file
            .ancestors()
            .skip(1)
            .take_while(|folder| !folder.ends_with("node_modules"));
        folders.find_map(|folder| self.manifest(folder).ok().flatten())
    }

    /// The nearest configuration. A project's does not reach into its packages.
    fn tsconfig(&self, folder: &Path) -> Rc<TsConfig> {
        if let Some(known) = self.tsconfigs.borrow().get(folder) {
            return known.clone();
        }
        let config = TsConfig::read(folder)
            .map(Rc::new)
            .unwrap_or_else(|| match folder.parent() {
                Some(parent) if !folder.ends_with("node_modules") => self.tsconfig(parent),
                _ => Rc::default(),
            });
        self.tsconfigs
            .borrow_mut()
            .insert(folder.to_owned(), config.clone());
        config
    }
}

/// The files that `specifier` leads to from `importer`, by `import` or by `require`.
pub fn find_import(specifier: &str, importer: &Path, embedded: EmbeddedModules) -> Vec<PathBuf> {
    let resolver = Resolver::new(Builtins(embedded), Vec::new());
    let find = |mode| {
        let (specifier, importer) = (specifier.to_owned(), importer.to_owned());
        match resolver.resolve(&Lookup {
            specifier,
            importer,
            mode,
        }) {
            Ok(Target::File(path, _)) => Some(path),
            Ok(Target::Builtin(_)) | Err(_) => None,
        }
    };
    let modes = [ResolutionMode::Import, ResolutionMode::Require];
    modes.into_iter().filter_map(find).collect()
}

/// The path with symbolic links followed, so that one file is one module.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).map(deno_path_util::strip_unc_prefix)
}

/// The file itself, the file with an extension added, or the TypeScript that a `.js` name stands for.
fn find_file(path: &Path, mode: ResolutionMode) -> Option<PathBuf> {
    let added: &[&str] = match (mode, packages::is_local(path)) {
        (ResolutionMode::Import, true) => {
            &["tsx", "jsx", "mts", "ts", "mjs", "js", "cts", "cjs", "json"]
        }
        (ResolutionMode::Import, false) => {
            &["mjs", "jsx", "js", "mts", "tsx", "ts", "cjs", "cts", "json"]
        }
        (ResolutionMode::Require, true) => &[
            "tsx", "ts", "jsx", "cts", "cjs", "js", "mjs", "mts", "json", "node",
        ],
        (ResolutionMode::Require, false) => &[
            "jsx", "cjs", "js", "mjs", "mts", "tsx", "ts", "cts", "json", "node",
        ],
    };
    let replacing: &[&str] = match path.extension().and_then(|extension| extension.to_str()) {
        Some("js" | "jsx") => &["ts", "tsx", "mts"],
        Some("mjs") => &["mts"],
        Some("cjs") => &["cts"],
        _ => &[],
    };
    std::iter::once(path.to_owned())
        .chain(
            added
                .iter()
                .map(|extension| path.with_added_extension(extension)),
        )
        .chain(
            replacing
                .iter()
                .map(|extension| path.with_extension(extension)),
        )
        .find(|candidate| candidate.is_file())
}

fn normalize(path: &Path) -> PathBuf {
    deno_path_util::normalize_path(Cow::Borrowed(path))
        .components()
        .collect()
}
