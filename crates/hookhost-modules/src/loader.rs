//! Answers the engine's `import`s.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use deno_core::url::Url;
use deno_core::{
    ModuleLoadOptions, ModuleLoadReferrer, ModuleLoadResponse, ModuleLoader, ModuleSource,
    ModuleSourceCode, ModuleType, RequestedModuleType, ResolutionKind,
};
use deno_error::JsErrorBox;
use hookhost_backend::stack::TOO_DEEP;
use node_resolver::ResolutionMode;

use crate::compile::{Language, compile};
use crate::content::{Content, decode};
use crate::data::{self, Format};
use crate::graph::Edition;
use crate::id::{ModuleId, View};
use crate::kind::FileKind;
use crate::lookup::{Lookup, Target};
use crate::request::{self, Request};
use crate::{ModuleError, Modules, glue, text};

/// Its `importEntry` imports each plugin in a given version, whose file may be gone.
const ENTRY_IMPORTER: &str = "ext:hookhost/modules/main.js";

impl ModuleLoader for Modules {
    fn resolve(
        &self,
        specifier: &str,
        referrer: &str,
        kind: ResolutionKind,
    ) -> Result<Url, JsErrorBox> {
        let (written, attribute) = request::decode(specifier);
        let importer = ModuleId::parse(referrer);
        // A final URL is named by `require()`, first to the engine and then in generated code, and
        // by the module that the engine makes around Wasm, which imports itself.
        let is_final = referrer == "."
            || importer
                .as_ref()
                .is_some_and(|importer| match importer.view {
                    View::Namespace => true,
                    View::Wasm => specifier == referrer,
                    _ => false,
                });
        if is_final || written.starts_with("data:") || written.starts_with("ext:") {
            return Url::parse(&written).map_err(JsErrorBox::from_err);
        }
        if let Some(embedded) = referrer
            .strip_prefix("ext:")
            .filter(|_| written.starts_with('.'))
        {
            let joined =
                Url::parse(&format!("ext:/{embedded}")).and_then(|base| base.join(&written));
            return joined
                .and_then(|url| Url::parse(&url.as_str().replacen("ext:/", "ext:", 1)))
                .map_err(JsErrorBox::from_err);
        }

        let importer = importer.map(|importer| importer.edition());
        let (target, version) =
            match (referrer == ENTRY_IMPORTER).then(|| ModuleId::parse(&written)) {
                Some(Some(entry)) => (Target::File(entry.path, None), entry.version),
                _ => self.locate_import(&written, importer.as_ref())?,
            };
        match target {
            Target::Builtin(_) if importer.is_some() && !self.stack.has_room_for_a_builtin() => {
                Err(JsErrorBox::range_error(TOO_DEEP))
            }
            Target::Builtin(name) => {
                Url::parse(&self.builtins.url(&name)).map_err(JsErrorBox::from_err)
            }
            Target::File(path, query) => {
                let importer =
                    importer.and_then(|importer| self.analyses.borrow().get(&importer).cloned());
                let request = importer
                    .as_ref()
                    .and_then(|importer| importer.request(specifier));
                let file_kind = match attribute {
                    None => FileKind::of(&path),
                    Some(name) => FileKind::named(&name).ok_or_else(|| {
                        JsErrorBox::type_error(format!(
                            "Cannot import '{written}': type \"{name}\" is not supported"
                        ))
                    })?,
                };
                let file = Edition { path, version };
                let view = self.view(&file, file_kind, request);
                let names = match (view, request) {
                    (View::NamedExports | View::AllExports, Some(request)) => {
                        request.names.iter().cloned().collect()
                    }
                    _ => Vec::new(),
                };
                let id = ModuleId {
                    query,
                    view,
                    names,
                    ..file.into()
                };
                let url = id.to_url()?;
                let mut cycles = self.cycles.borrow_mut();
                // Plugins are loaded by `import()`, so any other kind of load is a `require()`.
                if kind == ResolutionKind::Import && cycles.is_in_progress(url.as_str()) {
                    return Err(ModuleError::Cycle { path: id.path }.into());
                }
                if request.is_some() {
                    cycles.record_import(referrer, url.as_str());
                }
                Ok(url)
            }
        }
    }

