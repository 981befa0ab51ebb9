use std::path::{Component, Path};

use hookhost_npm::PackageSpec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::world::spec;

#[test]
fn every_form_parses_to_its_name() {
    for (text, name) in [
        ("plain", Some("plain")),
        ("Old.js@", Some("Old.js")),
        ("@scope/name", Some("@scope/name")),
        ("@scope/name@>=1.2 <2 || 3.x", Some("@scope/name")),
        ("name@next", Some("name")),
        ("npm:name@1", Some("name")),
        ("alias@npm:@scope/name@^1", Some("alias")),
        ("git@1.0.0", Some("git")),
        ("name@https://example.com/@scope/p.tgz", Some("name")),
        ("name@file:../p", Some("name")),
        ("name@user/repo#v1", Some("name")),
        ("https://example.com/p@1.tgz", None),
        ("file:///tmp/p.tgz", None),
        ("./p.tgz", None),
        ("p-1.0.0.tgz", None),
        ("github:user/repo", None),
        ("user/repo", None),
        ("git@example.com:user/repo.git", None),
        ("git+ssh://git@example.com/repo.git#main", None),
    ] {
        assert_eq!(spec(text).name(), name, "{text}");
        assert_eq!(spec(text).to_string(), text);
    }
}

#[test]
fn paths_and_options_in_disguise_are_refused() {
    let long = "a".repeat(3000);
    for text in [
        "",
        ".",
        "..",
        "@",
        "@scope",
        "@scope/..",
        "@../name",
        "@a/b/c",
        "a b",
        "a\0",
        "~/x.js",
        "node_modules",
        "--registry=x",
        "-g",
        "name@--force",
        "name@a b",
        "alias@npm:../x",
        "a@npm:a@npm:b@1 || 2",
        "a@npm:a@b.tgz",
        "name@workspace:*",
        "name@file:///a%19b",
        "name@file:///a%FF",
        "name@file:a /.",
        "git+ext::sh",
        "git+ssh://-oProxyCommand=x/y",
        "git+ssh://%2DoProxyCommand=x/y",
        "github:user/repo#--upload-pack=x",
        &long,
    ] {
        assert!(text.parse::<PackageSpec>().is_err(), "{text:?} parsed");
    }
}

#[test]
fn credentials_are_never_shown() {
    let parsed = spec("p@https://user:hunter2@example.com/p.tgz?token=hunter2");
    let refused = "-p@https://user:hunter2@example.com/p.tgz"
        .parse::<PackageSpec>()
        .unwrap_err();
    assert!(!format!("{parsed} {parsed:?} {refused} {refused:?}").contains("hunter2"));
    let query = spec("p@https://example.com?user=a@example.com&token=hunter2");
    assert!(!query.to_string().contains("hunter2"), "{query}");
    let slashed = "https://user:hunter2/x@example.com/p.tgz".parse::<PackageSpec>();
    assert!(!slashed.unwrap_err().to_string().contains("hunter2"));
    for slashes in ["", "/", "///", "\\\\"] {
        let odd = spec(&format!("p@https:{slashes}user:hunter2@example.com/p.tgz"));
        assert!(!odd.to_string().contains("hunter2"), "{odd}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_name_is_always_a_plain_relative_path(text in r"(a|b|1|1\.2\.3|18446744073709551615|@|@|/|\\|\.\.|\.|-|:|#|\^|~|>|\*|\|\|| |é|npm:|file:|git\+ssh://|https://){0,8}") {
        if let Ok(spec) = text.parse::<PackageSpec>() && let Some(name) = spec.name() {
            prop_assert!(Path::new(name).components().all(|part| matches!(part, Component::Normal(_))));
            prop_assert!(!name.is_empty() && !name.starts_with('-') && !name.contains('\\'));
        }
    }
}
