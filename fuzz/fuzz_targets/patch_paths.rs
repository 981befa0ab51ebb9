//! The files that a patch touches. The input is a patch, a `%%` line, and a file's name.

#![no_main]

use std::collections::HashSet;

use hookhost_bus::patch_paths;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (patch, name) = input.split_once("\n%%\n").unwrap_or((input, ""));

    let paths = patch_paths(patch);
    assert!(paths.iter().all(|path| !path.is_empty()));
    assert_eq!(paths.iter().collect::<HashSet<_>>().len(), paths.len());
    if !patch.contains('\r') {
        assert_eq!(patch_paths(&patch.replace('\n', "\r\n")), paths);
    }

    if !name.is_empty() {
        a_quoted_name_comes_back(name);
    }
    let is_plain = |c: char| !c.is_whitespace() && c != '\u{feff}';
    if name.starts_with(is_plain) && name.ends_with(is_plain) && !name.contains('\n') {
        nothing_hides_a_header(patch, name);
        added_lines_name_no_file(patch, name);
    }
});

fn nothing_hides_a_header(noise: &str, name: &str) {
    for header in ["Add File", "Update File", "Delete File", "Move to"] {
        let patch = format!("*** Begin Patch\n{noise}\n*** {header}: {name}\n{noise}");
        assert!(patch_paths(&patch).iter().any(|path| path == name));
    }
}

fn added_lines_name_no_file(content: &str, name: &str) {
    let added = content.replace('\n', "\n+");
    let patch = format!("*** Begin Patch\n*** Add File: {name}\n+{added}\n*** End Patch");
    assert_eq!(patch_paths(&patch), [name]);
}

/// Quoted as git does it.
fn a_quoted_name_comes_back(name: &str) {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte) - 7])),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    let quoted: String = name.bytes().map(escape).collect();
    let diff = format!("--- \"a/{quoted}\"\n+++ \"b/{quoted}\"\n@@ -1 +1 @@\n-old\n+new\n");
    assert_eq!(patch_paths(&diff), [name]);
}
