#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

/// Node-API, and the parts of libuv that the engine provides to addons.
const SYMBOLS: [&str; 4] = ["napi_*", "node_api_*", "node_module_register", "uv_*"];

/// Makes the calling package's binaries, examples and tests export the functions that native
/// addons call. Only for use in a build script.
#[expect(
    clippy::print_stdout,
    reason = "that is how a build script speaks to Cargo"
)]
pub fn export_node_api() {
    let flag = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => "-Wl,-exported_symbol,_",
        Ok("linux" | "android" | "freebsd" | "openbsd") => "-Wl,--export-dynamic-symbol=",
        _ => return,
    };
    for symbol in SYMBOLS {
        println!("cargo::rustc-link-arg={flag}{symbol}");
    }
}
