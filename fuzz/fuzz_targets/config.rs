//! Config parsing with substitution. The input is a config, a `%%` line, and a value.

#![no_main]

use std::sync::LazyLock;

use hookhost_discovery::{Discovery, Environment, Error};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

static HOME: LazyLock<TempDir> = LazyLock::new(|| {
    let home = TempDir::new().unwrap();
    std::fs::create_dir(home.path().join(".git")).unwrap();
    home
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, value) = input.split_once("\n%%\n").unwrap_or((input, ""));
    // Only the scratch folder's files may be read.
    let mut files = text.split("{file:").skip(1);
    if files.any(|rest| !rest.starts_with("value}") && !rest.starts_with("missing}")) {
        return;
    }
    std::fs::write(HOME.path().join("value"), value).unwrap();

    let result = load(text, value);
    errors_point_into_the_text(text, &result);
    plain_json_means_what_it_says(text, &result);
    a_bom_and_a_comment_change_nothing(text, value, &result);
    a_value_stays_text(value);
});

fn load(text: &str, value: &str) -> Result<Value, Error> {
    let environment = Environment::with_home(HOME.path())
        .with_var("OPENCODE_CONFIG_CONTENT", text)
        // Entries are checked, but their paths are not followed.
        .with_var("OPENCODE_PURE", "1")
        .with_var("V", value);
    let plan = Discovery::new(HOME.path()).environment(environment).run()?;
    Ok(plan.config)
}

fn errors_point_into_the_text(text: &str, result: &Result<Value, Error>) {
    if let Err(error) = result {
        let (line, column) = error.position().expect("an error has a place");
        let line = text.split('\n').nth(line - 1).expect("the line exists");
        assert!(column <= line.chars().count() + 1, "{error}");
    }
}

fn plain_json_means_what_it_says(text: &str, result: &Result<Value, Error>) {
    let Ok(plain) = serde_json::from_str::<Map<String, Value>>(text) else {
        return;
    };
    let has_entries = plain.contains_key("plugin") || plain.contains_key("plugins");
    if !has_entries && !text.contains("{env:") && !text.contains("{file:") {
        let config = result.as_ref().expect("JSON is a valid config");
        for (key, value) in plain {
            assert_eq!(config[key], value);
        }
    }
}

fn a_bom_and_a_comment_change_nothing(text: &str, value: &str, result: &Result<Value, Error>) {
    if text.is_empty() || text.starts_with('\u{feff}') {
        return;
    }
    let dressed = load(&format!("\u{feff}// \"{{file:missing}} [\r\n{text}"), value);
    match (result, dressed) {
        (Ok(plain), Ok(dressed)) => assert_eq!(*plain, dressed),
        (Err(plain), Err(dressed)) => {
            let (line, column) = plain.position().unwrap();
            // A config with no value in it is faulted at its very start.
            let places = [Some((line + 1, column)), Some((1, 1))];
            assert!(places.contains(&dressed.position()), "{plain} / {dressed}");
            assert_eq!(plain.fix(), dressed.fix());
        }
        (plain, dressed) => panic!("{plain:?} became {dressed:?}"),
    }
}

fn a_value_stays_text(value: &str) {
    let text = r#"{ "it": { "k{env:V}": ["<{env:V}>", "{file:value}"] }, "bare": {env:V} }"#;
    let config = load(text, value).unwrap();
    let in_file = value.strip_prefix('\u{feff}').unwrap_or(value).trim();
    let expected = json!({ format!("k{value}"): [format!("<{value}>"), in_file] });
    assert_eq!(config["it"], expected);
    match &config["bare"] {
        Value::String(text) => assert_eq!(text, value),
        other => assert!(!other.is_array() && !other.is_object()),
    }
}
