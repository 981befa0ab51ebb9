//! The module system's extension: what `require` asks of Rust.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use deno_core::{Extension, OpState, op2, v8};
use deno_error::JsErrorBox;
use node_resolver::ResolutionMode;
use serde::Serialize;

use super::function::Body;
use super::graph::{Edition, is_local};
use super::id::{ModuleId, View};
use super::kind::FileKind;
use super::resolve::{Target, real_path};
use super::{ModuleError, Modules, builtins, function};
use crate::embedded::{self, scripts};
use crate::vm::sentry;
use crate::vm::state::State;

deno_core::extension!(
    hookhost_modules,
    ops = [
        op_hookhost_resolve,
        op_hookhost_version,
        op_hookhost_is_version_in_use,
        op_hookhost_inspect_file,
        op_hookhost_namespace_url,
        op_hookhost_compile_commonjs,
        op_hookhost_run_script,
        op_hookhost_module_url,
        op_hookhost_find_users,
    ],
    options = { modules: Rc<Modules> },
    middleware = |op| match op.name {
        "op_require_real_path" => op.with_implementation_from(&op_real_path_or_same()),
        _ => op,
    },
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

/// A file in the version that the running plugin was loaded with. `require` knows files only by
/// their paths.
fn edition(scope: &v8::PinScope, modules: &Modules, path: &str) -> Edition {
    let (graph, path) = (modules.graph.lock(), Path::new(path));
    let entry = || {
        let state = scope.get_slot::<Rc<State>>()?;
        let owner = sentry::current_owner(scope).or(state.loading.get())?;
        ModuleId::parse(
            state
                .instances
                .borrow()
                .get(&owner.instance)?
                .entry
                .as_str(),
        )
    };
    let version = match (graph.has_past() && is_local(path)).then(entry).flatten() {
        Some(entry) => graph.version_for(entry.edition(), path),
        None => graph.version(path),
    };
    Edition::new(path, version)
}

/// The path of the file that `require` would load, or the name of a built-in or embedded module.
#[op2]
#[string]
fn op_hookhost_resolve(
    scope: &mut v8::PinScope,
    state: &OpState,
    #[string] specifier: &str,
    #[string] importer: &str,
) -> Result<String, JsErrorBox> {
    let modules = state.borrow::<Rc<Modules>>();
    let importer = edition(scope, modules, importer);
    match modules.locate(specifier, &importer, ResolutionMode::Require) {
        Ok((Target::File(path, _), _)) => Ok(path.to_string_lossy().into_owned()),
        Ok((Target::Builtin(name), _)) => Ok(builtins::embedded(&name).map_or(name, str::to_owned)),
        Err(error) => {
            // Node's module system looks up again the paths that it is given.
            let named = edition(scope, modules, specifier);
            let is_kept = modules.graph.lock().has_content(&named);
            is_kept
                .then(|| specifier.to_owned())
                .ok_or_else(|| error.into())
        }
    }
}

/// Node's module system asks this of each file that it loads, and one that is kept may be gone.
#[op2]
#[string]
fn op_real_path_or_same(#[string] path: String) -> String {
    real_path(Path::new(&path)).map_or(path, |real| real.to_string_lossy().into_owned())
}

#[op2(fast)]
fn op_hookhost_version(scope: &mut v8::PinScope, state: &OpState, #[string] path: &str) -> u32 {
    edition(scope, state.borrow::<Rc<Modules>>(), path).version
}

#[op2(fast)]
fn op_hookhost_is_version_in_use(state: &OpState, #[string] path: &str, version: u32) -> bool {
    let graph = state.borrow::<Rc<Modules>>().graph.lock();
    graph.has(&Edition::new(path, version))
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
fn op_hookhost_inspect_file(
    scope: &mut v8::PinScope,
    state: &OpState,
    #[string] path: &str,
) -> Result<Required, JsErrorBox> {
    let modules = state.borrow::<Rc<Modules>>();
    let file = &edition(scope, modules, path);
    Ok(match FileKind::of(&file.path) {
        FileKind::Data(format) => Required::Json(modules.read_data(file, format)?.to_string()),
        FileKind::Text => Required::Text(modules.read(file)?.text().into_owned()),
        FileKind::Wasm => Required::Text(path.to_owned()),
        _ if modules.analysis(file)?.is_module => Required::Module,
        _ => Required::CommonJs,
    })
}

/// The URL of a module that exports the `namespace` of an ES module, unless importing it now would
/// reach one of the modules that are `running`.
#[op2]
#[string]
fn op_hookhost_namespace_url(
    scope: &mut v8::PinScope,
    state: &OpState,
    #[string] path: &str,
    #[serde] running: Vec<String>,
) -> Result<String, JsErrorBox> {
    let modules = state.borrow::<Rc<Modules>>();
    let id = ModuleId::from(edition(scope, modules, path));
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
    let file = edition(scope, &modules, &path);
    let url = ModuleId::from(file.clone()).to_url()?;
    let script = modules.claim_as(&file, &url)?;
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

/// The URL of a file, in the version that the running plugin uses.
#[op2]
#[string]
fn op_hookhost_module_url(
    scope: &mut v8::PinScope,
    state: &OpState,
    #[string] path: &str,
) -> Result<String, JsErrorBox> {
    let file = edition(scope, state.borrow::<Rc<Modules>>(), path);
    Ok(ModuleId::from(file).to_url()?.into())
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
