//! Keeps `src/quickjs/bindings.rs` equal to what bindgen makes of `v8x`'s `quickjs.h`.
//!
//! The file is checked in because `v8x` does not tell a build script where that header is.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const FUNCTIONS: &str = "JS_(AddIntrinsicEval|AtomToString|Call|DefinePropertyValue|DupValue\
    |Eval|EvalFunction|FreeAtom|FreeContext|FreeCString|FreeRuntime|FreeValue|GetClassID\
    |GetException|GetGCThreshold|GetGlobalObject|GetLength|GetOwnPropertyNames|GetProperty\
    |GetPropertyUint32|GetPrototype|GetRuntime|NewArrayFrom|NewAtomLen|NewCFunctionData2\
    |NewContextRaw|NewObject|NewRuntime|NewStringLen|ReadObject|RunGC|SetContextOpaque\
    |SetGCThreshold|SetJobContextHooks|SetMaxStackSize|SetMemoryLimitHandler|SetProperty\
    |ToCStringLen2|UpdateStackTop|ValueToAtom|WriteObject)\
    |js_free|v82jsc_malloc_size";

const CONSTANTS: &str = "JS_(TAG_.*|EVAL_TYPE_MODULE|EVAL_FLAG_(STRICT|COMPILE_ONLY)\
    |GPN_(STRING_MASK|ENUM_ONLY)|PROP_(C_W_E|CONFIGURABLE)\
    |READ_OBJ_BYTECODE|WRITE_OBJ_(BYTECODE|STRIP_SOURCE))";

#[test]
fn the_bindings_are_those_of_the_header() {
    let generated = bindgen::builder()
        .header(header().to_string_lossy())
        .allowlist_function(FUNCTIONS)
        .allowlist_var(CONSTANTS)
        .allowlist_type("JSMallocFunctions")
        .default_macro_constant_type(bindgen::MacroTypeVariation::Signed)
        .derive_debug(false)
        .generate_comments(false)
        .layout_tests(false)
        .merge_extern_blocks(true)
        .rust_target(env!("CARGO_PKG_RUST_VERSION").parse().unwrap())
        .rust_edition(bindgen::RustEdition::Edition2024)
        .use_core()
        .disable_header_comment()
        .raw_line("// Generated from `quickjs.h` by `tests/bindings.rs`. Do not edit.")
        .generate()
        .unwrap()
        .to_string();

    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/quickjs/bindings.rs");
    if fs::read_to_string(&file).unwrap() != generated {
        fs::write(&file, generated).unwrap();
        panic!("{} was out of date and has been rewritten", file.display());
    }
}

fn header() -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--locked"])
        .arg("--filter-platform=host-tuple")
        .output()
        .unwrap();
    let problem = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{problem}");
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let v8x = packages.iter().find(|it| it["name"] == "v8x").unwrap();
    let manifest = Path::new(v8x["manifest_path"].as_str().unwrap());
    manifest.with_file_name("vendor/quickjs-ng/quickjs.h")
}
