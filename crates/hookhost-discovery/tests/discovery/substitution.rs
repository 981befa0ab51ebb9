use hookhost_discovery::ErrorKind;
use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn variables_fill_keys_strings_and_bare_values() {
    let sandbox = Sandbox::new()
        .var("NAME", "a")
        .var("PORT", "80")
        .var("ON", "true");
    let config = r#"{ "it": {
        "{env:NAME}": "\t{env:NAME}-{env:UNSET}-{env:PORT}",
        "bare": [{env:PORT}, {env:ON}, {env:NAME}, "{env:PORT}"],
        "not": ["{env:}", "{env:NAME", "\u007benv:NAME}"]
    } }"#;
    let expected = json!({
        "a": "\ta--80",
        "bare": [80, true, "a", "80"],
        "not": ["{env:}", "{env:NAME", "{env:NAME}"],
    });
    assert_eq!(sandbox.load(config).unwrap().config["it"], expected);
}

#[test]
fn a_value_cannot_extend_the_config() {
    for value in [
        r#"", "plugin": ["evil"], "x": ""#,
        r#"{"plugin":["evil"]}"#,
        "{file:x}\\\n",
    ] {
        let sandbox = Sandbox::new().var("V", value);
        let plan = sandbox.load(r#"{"a":"{env:V}","b":{env:V}}"#).unwrap();
        assert_eq!([&plan.config["a"], &plan.config["b"]], [value, value]);
        assert_eq!(plan.plugins, []);
    }
}

#[test]
fn files_are_trimmed_and_not_expanded_again() {
    let sandbox = Sandbox::new().var("V", "key");
    sandbox.write("project/key", "\u{feff} \"{env:V}\"\r\n");
    sandbox.write("home/key", "at home\n");
    let config = r#"{ // {file:missing}
        "it": ["{file:key}", "{file:./{env:V}}", "{file:~/key}"] /* {file:missing} */ }"#;
    let expected = json!(["\"{env:V}\"", "\"{env:V}\"", "at home"]);
    assert_eq!(sandbox.load(config).unwrap().config["it"], expected);
}

#[test]
fn places_are_those_of_the_file_as_written() {
    let sandbox = Sandbox::new().var("V", "a\nlong\nsecret");
    let error = sandbox
        .load("{\n\"a\": \"{env:V} {file:gone}\" }")
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.position()),
        (ErrorKind::Io, Some((2, 15)))
    );
    assert!(error.to_string().contains("gone: no such file"), "{error}");

    let error = sandbox.load("{\"a\": {env:V}, \"plugin\": [\"{env:V}\", 7]}");
    assert_eq!(error.unwrap_err().position(), Some((1, 38)));
}

#[test]
fn substituted_text_is_bounded() {
    let sandbox = Sandbox::new();
    sandbox.write("project/part", "x".repeat(60));
    sandbox.write("project/opencode.json", r#"{"a":"{file:part}{file:part}"}"#);
    let within = |bytes| sandbox.discovery("project").max_config_size(bytes).run();
    assert!(within(120).is_ok());
    assert_eq!(within(119).unwrap_err().kind(), ErrorKind::Limit);
}
