//! `trust --pin`: only what was approved runs.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::decisions::without_offer;
use crate::hook::{Hosted, bash, denial};
use crate::project::{GUARD, Project};

/// Denies every command, with a word from each of its parts.
const REPORTER: &str = r#"import { word } from "../../lib/static"
import aliased from "@/aliased"
import own from "own-package"
import shared from "shared-package"
import { join } from "node:path"
import { readFileSync } from "node:fs"
export default ({ directory }, options) => ({ shell: { async beforeExecute(command) {
  const imports = [import("../../lib/lazy.js"), import(`../rules/${command}.js`), import(`${directory}/lib/whole.js`)]
  const late = (await Promise.all(imports)).map((it) => it.default)
  late.push(require(`${directory}/lib/common.cjs`))
  late.push((await import(join(import.meta.dir, "..", "..", "lib", "joined.js"))).default, options.file)
  const data = readFileSync(new URL("../data.txt", import.meta.url), "utf8")
  return { decision: "deny", reason: [word, aliased, own, shared, ...late, data, options.word, directory].join(" ") }
} } })"#;
const MODULES: [&str; 7] = [
    "lib/joined.js",
    "lib/aliased.js",
    "lib/lazy.js",
    "lib/whole.js",
    ".opencode/rules/ls.js",
    ".opencode/node_modules/own-package/index.js",
    "node_modules/inner-package/index.js",
];

fn write_parts(project: &Project, word: &str) {
    for file in MODULES {
        project.write(file, format!("export default {word:?}"));
    }
    project.write(
        "elsewhere/static.ts",
        format!("export const word = {word:?}"),
    );
    project.write("lib/common.cjs", format!("module.exports = {word:?}"));
    project.write(".opencode/data.txt", word);
    project.write("word.txt", word).write("../outside.txt", "");
    let file = format!(
        "{{file:{}/word.txt}}{{file:../outside.txt}}",
        project.dir.display()
    );
    let options = json!({ "word": word, "file": file });
    let entry = json!([project.dir.join(".opencode/plugins/reporter.ts"), options]);
    project.write("opencode.json", json!({ "plugin": [entry] }).to_string());
}

fn pinned(name: &str, source: &str) -> Hosted {
    let project = Hosted(Project::new());
    project
        .plugin(name, source)
        .run(&["trust", "--pin"])
        .exits(0);
    project
}

