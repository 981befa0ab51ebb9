//! Links the command so that it starts quickly and plugins can load native addons.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    hookhost_build::export_node_api();

    // In a position-independent program, the loader patches several hundred thousand of the
    // engine's pointers at every start. That would be most of the time that `hook` takes.
    let target = ["CARGO_CFG_TARGET_OS", "CARGO_CFG_TARGET_ENV"]
        .map(|name| env::var(name).unwrap_or_default());
    if target == ["linux", "gnu"] {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