    fn import_meta_resolve(&self, specifier: &str, referrer: &str) -> Result<Url, JsErrorBox> {
        let importer = ModuleId::parse(referrer).map(|importer| importer.edition());
        let found = self.locate_import(specifier, importer.as_ref());
        match found.map(|(target, _)| target) {
            Ok(Target::File(path, query)) => Ok(ModuleId {
                query,
                ..ModuleId::new(path, 0)
            }
            .public_url()?),
            Ok(Target::Builtin(name)) => Url::parse(&name)
                .or_else(|_| Url::parse(&self.builtins.url(&name)))
                .map_err(JsErrorBox::from_err),
            // A path or a URL need not name an existing file.
            Err(error) => deno_core::resolve_import(specifier, referrer).map_err(|_| error.into()),
        }
    }

    fn load(
        &self,
        url: &Url,
        _: Option<&ModuleLoadReferrer>,
        options: ModuleLoadOptions,
    ) -> ModuleLoadResponse {
        let loaded = match ModuleId::parse(url.as_str()) {
            Some(id) => self
                .load_file(&id, url, &options.requested_module_type)
                .map_err(Into::into),
            None => self.load_inline(url).map(javascript),
        };
        ModuleLoadResponse::Sync(
            loaded.map(|(module_type, code)| ModuleSource::new(module_type, code, url, None)),
        )
    }

    fn get_source_map(&self, url: &str) -> Option<Cow<'_, [u8]>> {
        self.source_map(url).map(Cow::Owned)
    }

    fn get_source_mapped_source_line(&self, url: &str, line: usize) -> Option<String> {
        let bytes = fs::read(ModuleId::parse(url)?.path).ok()?;
        decode(&bytes).lines().nth(line).map(str::to_owned)
    }
}

impl Modules {
    /// Code that is in no file imports from the working directory, and is not reloaded.
    fn locate_import(
        &self,
        specifier: &str,
        importer: Option<&Edition>,
    ) -> Result<(Target, u32), ModuleError> {
        match importer {
            Some(importer) => self
                .locate(specifier, importer, ResolutionMode::Import)
                .map_err(|error| error.at_line(line_of(specifier, &importer.path))),
            None => {
                let target = self.resolver.resolve(&Lookup {
                    specifier: specifier.to_owned(),
                    importer: unnamed_file(),
                    mode: ResolutionMode::Import,
                })?;
                let version = self.graph.lock().version_of(&target);
                Ok((target, version))
            }
        }
    }

    /// `request` is `None` for a dynamic import. A file that cannot be compiled is reported when
    /// it is loaded: `import()` may yet ask for it as text.
    fn view(&self, file: &Edition, kind: FileKind, request: Option<&Request>) -> View {
        let commonjs = match request {
            None => View::DynamicExports,
            Some(request) if request.whole => View::AllExports,
            Some(_) => View::NamedExports,
        };
        let wants_exports = request.is_some_and(|request| {
            request.whole || request.names.iter().any(|name| name != "default")
        });
        match kind {
            FileKind::Script if self.analysis(file).is_ok_and(|it| !it.is_module) => commonjs,
            FileKind::Script => View::Code,
            FileKind::Addon => commonjs,
            FileKind::Data(format) => View::Data(format),
            FileKind::Text => View::Text,
            FileKind::Wasm if wants_exports => View::Wasm,
            FileKind::Wasm | FileKind::Asset => View::Path,
        }
    }