#[test]
fn every_part_runs_as_approved_until_the_next_approval() {
    let project = Hosted(Project::new());
    write_parts(&project, "old");
    symlink("../elsewhere/static.ts", project.dir.join("lib/static.ts")).unwrap();
    let shared = "node_modules/shared-package";
    project
        .plugin("reporter", REPORTER)
        .write(
            "tsconfig.json",
            r#"{ "compilerOptions": { "paths": { "@/*": ["./lib/*"] } } }"#,
        )
        .write(
            format!("{shared}/package.json"),
            r#"{ "dependencies": { "inner-package": "1" } }"#,
        )
        .write(
            format!("{shared}/index.js"),
            r#"export { default } from "inner-package""#,
        );
    project
        .run(&["trust", "--pin"])
        .exits(0)
        .prints("lib/lazy.js")
        .logs("reporter.ts asks where its own file is");
    let all = |word: &str| format!("{}{}", format!("{word} ").repeat(12), project.dir.display());

    write_parts(&project, "new");
    let answer = project.answer("ls");
    assert!(
        denial(&answer).unwrap().starts_with(&all("old")),
        "{answer}"
    );
    let notice = answer["systemMessage"].as_str().unwrap();
    assert!(
        notice.contains("lib/lazy.js (edited)") && notice.contains("trust --pin"),
        "{notice}"
    );

    let preview = project.run(&["trust", "--pin", "--dry-run"]).exits(0);
    preview
        .prints(r#"+export default "new""#)
        .prints("edited   node_modules/inner-package");
    assert!(
        denial(&project.answer("ls"))
            .unwrap()
            .starts_with(&all("old"))
    );

    project
        .run(&["trust", "--pin"])
        .exits(0)
        .prints(r#"-export default "old""#);
    let answer = project.answer("ls");
    assert!(
        denial(&answer).unwrap().starts_with(&all("new")),
        "{answer}"
    );
    assert_eq!(without_offer(answer["systemMessage"].as_str().unwrap()), "");
    project
        .run(&["trust", "--pin"])
        .exits(0)
        .prints("Nothing has changed");
}

#[test]
fn new_and_deleted_files_wait_and_approving_runs_nothing() {
    let project = pinned("guard", GUARD);
    assert_eq!(project.answer("ls"), json!({}));
    let marker = json!(project.dir.join("ran"));
    project.plugin(
        "new",
        &format!("await Bun.write({marker}, ''); export default () => ({{}})"),
    );
    project.write(".opencode/hookhost.jsonc", "{ broken");
    fs::remove_file(project.dir.join(".opencode/plugins/guard.ts")).unwrap();
    for _host in ["running", "new"] {
        let answer = project.answer("rm -rf x");
        assert!(denial(&answer).is_some(), "{answer}");
        for change in [
            "new.ts (added)",
            "guard.ts (deleted)",
            "hookhost.jsonc (added)",
        ] {
            assert!(
                answer["systemMessage"].as_str().unwrap().contains(change),
                "{answer}"
            );
        }
        project.run(&["stop"]).exits(0);
    }

    project
        .run(&["trust", "--pin"])
        .exits(2)
        .logs("hookhost.jsonc");
    project.write(".opencode/hookhost.jsonc", "{}");
    project.run(&["setup", "claude-code"]);
    let report = project.run(&["trust", "--pin", "--json"]).exits(0).json();
    let changes = report["changes"].as_array().unwrap().iter();
    let changes = Vec::from_iter(changes.map(|it| it["change"].as_str().unwrap()));
    assert_eq!(changes, ["added", "deleted", "added"]);
    assert!(!project.has("ran"));
    assert!(denial(&project.answer("rm -rf x")).is_none());
    assert!(project.has("ran"));
}

#[test]
fn what_changes_after_a_dry_run_is_not_approved_with_it() {
    let project = pinned("guard", GUARD);
    let preview = |word| {
        project.plugin("guard", &GUARD.replace("rm -rf", word));
        let report = project
            .run(&["trust", "--pin", "--dry-run", "--json"])
            .exits(0)
            .json();
        report["id"].as_str().unwrap().to_owned()
    };
    let (reviewed, later) = (preview("reviewed"), preview("later"));
    project
        .run(&["trust", "--pin", "--expect", &reviewed])
        .exits(2)
        .logs("nothing was approved");
    assert!(denial(&project.answer("rm -rf x")).is_some());
    project
        .run(&["trust", "--pin", "--expect", &later])
        .exits(0);
    assert!(denial(&project.answer("later")).is_some());
}

#[test]
fn a_guard_is_remembered_when_a_pin_starts_and_ends() {
    let denies_when_new = |project: &Hosted| {
        project.run(&["stop"]).exits(0);
        denial(&project.answer("rm -rf x")).is_some()
    };
    let project = Hosted::trusted("guard", GUARD);
    assert!(denies_when_new(&project));
    project
        .plugin("guard", "export default (")
        .run(&["trust", "--pin"])
        .exits(0);
    assert!(denies_when_new(&project));

    let project = pinned("guard", GUARD);
    assert!(denies_when_new(&project));
    project
        .plugin("guard", "export default (")
        .run(&["trust"])
        .exits(0);
    assert!(denies_when_new(&project));
}

#[test]
fn a_plugin_keeps_its_storage_when_pinned() {
    let project = Hosted::trusted(
        "counter",
        r#"export default { id: "counter", async setup({ storage, tool }) {
          const loads = ((await storage.get("loads")) ?? 0) + 1
          await storage.set("loads", loads)
          await tool.hook("execute.before", () => { throw new Error(`load ${loads}`) })
        } }"#,
    );
    assert!(denial(&project.answer("ls")).unwrap().contains("load 1"));
    project.run(&["trust", "--pin"]).exits(0);
    assert!(denial(&project.answer("ls")).unwrap().contains("load 2"));
}

