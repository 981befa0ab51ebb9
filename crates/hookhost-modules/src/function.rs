//! Compiles the body of a function, keeping its bytecode between runs where that is possible.
//!
//! `v8x` caches the bytecode of modules only. A module's function declarations exist
//! once it is linked, so a strict function can be taken from one that is never evaluated.

use deno_core::v8::{self, script_compiler};

use crate::cache::Cache;
use crate::{scanner, text};

const BUILTIN_PARAMETER: &str = "__bootstrap";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Body {
    Sloppy,
    Strict,
}

/// The function, or else the exception that compiling it raised.
pub(crate) fn compile<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    name: &str,
    parameters: &[&str],
    body: &str,
    kind: Body,
) -> v8::Local<'s, v8::Value> {
    v8::tc_scope!(let scope, scope);
    if kind == Body::Strict {
        let opening = format!("export default function({}) {{", parameters.join(","));
        let (text, _held) = text::for_engine(scanner::module([], false, &[&opening, body, "\n}"]));
        if let Some(function) = through_module(scope, name, &text) {
            return function;
        }
        // A module is stricter still: `await` is no name in it.
        scope.reset();
    }
    directly(scope, name, parameters, body)
        .or_else(|| scope.exception())
        .unwrap_or_else(|| v8::undefined(scope).into())
}

/// `v8x` keeps the last text that was compiled under each name.
pub(crate) fn forget_text(scope: &mut v8::PinScope, name: &str) {
    v8::tc_scope!(let scope, scope);
    directly(scope, name, &[], "");
}

/// Like [`compile`], for one of Deno's scripts.
#[cfg_attr(not(feature = "quickjs"), expect(unused_variables))]
pub(crate) fn compile_builtin<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    cache: &Cache,
    name: &str,
    body: &str,
) -> v8::Local<'s, v8::Value> {
    #[cfg(feature = "quickjs")]
    if let Some(function) = through_bytecode(scope, cache, name, body) {
        return function;
    }
    compile(scope, name, &[BUILTIN_PARAMETER], body, Body::Strict)
}

/// Node's API is some 150 scripts, and `v8x` would spend as long scanning their text as it
/// takes to run them.
#[cfg(feature = "quickjs")]
fn through_bytecode<'s>(
    scope: &v8::PinScope<'s, '_>,
    cache: &Cache,
    name: &str,
    body: &str,
) -> Option<v8::Local<'s, v8::Value>> {
    use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

    let realm = hookhost_backend::quickjs::Realm::of(scope);
    let origin = format!("{name} {}", v8::V8::get_version());
    let key = xxh3_128_with_seed(body.as_bytes(), xxh3_64(origin.as_bytes()));
    let cached = cache.get(key).and_then(|bytecode| realm.run(&bytecode));
    let function = cached.or_else(|| {
        let source = format!("(function({BUILTIN_PARAMETER}) {{{body}\n}})");
        let bytecode = realm.compile(name, source)?;
        cache.insert(key, &bytecode);
        realm.run(&bytecode)
    });
    Some(function?.to_local(scope))
}

fn through_module<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    name: &str,
    text: &str,
) -> Option<v8::Local<'s, v8::Value>> {
    let mut source = source(scope, name, text, true)?;
    let module = script_compiler::compile_module(scope, &mut source)?;
    module.instantiate_module(scope, no_imports)?;
    let namespace = module.get_module_namespace().to_object(scope)?;
    let default = v8::String::new(scope, "default")?;
    namespace
        .get(scope, default.into())
        .filter(|value| value.is_function())
}

fn directly<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    name: &str,
    parameters: &[&str],
    body: &str,
) -> Option<v8::Local<'s, v8::Value>> {
    let mut source = source(scope, name, body, false)?;
    let parameters: Vec<_> = parameters
        .iter()
        .map(|name| v8::String::new(scope, name))
        .collect::<Option<_>>()?;
    let options = script_compiler::CompileOptions::NoCompileOptions;
    script_compiler::compile_function(
        scope,
        &mut source,
        &parameters,
        &[],
        options,
        script_compiler::NoCacheReason::NoReason,
    )
    .map(Into::into)
}

fn source(
    scope: &mut v8::PinScope,
    name: &str,
    text: &str,
    is_module: bool,
) -> Option<script_compiler::Source> {
    let name = v8::String::new(scope, name)?;
    let origin = v8::ScriptOrigin::new(
        scope,
        name.into(),
        0,
        0,
        false,
        -1,
        None,
        false,
        false,
        is_module,
        None,
    );
    Some(script_compiler::Source::new(
        v8::String::new(scope, text)?,
        Some(&origin),
    ))
}

fn no_imports<'s>(
    _: v8::Local<'s, v8::Context>,
    _: v8::Local<'s, v8::String>,
    _: v8::Local<'s, v8::FixedArray>,
    _: v8::Local<'s, v8::Module>,
) -> Option<v8::Local<'s, v8::Module>> {
    None
}
