//! The module system's extension: what `require` asks of Rust.

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use deno_core::url::Url;
use deno_core::{Extension, FastString, OpState, op2, v8};
use deno_error::JsErrorBox;
use deno_resolver::npm::{DenoInNpmPackageChecker, NpmResolver};
use deno_runtime::deno_node::{NodeExtInitServices, NodeRequireLoader};
use deno_runtime::deno_permissions::PermissionsContainer;
use node_resolver::ResolutionMode;
use node_resolver::errors::PackageJsonLoadError;
use serde::Serialize;
use sys_traits::impls::RealSys;

use super::id::{ModuleId, View};
use super::loader::FileKind;
use super::resolve::Target;
use super::{Modules, builtins, function, glue};
use crate::embedded::{self, scripts};

deno_core::extension!(
    hookhost_modules,
    ops = [
        op_hookhost_resolve,
        op_hookhost_version,
        op_hookhost_inspect_file,
        op_hookhost_compile_commonjs,
        op_hookhost_compile_script,
    ],
    options = { modules: Rc<Modules> },
    state = |state, options| state.put(options.modules),
);

pub(crate) fn extension(modules: Rc<Modules>) -> Extension {
    embedded::attach(
        hookhost_modules::init(modules),
        scripts!["modules/main.js", "ops.js"],
        scripts!["modules/require.js", "modules/runtime.js"],
    )
}

/// The path of the file that `require` would load, or the name of a built-in or embedded module.
#[op2]
#[string]
fn op_hookhost_resolve(
    state: &OpState,
    #[string] specifier: &str,
    #[string] importer: &str,
) -> Result<String, JsErrorBox> {
    let modules = state.borrow::<Rc<Modules>>();
    Ok(
        match modules.locate(specifier, Path::new(importer), ResolutionMode::Require)? {
            Target::File(path, _) => path.to_string_lossy().into_owned(),
            Target::Builtin(name) => builtins::embedded(&name).map_or(name, str::to_owned),
        },
    )
}

#[op2(fast)]
fn op_hookhost_version(state: &OpState, #[string] path: &str) -> u32 {
    state
        .borrow::<Rc<Modules>>()
        .graph
        .borrow()
        .version(Path::new(path))
}

/// How `require` gets the exports of a file.
#[derive(Serialize)]
#[serde(tag = "kind", content = "value", rename_all = "lowercase")]
enum Required {
    CommonJs,
    /// The URL of a module that exports the file's `namespace`.
    Module(Url),
    Json(String),
    Text(String),
}

#[op2]
#[serde]
fn op_hookhost_inspect_file(state: &OpState, #[string] path: &str) -> Result<Required, JsErrorBox> {
    let modules = state.borrow::<Rc<Modules>>();
    let path = Path::new(path);
    Ok(match FileKind::of(path, None)? {
        FileKind::Json => {
            Required::Json(glue::parse_json(path, &modules.read(path)?.text())?.to_string())
        }
        FileKind::Text => Required::Text(modules.read(path)?.text().into_owned()),
        FileKind::Wasm => Required::Text(path.to_string_lossy().into_owned()),
        _ if modules.analysis(path)?.is_module => Required::Module(
            ModuleId {
                view: View::Namespace,
                ..modules.id(path.to_owned())
            }
            .to_url()?,
        ),
        _ => Required::CommonJs,
    })
}

/// The function that runs a CommonJS file, or the exception that compiling it raised.
#[op2(reentrant)]
fn op_hookhost_compile_commonjs<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    state: Rc<RefCell<OpState>>,
    #[string] path: String,
) -> Result<v8::Local<'s, v8::Value>, JsErrorBox> {
    const PARAMETERS: [&str; 5] = ["exports", "require", "module", "__filename", "__dirname"];
    let modules = state.borrow().borrow::<Rc<Modules>>().clone();
    let id = modules.id(PathBuf::from(path));
    let url = id.to_url()?;
    let script = modules.claim_as(&id.path, &url)?;
    Ok(function::compile(
        scope,
        url.as_str(),
        &PARAMETERS,
        &script.code,
        script.analysis.is_strict,
    ))
}

/// The same for the script behind one of [`builtins::DENO_SCRIPTS`].
#[op2(reentrant)]
fn op_hookhost_compile_script<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    index: u32,
) -> Result<v8::Local<'s, v8::Value>, JsErrorBox> {
    let (name, body) = deno_snapshots::RESIDUAL_LAZY_JS
        .get(index as usize)
        .ok_or_else(|| JsErrorBox::range_error("no such script"))?;
    Ok(function::compile(scope, name, &["__bootstrap"], body, true))
}

impl Modules {
    /// What Deno's Node APIs need. `require` itself is ours: see `js/modules/require.js`.
    pub(crate) fn node_services(
        self: &Rc<Self>,
    ) -> NodeExtInitServices<DenoInNpmPackageChecker, NpmResolver<RealSys>, RealSys> {
        NodeExtInitServices {
            node_require_loader: self.clone(),
            node_resolver: self.resolver.deno.clone(),
            pkg_json_resolver: self.resolver.manifest_reader.clone(),
            sys: RealSys,
        }
    }
}

impl NodeRequireLoader for Modules {
    fn ensure_read_permission<'a>(
        &self,
        _: &mut PermissionsContainer,
        path: Cow<'a, Path>,
    ) -> Result<Cow<'a, Path>, JsErrorBox> {
        Ok(path)
    }

    fn load_text_file_lossy(&self, path: &Path) -> Result<FastString, JsErrorBox> {
        Ok(self.read(path)?.text().into_owned().into())
    }

    fn is_maybe_cjs(&self, url: &Url) -> Result<bool, PackageJsonLoadError> {
        let analysis = ModuleId::parse(url.as_str()).and_then(|id| self.analysis(&id.path).ok());
        Ok(analysis.is_none_or(|analysis| !analysis.is_module))
    }

    fn is_maybe_cjs_from_require(&self, url: &Url) -> Result<bool, PackageJsonLoadError> {
        self.is_maybe_cjs(url)
    }
}