#[test]
fn an_id_that_is_a_whole_path_stays_the_same() {
    let project = Hosted(Project::new());
    let files = ["./a/x/guard.ts", "./b/x/guard.ts"];
    project.write(files[0], GUARD).write(files[1], GUARD);
    project.write("opencode.json", json!({ "plugin": files }).to_string());
    let [trusted, pinned] = [&["trust"][..], &["trust", "--pin"]].map(|command| {
        project.run(command).exits(0);
        denial(&project.answer("rm -rf x")).unwrap().to_owned()
    });
    assert!(trusted.contains("a/x/guard.ts"), "{trusted}");
    assert_eq!(trusted, pinned);
}

#[test]
fn a_link_in_place_of_the_config_folder_waits_too() {
    let project = pinned("guard", GUARD);
    project.global_plugin("quiet", "export default () => ({})");
    let folder = project.dir.join(".opencode");
    fs::remove_dir_all(&folder).unwrap();
    symlink(project.home.join(".config/opencode"), folder).unwrap();
    assert!(denial(&project.answer("rm -rf x")).is_some());
}

#[test]
fn the_originals_stay_protected_but_the_projects_manifest_does_not_become_so() {
    let project = Hosted(Project::new());
    project
        .write("package.json", "{}")
        .write("lib/rules.js", "export {}");
    project.plugin("guard", &format!("import '../../lib/rules.js'\n{GUARD}"));
    project.run(&["trust", "--pin"]).exits(0);
    let asks = |command| {
        project
            .answer(command)
            .to_string()
            .contains("self-protection")
    };
    assert!(asks("rm lib/rules.js") && asks("rm -r ~/.local/share/hookhost/pins-1"));
    assert!(!asks("echo {} > package.json"));
}

#[test]
fn a_pin_is_listed_revoked_and_a_refusal_to_the_first_release() {
    let project = pinned("guard", GUARD);
    let listed = || project.run(&["trust", "--list", "--json"]).exits(0).json()["projects"].take();
    assert_eq!(
        listed(),
        json!([{ "project": project.dir, "trust": "pinned" }])
    );
    let data = project.home.join(".local/share/hookhost");
    let stored: serde_json::Value =
        serde_json::from_str(&project.read(data.join("trust.json"))).unwrap();
    assert_eq!(
        stored,
        json!({ "version": 1, "folders": { project.dir.to_str().unwrap(): false } })
    );

    project.run(&["trust"]).exits(0).prints("no longer pinned");
    assert_eq!(listed()[0]["trust"], "trusted");
    project.run(&["trust", "--pin"]).exits(0);
    project.run(&["trust", "--revoke"]).exits(0);
    assert_eq!(listed(), json!([]));
    assert_eq!(data.join("pins-1").read_dir().unwrap().count(), 0);
    assert!(denial(&project.answer("rm -rf x")).is_none());
}

