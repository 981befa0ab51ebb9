//! `hookhost.jsonc`.

use hookhost_discovery::{Environment, Scope, TrustStore};

use crate::sandbox::{GLOBAL, Sandbox};

const ON: &str = r#"{ "withholdUncheckedResults": true }"#;
const OFF: &str = r#"{ "withholdUncheckedResults": false }"#;
const PROJECT: &str = "project/.opencode/hookhost.jsonc";

#[test]
fn a_project_can_tighten_a_setting_and_never_loosen_it() {
    for (user, project, expected) in [
        (OFF, "// Nothing yet\n", false),
        (r#"{ "$schema": "x" }"#, "\n", false),
        (OFF, ON, true),
        (ON, OFF, true),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("{GLOBAL}/hookhost.json"), user);
        sandbox.write(PROJECT, project);
        assert_eq!(sandbox.plan().settings.withhold_unchecked_results, expected);
    }
}

#[test]
fn a_mistake_is_an_error_with_its_place_and_its_fix() {
    let sandbox = Sandbox::new();
    for (text, column, fix) in [
        (
            r#"{ "witholdUncheckedResults": true }"#,
            3,
            "`withholdUncheckedResults`",
        ),
        (
            r#"{ "withholdUncheckedResults": "true" }"#,
            31,
            "without quotes",
        ),
    ] {
        sandbox.write(PROJECT, format!("// Ours\r\n{text}"));
        let error = sandbox.discovery("project").run().unwrap_err();
        assert_eq!(
            (error.path(), error.position()),
            (&*sandbox.path(PROJECT), Some((2, column)))
        );
        assert!(error.fix().contains(fix), "{error:?}");
    }
    let untrusted = sandbox.discovery("project").scope(Scope::GlobalOnly);
    assert!(untrusted.run().is_ok());
}

#[test]
fn only_the_user_turns_protection_off_and_anyone_turns_it_on() {
    let (on, off) = (r#"{ "protect": true }"#, r#"{ "protect": false }"#);
    for (user, project, expected) in [
        ("", "", true),
        ("", off, true),
        (off, "", false),
        (off, on, true),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("{GLOBAL}/hookhost.json"), user);
        sandbox.write(PROJECT, project);
        let plan = sandbox.plan();
        assert_eq!(plan.settings.protect, expected);
        assert_eq!(plan.skipped.len(), usize::from(project == off));
    }
}

#[test]
fn the_administrator_can_require_pins_and_the_user_cannot_lift_that() {
    let sandbox = Sandbox::new();
    sandbox.write("project/.opencode/plugins/a.ts", "");
    sandbox.write(
        &format!("{GLOBAL}/hookhost.json"),
        r#"{ "requirePin": false }"#,
    );
    let environment =
        Environment::with_home(sandbox.path("home")).with_managed_dir(sandbox.path("etc"));
    TrustStore::new(&environment)
        .trust(sandbox.path("project"))
        .unwrap();
    let discovery = sandbox
        .discovery("project")
        .environment(environment)
        .require_trust(true);
    assert_eq!(discovery.run().unwrap().plugins.len(), 1);
    sandbox.write("etc/hookhost.jsonc", r#"{ "requirePin": true }"#);
    assert_eq!(discovery.run().unwrap().plugins.len(), 0);
}
