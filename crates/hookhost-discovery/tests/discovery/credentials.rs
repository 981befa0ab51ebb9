//! Credentials in a tarball or git address reach the installer, and no text.

use hookhost_discovery::Source;
use miette::Diagnostic;
use serde_json::json;

use crate::sandbox::{Sandbox, ids};

#[test]
fn a_source_is_shown_without_them() {
    #[rustfmt::skip]
    let cases = [
        ("https://u:SECRET@example.com/a.tgz", "https://***@example.com/a.tgz"),
        ("https://example.com/a.tgz?token=SECRET", "https://example.com/a.tgz?***"),
        ("n@git+https://SECRET@example.com/b.git#v1", "n@git+https://***@example.com/b.git#v1"),
        ("https://u:SECRET/x@example.com/c.tgz", "https://***@example.com/c.tgz"),
        ("https://u:SECRET?x@example.com/d.tgz", "https://***"),
        ("https:u:SECRET@example.com/e.tgz", "https:***@example.com/e.tgz"),
        ("git+ssh://git@example.com:u/f.git", "git+ssh://git@example.com:u/f.git"),
        ("https://example.com:8/@s/g/-/g.tgz", "https://example.com:8/@s/g/-/g.tgz"),
        ("@scope/h@^1", "@scope/h@^1"),
    ];
    let specs = cases.map(|(spec, _)| spec);
    let config = json!({ "plugin": specs }).to_string();
    let plan = Sandbox::new().load(config).unwrap();
    for (index, (spec, shown)) in cases.into_iter().enumerate() {
        let source = &plan.plugins[index].source;
        assert_eq!(source.to_string(), shown);
        assert_eq!(*source, Source::Package(spec.into()));
    }
    assert_eq!(plan.config["plugin"], json!(specs));
    assert!(!format!("{:?} {:?}", ids(&plan), plan.plugins).contains("SECRET"));
}

#[test]
fn an_error_does_not_quote_them() {
    let is_quoted = |url: &str| {
        let error = Sandbox::new().load(format!(r#"{{"$schema": "{url}", "plugin": ["a@1" 7]}}"#));
        error.unwrap_err().source_code().is_some()
    };
    assert!(is_quoted("https://example.com/a.json"));
    assert!(!is_quoted("https://u:SECRET@example.com/a.json"));
}