    fn load_file(
        &self,
        id: &ModuleId,
        url: &Url,
        requested: &RequestedModuleType,
    ) -> Result<(ModuleType, ModuleSourceCode), ModuleError> {
        let (path, file) = (&id.path, &id.edition());
        let text = || self.read(file).map(|content| content.text().into_owned());
        let bytes = || {
            self.read(file)
                .map(|content| ModuleSourceCode::Bytes(content.bytes.into_boxed_slice().into()))
        };
        // As in Bun, `__esModule` means nothing in a package of ES modules.
        let keep_whole = || self.resolver.is_in_module_package(path);

        // Only an `import()` of a computed name still has its attribute here, and the engine makes
        // those modules itself.
        match requested {
            RequestedModuleType::Json => {
                return Ok((
                    ModuleType::Json,
                    ModuleSourceCode::String(
                        self.read_data(file, Format::Json)?.to_string().into(),
                    ),
                ));
            }
            RequestedModuleType::Text => {
                return Ok((ModuleType::Text, ModuleSourceCode::String(text()?.into())));
            }
            RequestedModuleType::Bytes => return Ok((ModuleType::Bytes, bytes()?)),
            _ => {}
        }
        let code = match id.view {
            View::Code => glue::module(&self.claim_as(file, url)?, url),
            View::Data(format) => glue::json(&self.read_data(file, format)?),
            View::Text => glue::default_string(&text()?),
            View::Path => glue::default_string(&path.to_string_lossy()),
            View::Wasm => return Ok((ModuleType::Wasm, bytes()?)),
            View::NamedExports => glue::commonjs_exports(&id.names, keep_whole()),
            View::AllExports => glue::commonjs_exports(&self.visible_exports(id), keep_whole()),
            View::DynamicExports => glue::commonjs_namespace(keep_whole()),
            View::Namespace => glue::namespace(
                ModuleId {
                    view: View::Code,
                    ..id.clone()
                }
                .to_url()?
                .as_str(),
            ),
        };
        let (code, held) = text::for_engine(code);
        self.note_loaded(url, file.clone()).texts.push(held);
        Ok(javascript(code))
    }

    /// Loads a built-in's gateway or a `data:` URL.
    fn load_inline(&self, url: &Url) -> Result<String, JsErrorBox> {
        if let Some(embedded) = self.builtins.behind_gateway(url) {
            return Ok(glue::gateway(embedded));
        }
        let inline = data_url::DataUrl::process(url.as_str())
            .map_err(|_| JsErrorBox::generic(format!("Cannot find module '{url}'")))?;
        let (bytes, _) = inline
            .decode_to_vec()
            .map_err(|error| JsErrorBox::generic(format!("Cannot read a data: URL: {error}")))?;
        let (content, path) = (Content::new(bytes), unnamed_file());
        let extension = match inline.mime_type().subtype.as_str() {
            "json" => {
                return Ok(glue::json(&data::parse(
                    Format::Json,
                    &path,
                    &content.text(),
                )?));
            }
            "typescript" => "mts",
            _ => "mjs",
        };
        let language = Language::of(&path.with_extension(extension));
        let script = compile(&path, &content, language, &Default::default(), &self.cache)?;
        Ok(glue::module(&script, url))
    }

    /// The names asked for, and those that the source of a CommonJS module and all it re-exports show.
    fn visible_exports(&self, id: &ModuleId) -> Vec<String> {
        let mut names: BTreeSet<_> = id
            .names
            .iter()
            .cloned()
            .chain(["default".to_owned()])
            .collect();
        let mut seen = HashSet::new();
        let mut pending = vec![id.edition()];
        while let Some(file) = pending.pop() {
            if FileKind::of(&file.path) == FileKind::Script
                && seen.insert(file.clone())
                && let Ok(analysis) = self.analysis(&file)
            {
                names.extend(
                    analysis
                        .exports
                        .iter()
                        .filter(|name| *name != "__esModule")
                        .cloned(),
                );
                for specifier in &analysis.reexports {
                    if let Ok((Target::File(path, _), version)) =
                        self.locate(specifier, &file, ResolutionMode::Require)
                    {
                        pending.push(Edition { path, version });
                    }
                }
            }
        }
        names.into_iter().collect()
    }
}

fn javascript(code: String) -> (ModuleType, ModuleSourceCode) {
    (
        ModuleType::JavaScript,
        ModuleSourceCode::String(code.into()),
    )
}

/// Stands for the file of code that has none.
fn unnamed_file() -> PathBuf {
    env::current_dir()
        .unwrap_or_else(|_| PathBuf::from("/"))
        .join("[eval]")
}

/// The first line of `file` that quotes `specifier`.
fn line_of(specifier: &str, file: &Path) -> Option<usize> {
    let quoted = ['"', '\'', '`'].map(|quote| format!("{quote}{specifier}{quote}"));
    let index = decode(&fs::read(file).ok()?)
        .lines()
        .position(|line| quoted.iter().any(|quoted| line.contains(quoted)))?;
    Some(index + 1)
}