#[test]
fn where_pins_are_required_plain_trust_is_not_enough() {
    let project = Hosted::trusted("guard", GUARD);
    let settings = project.home.join(".config/opencode/hookhost.jsonc");
    project.write(settings, r#"{ "requirePin": true }"#);
    let answer = project.answer("rm -rf x");
    assert!(denial(&answer).is_none());
    assert!(
        answer["systemMessage"]
            .as_str()
            .unwrap()
            .contains("trust --pin")
    );
    project.run(&["trust"]).exits(2).logs("--pin");
    project.run(&["trust", "--pin"]).exits(0);
    assert!(denial(&project.answer("rm -rf x")).is_some());
}

#[test]
fn subfolders_and_worktrees_run_the_approved_copy() {
    let project = Hosted(Project::new());
    project.write(
        "app/.opencode/plugins/inner.ts",
        GUARD.replace("rm -rf", "inner"),
    );
    project.plugin("guard", GUARD);
    for args in [
        "init -q",
        "add -A",
        "-c user.name=a -c user.email=a@example.com commit -qm a",
        "worktree add -q ../linked",
    ] {
        assert!(
            project
                .program("git")
                .args(args.split(' '))
                .status()
                .unwrap()
                .success()
        );
    }
    project.run(&["trust", "--pin"]).exits(0);
    project.write(
        "../linked/.opencode/plugins/guard.ts",
        GUARD.replace("rm -rf", "other"),
    );
    let denies = |folder, command| {
        let hook = ["hook", "claude-code", "--deadline=80s", "-C", folder];
        denial(&project.pipe(&hook, bash(command).to_string()).json()).is_some()
    };
    assert!(denies("app", "inner") && denies("../linked/app", "inner"));
    assert!(denies("../linked", "rm -rf x") && !denies("../linked", "other"));

    project.run(&["trust", "--pin", "-C", "../linked"]).exits(0);
    assert!(denies("../linked", "other") && !denies("../linked", "rm -rf x"));
    assert!(!denies(".", "other"));
}

/// Denies every command, with the word that it imports.
fn saying(specifier: &str) -> String {
    format!(
        r#"export default () => ({{ shell: {{ async beforeExecute() {{
          const word = await import({specifier:?}).then((it) => it.default, (error) => error.message)
          return {{ decision: "deny", reason: `[${{word}}]` }}
        }} }} }})"#
    )
}

#[track_caller]
fn says(project: &Hosted, word: &str) {
    let answer = project.answer("ls");
    assert!(
        denial(&answer).is_some_and(|it| it.contains(word)),
        "{answer}"
    );
}

#[test]
fn no_way_of_naming_a_file_leads_out_of_the_copy() {
    let project = Hosted(Project::new());
    let (dir, up) = (project.dir.display(), "../".repeat(40));
    let url = format!("file://{dir}/lib/word.js");
    let paths = json!({ "aliased": [format!("{dir}/lib/word.js")] });
    let main = json!({ "main": format!("{dir}/lib/word.js") });
    project
        .write(
            "tsconfig.json",
            json!({ "compilerOptions": { "paths": paths } }).to_string(),
        )
        .write("node_modules/pointer/package.json", main.to_string());
    for (specifier, expected) in [
        ("aliased".to_owned(), "[old]"),
        (format!("{up}{dir}/lib/word.js"), "[old]"),
        (url.replace('%', "%25").replace('#', "%23"), "[old]"),
        ("pointer".to_owned(), "outside what was pinned"),
        ("above-the-copy".to_owned(), "above-the-copy"),
    ] {
        project.write("lib/word.js", "export default 'old'");
        project.plugin("guard", &saying(&specifier));
        project.run(&["trust", "--pin"]).exits(0);
        project.run(&["stop"]).exits(0);
        project.write("lib/word.js", "export default 'new'");
        let above = project.home.join("node_modules/above-the-copy/index.js");
        project.write(above, "export default 'new'");
        says(&project, expected);
    }
}

