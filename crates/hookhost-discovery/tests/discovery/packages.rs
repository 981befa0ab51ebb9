use hookhost_discovery::{ErrorKind, package_entry};
use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn the_entry_is_chosen_as_in_opencode_and_then_some() {
    let nested = json!({ "import": { "types": "./t.d.ts", "default": "./a.js" } });
    for (manifest, files, expected) in [
        (
            json!({ "exports": { "./server": "./a.js" }, "main": "b.js" }),
            "",
            "a.js",
        ),
        (
            json!({ "exports": { "./server": { "default": "./b.js", "import": "./a.js" } } }),
            "",
            "a.js",
        ),
        (
            json!({ "exports": { "./server": nested }, "main": "b.js" }),
            "",
            "b.js",
        ),
        (
            json!({ "exports": { ".": "./a.js" }, "main": "b" }),
            "",
            "b.js",
        ),
        (
            json!({ "exports": { ".": "./a.js" }, "main": "stale.js" }),
            "",
            "a.js",
        ),
        (json!({ "exports": { ".": nested } }), "index.js", "a.js"),
        (
            json!({ "exports": { "require": "./b.js", "import": "./a.js" } }),
            "",
            "a.js",
        ),
        (json!({ "exports": "./a.js" }), "index.js", "index.js"),
        (json!({ "exports": "./a.js" }), "", "a.js"),
        (json!({ "module": "a.js" }), "index.js", "index.js"),
        (json!({ "main": "dist" }), "dist/index.js", "dist/index.js"),
        (json!({}), "index.js", "index.js"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("p/package.json", format!("\u{feff}{manifest}"));
        sandbox.touch("p", &["a.js", "b.js"]);
        sandbox.touch("p", &Vec::from_iter(files.split_terminator(' ')));
        let found = package_entry(sandbox.path("p")).unwrap();
        assert_eq!(found, sandbox.path("p").join(expected), "{manifest}");
    }
}

#[test]
fn a_package_without_a_usable_entry_says_why() {
    for (manifest, kind, cause) in [
        (
            r#"{"main":"../outside.js"}"#,
            ErrorKind::NoEntry,
            "outside the package",
        ),
        (
            r#"{"main":"link.js"}"#,
            ErrorKind::NoEntry,
            "outside the package",
        ),
        (r#"{"main":"dist/a.js"}"#, ErrorKind::NoEntry, "dist/a.js"),
        (
            r#"{"exports":{"./server":"./s.js"},"main":"a.js"}"#,
            ErrorKind::NoEntry,
            "s.js",
        ),
        ("{\n oops", ErrorKind::Syntax, "line 2"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("p/package.json", manifest);
        sandbox.touch(".", &["outside.js", "p/a.js"]);
        sandbox.link("p/link.js", "../outside.js");
        let error = package_entry(sandbox.path("p")).unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(error.to_string().contains(cause), "{error}");
    }
}
