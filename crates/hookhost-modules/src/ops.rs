//! The module system's extension: what `require` asks of Rust.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use deno_core::url::Url;
use deno_core::{Extension, OpState, op2, v8};
use deno_error::JsErrorBox;
use node_resolver::ResolutionMode;
use serde::Serialize;

use crate::embedded::{self, scripts};
use crate::function::Body;
use crate::graph::Edition;
use crate::id::{ModuleId, View};
use crate::kind::FileKind;
use crate::lookup::Target;
use crate::packages::is_local;
use crate::resolve::real_path;
use crate::{ModuleError, Modules, function};

/// Gives the [entry URL](Modules::entry_url) of the plugin whose code is running.
pub type RunningEntry = fn(&v8::PinScope) -> Option<Url>;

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
    ],
    options = { modules: Rc<Modules>, running_entry: RunningEntry },
    middleware = |op| match op.name {
        "op_require_real_path" => op.with_implementation_from(&op_real_path_or_same()),
        _ => op,
    },
    state = |state, options| {
        state.put(options.modules);
        state.put(options.running_entry);
    },
);

/// The ops and scripts of `modules`, which must also be the engine's module loader. It comes before
/// every other extension that has scripts, and puts the `Rc<Modules>` in the op state.
pub fn extension(modules: Rc<Modules>, running_entry: RunningEntry) -> Extension {
    embedded::attach(
        hookhost_modules::init(modules, running_entry),
        scripts!["modules/main.js", "ops.js"],
        scripts!["modules/require.js", "modules/runtime.js"],
    )
}

/// A file in the version that the running plugin was loaded with. `require` knows files only by
/// their paths.
fn edition(scope: &v8::PinScope, state: &OpState, path: &str) -> Edition {
    let (graph, path) = (state.borrow::<Rc<Modules>>().graph.lock(), Path::new(path));
    let entry = || ModuleId::parse(state.borrow::<RunningEntry>()(scope)?.as_str());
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
    let importer = edition(scope, state, importer);
    match modules.locate(specifier, &importer, ResolutionMode::Require) {
        Ok((Target::File(path, _), _)) => Ok(path.to_string_lossy().into_owned()),
        Ok((Target::Builtin(name), _)) => {
            Ok(modules.builtins.embedded(&name).map_or(name, str::to_owned))
        }
        Err(error) => {
            // Node's module system looks up again the paths that it is given.
            let named = edition(scope, state, specifier);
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
    edition(scope, state, path).version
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
    let file = &edition(scope, state, path);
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
    let id = ModuleId::from(edition(scope, state, path));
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
    let file = edition(scope, &state.borrow(), &path);
    let url = ModuleId::from(file.clone()).to_url()?;
    let script = modules.claim_as(&file, &url)?;
    modules.note_loaded(&url, file).is_commonjs = true;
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

/// Runs the script behind one of the stand-ins of [`DenoSources`](crate::DenoSources), and gives its exports.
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
    let compiled = function::compile_builtin(scope, &modules.cache, name, body);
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
    let file = edition(scope, state, path);
    Ok(ModuleId::from(file).to_url()?.into())
}
