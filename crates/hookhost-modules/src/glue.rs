//! The text of each module as the engine gets it: a file's own code, or a few generated lines that
//! present something else as an ES module.

use std::fmt::Write;

use deno_core::url::Url;
use serde_json::{Value, json};

use crate::analysis::COMMONJS_NAMES;
use crate::builtins::RUNTIME;
use crate::compile::CompiledFile;
use crate::{request, scanner};

/// The engine limits the variables of one module. Keys past this are on the default export only.
const MAX_JSON_EXPORTS: usize = 10_000;

/// The last such comment counts. `deno_core` would keep a map in an earlier one for ever, and give
/// its lines with the name of this file.
const NO_INLINE_MAP: &str = "\n//# sourceMappingURL=none";

/// An ES module's own code, with Bun's `import.meta`, `require`, `__dirname` and `__filename`.
pub(crate) fn module(script: &CompiledFile, url: &Url) -> String {
    let analysis = &script.analysis;
    let url = json!(url);
    let mut prelude =
        format!(r#"import * as __hookhost from "{RUNTIME}";__hookhost.begin({url});"#);
    if analysis.uses_import_meta || !analysis.free_names.is_empty() {
        prelude.push_str("__hookhost.completeMeta(import.meta);");
    }
    for (name, property) in COMMONJS_NAMES {
        if analysis.free_names.contains(name) {
            let _ = write!(prelude, "var {name} = import.meta.{property};");
        }
    }
    let requests = analysis
        .requests
        .iter()
        .map(|request| request.specifier.as_str());
    scanner::module(
        [RUNTIME].into_iter().chain(requests),
        analysis.top_level_await,
        &[
            &prelude,
            &script.code,
            &format!("\n;__hookhost.end({url});{NO_INLINE_MAP}"),
        ],
    )
}

/// Exports `names` from the CommonJS module at the same path.
pub(crate) fn commonjs_exports(names: &[String], keep_whole: bool) -> String {
    let mut body = format!(
        r#"import {{commonJsExports}} from "{RUNTIME}";const values = commonJsExports(import.meta, {keep_whole}, {});"#,
        json!(names)
    );
    for (index, name) in names.iter().enumerate() {
        export(&mut body, index, name, format_args!("values[{index}]"));
    }
    scanner::module([RUNTIME], false, &[&body])
}

/// `import()` waits for a module that exports `then`, and yields what that passes on: here a
/// namespace that is made once the CommonJS module has run and all its exports are known.
pub(crate) fn commonjs_namespace(keep_whole: bool) -> String {
    let body = format!(
        r#"import {{commonJsNamespace}} from "{RUNTIME}";const namespace = commonJsNamespace(import.meta, {keep_whole});export const then = (resolve) => resolve(namespace);"#
    );
    scanner::module([RUNTIME], false, &[&body])
}

/// Exports the namespace of the ES module at `url`.
pub(crate) fn namespace(url: &str) -> String {
    let specifier = request::encode(url, None);
    scanner::module(
        [&*specifier],
        false,
        &[&format!(r#"export * as namespace from "{specifier}";"#)],
    )
}

/// Passes on the exports of an embedded module.
pub(crate) fn gateway(module: &str) -> String {
    let body = format!(
        r#"import * as all from "{module}";export * from "{module}";export default all.default ?? all;"#
    );
    scanner::module([module], false, &[&body])
}

pub(crate) fn default_string(value: &str) -> String {
    scanner::module([], false, &[&format!("export default {};", json!(value))])
}

pub(crate) fn json(value: &Value) -> String {
    let mut body = format!(
        "const data = JSON.parse({});export default data;",
        json!(value.to_string())
    );
    let keys = value
        .as_object()
        .into_iter()
        .flat_map(|object| object.keys());
    for (index, key) in keys
        .filter(|key| *key != "default")
        .take(MAX_JSON_EXPORTS)
        .enumerate()
    {
        export(&mut body, index, key, format_args!("data[{}]", json!(key)));
    }
    scanner::module([], false, &[&body])
}

fn export(body: &mut String, index: usize, name: &str, value: std::fmt::Arguments) {
    let _ = write!(
        body,
        "const _{index} = {value};export {{_{index} as {}}};",
        json!(name)
    );
}
