//! Package specs. The input is one spec.

#![no_main]

use std::path::{Component, Path};

use spec::{PackageSpec, Source};

// Included alone, because the rest of its crate brings an HTTP and TLS stack to compile.
#[allow(dead_code)]
#[path = "../../crates/hookhost-npm/src/spec.rs"]
mod spec;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let spec = match text.parse::<PackageSpec>() {
        Ok(spec) => spec,
        Err(error) => return assert!(!error.to_string().contains(char::is_control)),
    };

    if let Some(name) = spec.name() {
        stays_below_node_modules(name);
    }
    match &spec.source {
        Source::Registry { package, .. } => stays_below_node_modules(package),
        Source::Git(address) => assert!(!address.starts_with('-')),
        Source::Tarball(url) => assert!(matches!(url.scheme(), "http" | "https")),
        Source::Path(path) => assert!(!path.as_os_str().is_empty()),
    }
    a_password_never_shows(&spec);
    it_survives_a_manifest(spec);
});

fn stays_below_node_modules(name: &str) {
    let parts: Vec<_> = Path::new(name).components().collect();
    assert!(parts.iter().all(|it| matches!(it, Component::Normal(_))));
    assert_eq!(parts.len(), if name.starts_with('@') { 2 } else { 1 });
    assert!(!name.starts_with('-') && !name.contains(['\\', '%', '?', '#']));
}

/// Judged by the URL parser that the download will use.
fn a_password_never_shows(spec: &PackageSpec) {
    const SECRET: &str = "hunter2";
    if let Source::Tarball(url) = &spec.source
        && url.password() == Some(SECRET)
    {
        let shown = format!("{spec} {spec:?}");
        let leak = format!(":{SECRET}@");
        let elsewhere = format!("{}{:?}", url.path(), url.fragment()).contains(&leak);
        assert!(elsewhere || !shown.contains(&leak), "{shown}");
    }
}

/// An install writes the spec into a `package.json`, which must mean the same when it is read.
fn it_survives_a_manifest(spec: PackageSpec) {
    let spec = spec.relative_to(Path::new("/project"));
    let requirement = spec.requirement();
    // Percent-encoding can push a URL past the length limit.
    if requirement.len() < 1800 {
        let read = PackageSpec::dependency(spec.name().unwrap_or("plugin"), &requirement).unwrap();
        assert!(
            read.source == spec.source,
            "{requirement:?} changed meaning"
        );
    }
}
