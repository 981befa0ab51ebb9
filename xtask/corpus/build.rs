//! Some plugins load native addons.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    hookhost_build::export_node_api();
}
