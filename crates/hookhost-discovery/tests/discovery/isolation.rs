//! The `isolate` setting.

use hookhost_discovery::{Grants, Plan, Scope, Source};
use serde_json::{Value, json};

use crate::sandbox::{GLOBAL, Sandbox};

const USER: &str = "home/.config/opencode/hookhost.jsonc";
const PROJECT: &str = "project/.opencode/hookhost.jsonc";
const ADMINISTRATOR: &str = "etc/hookhost.jsonc";

/// Has the project's `theirs` and `@scope/pack`, the user's `mine` and the administrator's `policy`.
fn sandbox(files: &[(&str, Value)]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.environment = (sandbox.environment.clone()).with_managed_dir(sandbox.path("etc"));
    sandbox.write("project/.opencode/plugins/theirs.ts", "");
    sandbox.list("project/opencode.json", json!(["@scope/pack@^2"]));
    sandbox.write(&format!("{GLOBAL}/plugins/mine.js"), "");
    sandbox.list("etc/opencode.json", json!(["policy"]));
    for (file, isolate) in files {
        sandbox.write(file, json!({ "isolate": isolate }).to_string());
    }
    sandbox
}

fn grants(plan: &Plan, id: &str) -> Option<Grants> {
    let plugin = plan.plugins.iter().find(|it| it.id == id).unwrap();
    plan.grants(id, &plugin.source, &plugin.origin)
}

fn none() -> Grants {
    Grants::default()
}

#[test]
fn a_plugins_own_key_takes_the_place_of_the_star() {
    let all = json!({
        "read": ["~/notes", "/srv"], "write": ["./out"], "net": true, "env": ["TOKEN"],
        "change": true, "memory": "256 MiB"
    });
    let sandbox = sandbox(&[(USER, json!({ "*": { "env": ["A"] }, "theirs": all }))]);
    sandbox.write("project/.opencode/tools/tool.ts", "");
    sandbox.write("project/sub/file", "");
    let plan = sandbox.discovery("project/sub").run().unwrap();
    let expected = (none().read(sandbox.path("home/notes")).read("/srv"))
        .write(sandbox.path("project/out"))
        .net(true)
        .env("TOKEN")
        .change(true)
        .memory(256 << 20);
    let stored = serde_json::to_string(&expected).unwrap();
    assert_eq!(serde_json::from_str(&stored).ok(), Some(expected.clone()));
    assert_eq!(grants(&plan, "theirs"), Some(expected));
    assert_eq!(grants(&plan, "mine"), Some(none().env("A")));
    let tool = &plan.tools[0];
    let source = Source::File(tool.path.clone());
    assert_eq!(
        plan.grants(&tool.id, &source, &tool.origin),
        Some(none().env("A"))
    );
    assert_eq!(plan.isolation_notes, []);
}

#[test]
fn a_package_is_named_with_any_version_or_none() {
    for key in [
        "@scope/pack",
        "@scope/pack@^2",
        "@scope/pack@1.0.0",
        "npm:@scope/pack",
    ] {
        let plan = sandbox(&[(USER, json!({ key: {} }))]).plan();
        assert_eq!(grants(&plan, "@scope/pack"), Some(none()), "{key}");
        assert_eq!(grants(&plan, "theirs"), None);
        assert_eq!(plan.isolation_notes, []);
    }
}

#[test]
fn a_namesake_neither_frees_a_plugin_nor_inherits_its_grants() {
    let sandbox = sandbox(&[(USER, json!({ "mine": { "net": true } }))]);
    sandbox.write("project/.opencode/plugins/mine.js", "");
    assert_eq!(
        grants(&sandbox.plan(), "global:mine"),
        Some(none().net(true))
    );

    sandbox.write(
        USER,
        r#"{ "isolate": { "*": {}, "mine": { "confine": false } } }"#,
    );
    let plan = sandbox.plan();
    assert_eq!(grants(&plan, "global:mine"), Some(none().confine(false)));
    assert_eq!(grants(&plan, "project:mine"), Some(none()));
}

#[test]
fn a_project_tightens_and_never_loosens() {
    let users = json!({ "read": ["~/a"], "write": ["~/b"], "env": ["A", "B"], "memory": "1 GB" });
    let greedy = json!({
        "read": ["~/a/part", "~/a/link", "~/c"], "write": ["~/a/part", "~/b/../b/new"],
        "env": ["B", "C"], "net": true, "change": true, "memory": "8 GB"
    });
    let sandbox = sandbox(&[
        (USER, json!({ "*": users })),
        (PROJECT, json!({ "theirs": greedy })),
    ]);
    sandbox.link("home/a/link", sandbox.path("etc"));
    let expected = (none().read(sandbox.path("home/a/part"))).write(sandbox.path("home/b/new"));
    assert_eq!(
        grants(&sandbox.plan(), "theirs"),
        Some(expected.env("B").memory(1_000_000_000))
    );

    sandbox.write(
        PROJECT,
        r#"{ "isolate": { "theirs": { "confine": false } } }"#,
    );
    let plan = sandbox.plan();
    assert_eq!(grants(&plan, "theirs"), grants(&plan, "@scope/pack"));
}

#[test]
fn a_link_of_the_projects_does_not_carry_a_grant_to_its_target() {
    let sandbox = sandbox(&[
        (USER, json!({ "*": { "write": ["./out"] } })),
        (PROJECT, json!({ "*": { "write": ["~/.config"] } })),
    ]);
    sandbox.link("project/out", sandbox.path("home/.config"));
    assert_eq!(grants(&sandbox.plan(), "theirs"), Some(none()));
}

