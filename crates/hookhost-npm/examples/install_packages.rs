//! Installs packages side by side: `cargo run --example install_packages -- CACHE SPEC_OR_FOLDER...`
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::path::Path;

use hookhost_npm::Store;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (cache, wanted) = arguments
        .split_first()
        .ok_or("usage: install_packages CACHE SPEC_OR_FOLDER...")?;
    let mut store = Store::new(cache).env(std::env::vars_os());
    if let Some(home) = std::env::home_dir() {
        store = store.home(home);
    }
    let installs = wanted.iter().map(|wanted| install(&store, wanted));
    futures::future::join_all(installs)
        .await
        .into_iter()
        .collect()
}

async fn install(store: &Store, wanted: &str) -> Result<(), Box<dyn Error>> {
    if Path::new(wanted).is_dir() {
        let changed = store.install_folder(wanted).await?;
        println!(
            "{wanted}: {}",
            if changed { "installed" } else { "up to date" }
        );
    } else {
        let package = store.install(&wanted.parse()?).await?;
        println!(
            "{}@{}: {}",
            package.name,
            package.version,
            package.directory.display()
        );
    }
    Ok(())
}