#[test]
fn a_local_package_runs_as_approved_however_it_is_spelt() {
    for spelling in [
        "file:vendor/p",
        "./vendor/p",
        "link:DIR/vendor/p",
        "DIR/vendor/p",
    ] {
        let project = Hosted(Project::new());
        let spec = format!(
            "p@{}",
            spelling.replace("DIR", project.dir.to_str().unwrap())
        );
        let say = |word| project.write("vendor/q/index.js", format!("export default '{word}'"));
        say("old")
            .write("opencode.json", json!({ "plugin": [spec] }).to_string())
            .write("vendor/q/package.json", r#"{"name":"q","version":"1.0.0"}"#)
            .write("vendor/p/index.js", saying("q"))
            .write(
                "vendor/p/package.json",
                r#"{"name":"p","version":"1.0.0","main":"index.js","dependencies":{"q":"file:../q"}}"#,
            );
        project.run(&["lock"]).exits(0);
        project.run(&["trust", "--pin"]).exits(0);
        say("new");
        project.write("vendor/p/index.js", saying("./missing.js"));
        says(&project, "[old]");
        project.write("vendor/p/index.js", saying("q"));
        project.run(&["trust", "--pin"]).exits(0);
        says(&project, "[new]");
    }
}

#[test]
fn a_local_package_that_would_reach_outside_is_refused() {
    let project = Hosted(Project::new());
    let manifest = json!({ "name": "p", "dependencies": { "q": project.dir.join("q") } });
    project
        .write("opencode.json", r#"{"plugin":["p@file:p"]}"#)
        .write("p/package.json", manifest.to_string())
        .write("q/package.json", "{}");
    project
        .run(&["trust", "--pin"])
        .exits(2)
        .logs("relative path");
}

#[test]
fn the_packages_of_every_folder_are_in_the_copy_or_said_to_be_missing() {
    let project = Hosted(Project::new());
    project
        .write("word/package.json", r#"{"name":"word","version":"1.0.0"}"#)
        .write("word/index.js", "export default 'installed'")
        .write("app/.opencode/plugins/guard.ts", saying("word"))
        .write(
            "app/.opencode/package.json",
            r#"{"dependencies":{"word":"file:../../word"}}"#,
        );
    let preview = project.run(&["trust", "--pin", "--dry-run"]).exits(0);
    preview.logs("app/.opencode/package.json are not all installed");
    assert!(!project.has("app/.opencode/node_modules"));

    let pinned = project.run(&["trust", "--pin"]).exits(0);
    let pinned = pinned.prints("node_modules/word (1.0.0)");
    assert!(!pinned.stderr.contains("not all") && !pinned.stdout.contains(".hookhost-v1"));
    let hook = ["hook", "claude-code", "--deadline=80s", "-C", "app"];
    let answer = project.pipe(&hook, bash("ls").to_string()).json();
    assert!(denial(&answer).unwrap().contains("[installed]"), "{answer}");
}

#[test]
fn an_edit_inside_a_package_is_shown_but_an_upgrade_is_only_named() {
    let project = Hosted(Project::new());
    let pin = |version: &str, word: &str| {
        let manifest = json!({ "version": version }).to_string();
        project
            .plugin("guard", &saying("word"))
            .write(".opencode/node_modules/word/package.json", manifest)
            .write(
                ".opencode/node_modules/word/index.js",
                format!("export default '{word}'"),
            );
        project.run(&["trust", "--pin"]).exits(0)
    };
    pin("1.0.0", "first");
    pin("1.0.0", "edited")
        .prints("word (still 1.0.0)")
        .prints("+export default 'edited'");
    let upgrade = pin("1.1.0", "upgraded").prints("word (1.0.0 → 1.1.0)");
    assert!(!upgrade.stdout.contains("upgraded"));
}

#[test]
fn a_project_stays_pinned_when_it_becomes_part_of_a_trusted_one() {
    let project = Hosted(Project::new());
    project.write("../.git/HEAD", "");
    project.run(&["trust", "-C", ".."]).exits(0);
    project
        .plugin("guard", GUARD)
        .run(&["trust", "--pin"])
        .exits(0);
    fs::remove_dir_all(project.dir.join(".git")).unwrap();
    project.plugin("guard", "export default () => ({})");
    assert!(denial(&project.answer("rm -rf x")).is_some());
    project.run(&["stop"]).exits(0);
}
