use hookhost_bus::patch_paths;

#[test]
fn every_escape_that_git_writes_is_read() {
    let quoted = r#"\a\b\t\n\v\f\r\"\\\303\251"#;
    let diff = format!("--- \"a/{quoted}\"\n+++ \"b/{quoted}\"\n");
    assert_eq!(patch_paths(&diff), ["\x07\x08\t\n\x0b\x0c\r\"\\\u{e9}"]);
}
