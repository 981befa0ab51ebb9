//! Values in `$` scripts. The input is a script, a `%%` line, and the value to put at each `@@`.
//! Scripts are parsed, never run.

#![no_main]

use hookhost_context::Script;

const MARKER: char = '\u{e000}';

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (template, value) = input.split_once("\n%%\n").unwrap_or((input, ""));
    if value.contains('\0') {
        return assert!(arguments("run @@", value).is_err());
    }
    a_value_is_exactly_one_argument(value);
    if !template.contains(MARKER) {
        a_value_cannot_change_a_script(template, value);
    }
});

fn arguments(template: &str, value: &str) -> Result<Option<Vec<String>>, String> {
    let mut sources = template.split("@@");
    let first = Script::new().source(sources.next().unwrap_or_default());
    let script = sources.fold(first, |script, source| script.text(value).source(source));
    script.arguments().map_err(|error| error.to_string())
}

fn a_value_is_exactly_one_argument(value: &str) {
    for template in ["run @@ end", "run \"@@\" end", "run '@@' end"] {
        let found = arguments(template, value).unwrap().unwrap();
        assert_eq!(found, ["run", value, "end"]);
    }
    let found = arguments("@@ --name=@@.txt", value).unwrap().unwrap();
    assert_eq!(found, [value, &format!("--name={value}.txt")]);
}

/// Whatever surrounds it, a value has the effect of an inert character in its place.
fn a_value_cannot_change_a_script(template: &str, value: &str) {
    // As in Bun, `~` means the home folder if a value goes on with a slash.
    let slash = if value.starts_with('/') { "/" } else { "" };
    let inert = format!("{slash}{MARKER}");
    let mut expected = arguments(template, &inert);
    for argument in expected.iter_mut().flatten().flatten() {
        *argument = argument.replace(&inert, value);
    }
    match (arguments(template, value), expected) {
        (Ok(found), Ok(expected)) => assert_eq!(found, expected),
        (found, expected) => assert_eq!(found.is_err(), expected.is_err()),
    }
}