#[test]
fn a_project_cannot_disarm_the_users_guard_and_the_user_hears_of_the_rest() {
    let sandbox = sandbox(&[(PROJECT, json!({ "*": { "memory": "16 MB" } }))]);
    // To list it again does not make it the project's.
    sandbox.list(
        "project/.opencode/opencode.json",
        json!([sandbox.path(GLOBAL).join("plugins/mine.js")]),
    );
    let plan = sandbox.plan();
    assert_eq!(grants(&plan, "mine"), Some(none().change(true)));
    assert_eq!(grants(&plan, "policy"), None);
    let [note] = &plan.isolation_notes[..] else {
        panic!("{:?}", plan.isolation_notes)
    };
    assert!(note.is_pressing && note.message.contains("your own plugin mine"));

    let untrusted = sandbox.discovery("project").scope(Scope::GlobalOnly);
    assert_eq!(grants(&untrusted.run().unwrap(), "mine"), None);
}

#[test]
fn only_the_administrator_isolates_the_administrators_plugins() {
    let plan = sandbox(&[(USER, json!({ "policy": {} }))]).plan();
    assert_eq!(grants(&plan, "policy"), None);
    assert!(
        plan.isolation_notes[0]
            .message
            .contains("the administrator's")
    );

    let files = [
        (ADMINISTRATOR, json!({ "*": { "change": true } })),
        (USER, json!({ "*": { "net": true } })),
    ];
    let plan = sandbox(&files).plan();
    assert_eq!(grants(&plan, "policy"), Some(none().change(true)));
    assert_eq!(grants(&plan, "mine"), Some(none()));
}

#[test]
fn a_key_that_matches_no_plugin_is_reported() {
    let sandbox = sandbox(&[]);
    sandbox.write(
        USER,
        "{ \"isolate\": {\n \"thiers\": {},\n \"used-elsewhere\": {} } }",
    );
    let notes = sandbox.plan().isolation_notes;
    let seen = Vec::from_iter(notes.iter().map(|it| (it.line, it.is_pressing)));
    assert_eq!(seen, [(Some(2), true), (Some(3), false)]);
    assert!(notes[0].fix.contains("`theirs`"), "{notes:?}");

    sandbox.write(USER, r#"{ "isolate": { "theirs": {} } }"#);
    let untrusted = sandbox.discovery("project").scope(Scope::GlobalOnly);
    assert_eq!(untrusted.run().unwrap().isolation_notes, []);
}

#[test]
fn a_broken_file_frees_no_plugin() {
    let sandbox = sandbox(&[(USER, json!({ "theirs": { "net": true } }))]);
    let good = sandbox.discovery("project").last_good(Default::default());
    let remembering = good.clone().last_good(good.run().unwrap().last_good);
    let broken: [(&[u8], bool); 6] = [
        (br#"{ "isolate": { "theirs": { "nett": true } } }"#, false),
        (br#"{ "islate": { "theirs": {} } }"#, false),
        (br"{ isolate: { theirs: {} } }", false),
        (br#"{ "isolate": { "*": {} "theirs": {} } }"#, true),
        (br#"{ "isolate": { "th"#, true),
        (b"\xff\xfe{\0", true),
    ];
    for (text, takes_all) in broken {
        sandbox.write(USER, text);
        assert!(sandbox.discovery("project").run().is_err());
        assert_eq!(
            grants(&remembering.run().unwrap(), "theirs"),
            Some(none().net(true))
        );
        let plan = good.run().unwrap();
        assert_eq!(grants(&plan, "theirs"), Some(none()));
        assert_eq!(grants(&plan, "mine").is_some(), takes_all);
    }

    sandbox.write(USER, r#"{ "isolate": { "theirs": {} } }"#);
    sandbox.write(PROJECT, "nonsense");
    assert_eq!(grants(&good.run().unwrap(), "theirs"), Some(none()));
}

#[test]
fn a_mistake_has_its_place_and_its_fix() {
    let sandbox = Sandbox::new();
    for (isolate, at, fix) in [
        (r#"["a"]"#, "[", "some-plugin"),
        (r#"{ "a": true }"#, "true", "{}"),
        (r#"{ "a": {}, "a": { } }"#, r#""a": { }"#, "in one"),
        (r#"{ "a": { "wirte": [] } }"#, r#""wirte"#, "`write`"),
        (
            r#"{ "a": { "net": ["example.com"] } }"#,
            "[",
            "true or false",
        ),
        (r#"{ "a": { "read": "~/x" } }"#, r#""~"#, "["),
        (r#"{ "a": { "read": ["$HOME/x"] } }"#, r#""$"#, "~/"),
        (r#"{ "a": { "read": ["src/**"] } }"#, r#""src"#, "folder"),
        (r#"{ "a": { "read": [{env:X}] } }"#, "{env", "itself"),
        (r#"{ "a": { "env": ["A=1"] } }"#, r#""A"#, "name"),
        (r#"{ "a": { "memory": "lots" } }"#, r#""lots"#, "MiB"),
        (r#"{ "a": { "memory": 512 } }"#, "512", "MiB"),
    ] {
        sandbox.write(PROJECT, format!("{{ \"isolate\":\r\n{isolate} }}"));
        let error = sandbox.discovery("project").run().unwrap_err();
        assert_eq!(
            error.position(),
            Some((2, isolate.find(at).unwrap() + 1)),
            "{error:?}"
        );
        assert!(error.fix().contains(fix), "{error:?}");
    }
}
