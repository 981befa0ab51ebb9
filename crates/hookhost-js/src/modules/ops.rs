//! The module system's extension: what `require` asks of Rust.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use deno_core::{Extension, OpState, op2, v8};
use deno_error::JsErrorBox;
use node_resolver::ResolutionMode;
use serde::Serialize;

use super::function::Body;
use super::id::{ModuleId, View};
use super::kind::FileKind;
use super::resolve::Target;
use super::{ModuleError, Modules, builtins, function};
use crate::embedded::{self, scripts};
use crate::vm::state::State;

deno_core::extension!(
    hookhost_modules,
    ops = [
        op_hookhost_resolve,
        op_hookhost_version,
        op_hookhost_inspect_file,
        op_hookhost_namespace_url,
        op_hookhost_compile_commonjs,
        op_hookhost_run_script,
        op_hookhost_module_url,
        op_hookhost_find_users,
    ],
    options = { modules: Rc<Modules> },
    state = |state, options| state.put(options.modules),
);

pub(crate) fn extension(modules: Rc<Modules>) -> Extension {
    embedded::attach(
        hookhost_modules::init(modules),
        scripts!["modules/main.js", "ops.js"],
        scripts![
            "modules/require.js",
            "modules/runtime.js",
            "modules/tenants.js"
        ],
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
    Module,
    Json(String),
    Text(String),
}

#[op2]
#[serde]
fn op_hookhost_inspect_file(state: &OpState, #[string] path: &str) -> Result<Required, JsErrorBox> {
    let modules = state.borrow::<Rc<Modules>>();
    let path = Path::new(path);
    Ok(match FileKind::of(path) {
        FileKind::Data(format) => Required::Json(modules.read_data(path, format)?.to_string()),
        FileKind::Text => Required::Text(modules.read(path)?.text().into_owned()),
        FileKind::Wasm => Required::Text(path.to_string_lossy().into_owned()),
        _ if modules.analysis(path)?.is_module => Required::Module,
        _ => Required::CommonJs,
    })
}

/// The URL of a module that exports the `namespace` of an ES module, unless importing it now would
/// reach one of the modules that are `running`.
#[op2]
#[string]
fn op_hookhost_namespace_url(
    state: &OpState,
    #[string] path: String,
    #[serde] running: Vec<String>,
) -> Result<String, JsErrorBox> {
    let modules = state.borrow::<Rc<Modules>>();
    let id = modules.id(PathBuf::from(path));
    let mut cycles = modules.cycles.borrow_mut();
    cycles.begin_require(&running);
    if cycles.is_in_progress(id.to_url()?.as_str()) {
        return Err(ModuleError::Cycle { path: id.path }.into());
    }
    Ok(ModuleId {
        view: View::Namespace,
        ..id
    }
    .to_url()?
    .into())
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
    let kind = if script.analysis.is_strict {
        Body::Strict
    } else {
        Body::Sloppy
    };
    Ok(function::compile(
        scope,
        url.as_str(),
        &PARAMETERS,
        &script.code,
        kind,
    ))
}

/// Runs the script behind one of [`builtins::DENO_SCRIPTS`], and gives its exports.
#[op2(reentrant)]
fn op_hookhost_run_script<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    state: Rc<RefCell<OpState>>,
    index: u32,
    bootstrap: v8::Local<'s, v8::Value>,
) -> Result<v8::Local<'s, v8::Value>, JsErrorBox> {
    let (name, body) = deno_snapshots::RESIDUAL_LAZY_JS
        .get(index as usize)
        .ok_or_else(|| JsErrorBox::range_error("no such script"))?;
    let modules = state.borrow().borrow::<Rc<Modules>>().clone();
    let compiled = function::compile_builtin(scope, modules.cache(), name, body);
    let nothing = v8::undefined(scope).into();
    Ok(match compiled.try_cast::<v8::Function>() {
        Ok(script) => script.call(scope, nothing, &[bootstrap]).unwrap_or(nothing),
        Err(_) => scope.throw_exception(compiled),
    })
}

/// The URL of the current version of a file.
#[op2]
#[string]
fn op_hookhost_module_url(state: &OpState, #[string] path: String) -> Result<String, JsErrorBox> {
    let id = state.borrow::<Rc<Modules>>().id(PathBuf::from(path));
    Ok(id.to_url()?.into())
}

/// For each module, a loaded plugin that uses it, or else zero.
#[op2]
#[serde]
fn op_hookhost_find_users(state: &OpState, #[serde] urls: Vec<String>) -> Vec<u32> {
    let instances = state.borrow::<Rc<State>>().instances.borrow();
    let entries: Vec<_> = instances
        .iter()
        .map(|(id, instance)| (id.0, instance.entry.clone()))
        .collect();
    let users = state.borrow::<Rc<Modules>>().find_users(&urls, &entries);
    users.into_iter().map(Option::unwrap_or_default).collect()
}
