//! A running host keeps its guards while their files change under it.

use std::fs;
use std::time::{Duration, SystemTime};

use hookhost::discovery::{Environment, TrustStore};
use hookhost::hooks::Event;
use hookhost::{Host, Status};

use crate::project::{Project, bash, eventually};

const FILE: &str = ".opencode/plugins/gate.ts";

/// Denies `rm`, with `name` for its reason.
pub(crate) fn guard(name: &str) -> String {
    format!(
        "export default () => ({{ shell: {{ beforeExecute: (command) =>
           command === 'rm' ? {{ decision: 'deny', reason: '{name}' }} : undefined }} }})"
    )
}

async fn host(project: &Project) -> Host {
    let builder = project.builder().remember_guards(true);
    builder.build().await.unwrap()
}

/// The version that judges after a refresh, given that harmless work passes.
async fn judge(host: &Host) -> Option<String> {
    let _among_the_notices = host.refresh().await;
    assert_eq!(bash(host, "ls").await.reason, None);
    bash(host, "rm").await.reason
}

#[tokio::test]
async fn the_last_good_version_judges_alone_and_the_user_is_told() {
    let project = Project::with_plugin("gate", &guard("good"));
    let host = host(&project).await;
    for (text, cause) in [
        ("", "is empty"),
        ("export default (", "gate.ts"),
        ("// export default", "no longer exports a plugin"),
        ("export const isBad = () => false", "no longer exports"),
    ] {
        project.plugin("gate", text);
        assert_eq!(judge(&host).await.unwrap(), "good");
        host.emit(Event::session_created("s")).await;
        assert_eq!(judge(&host).await.unwrap(), "good");
        let [notice] = &host.notices()[..] else {
            panic!("{:?}", host.notices())
        };
        assert!(
            notice.contains("last good version") && notice.contains(cause),
            "{notice}"
        );
    }
    project.plugin("gate", "export default () => ({})");
    assert_eq!((judge(&host).await, host.notices()), (None, vec![]));
}

#[tokio::test]
async fn an_empty_file_is_a_failed_load_for_any_host() {
    let project = Project::with_plugin("gate", "\u{feff}\n");
    project.plugin("words", "export const words = []");
    let host = project.builder().build().await.unwrap();
    let statuses: Vec<_> = host.plugins().iter().map(|it| it.status).collect();
    assert_eq!(statuses, [Status::Failed, Status::Loaded]);
}

#[tokio::test]
async fn a_deleted_guard_leaves_at_a_new_session_or_a_reload() {
    for by_reload in [false, true] {
        let project = Project::with_plugin("gate", &guard("good"));
        project.plugin("listener", "export default () => ({ event() {} })");
        let host = host(&project).await;
        fs::remove_dir_all(project.root.join(".opencode")).unwrap();
        assert_eq!(host.refresh().await.unwrap().unwrap().removed, ["listener"]);
        assert_eq!(judge(&host).await.unwrap(), "good");
        assert!(host.notices()[0].starts_with("gate is gone"));

        match by_reload {
            true => assert_eq!(host.reload().await.unwrap().removed, ["gate"]),
            false => host.emit(Event::session_created("1")).await,
        }
        assert_eq!(judge(&host).await, None);
        assert!(host.notices()[0].starts_with("gate was removed"));
        host.emit(Event::session_created("2")).await;
        assert_eq!(host.notices(), [""; 0]);
    }
}

#[tokio::test]
async fn a_guard_that_is_gone_keeps_its_place_in_the_order() {
    let project = Project::new();
    for name in ["a", "gate", "z"] {
        project.plugin(name, &guard(name));
    }
    let host = host(&project).await;
    fs::remove_file(project.root.join(FILE)).unwrap();
    host.refresh().await.unwrap();
    let order: Vec<_> = host.plugins().into_iter().map(|it| it.id).collect();
    assert_eq!(order, ["a", "gate", "z"]);
}

#[tokio::test]
async fn a_guard_under_a_new_name_or_ending_runs_once() {
    let project = Project::with_plugin("gate", &guard("one"));
    let host = host(&project).await;
    let path = |name: &str| project.root.join(".opencode/plugins").join(name);
    fs::rename(path("gate.ts"), path("door.ts")).unwrap();
    assert_eq!(judge(&host).await.unwrap(), "one");
    fs::remove_file(path("door.ts")).unwrap();
    project.write(path("door.js"), guard("two"));
    assert_eq!(judge(&host).await.unwrap(), "two");
    assert_eq!((host.plugins().len(), host.notices()), (1, vec![]));
}

#[tokio::test]
async fn revoked_trust_ends_a_guard_that_is_gone_too() {
    let project = Project::with_plugin("gate", &guard("good"));
    let trust = TrustStore::new(&Environment::with_home(&project.home));
    trust.trust(&project.root).unwrap();
    let builder = project.builder().remember_guards(true).require_trust(true);
    let host = builder.build().await.unwrap();
    fs::remove_file(project.root.join(FILE)).unwrap();
    assert_eq!(judge(&host).await.unwrap(), "good");
    trust.revoke(&project.root).unwrap();
    assert_eq!(judge(&host).await, None);
}

#[tokio::test]
async fn a_config_that_is_not_whole_keeps_its_options() {
    const CONFIG: &str =
        r#"{ "plugin": [["./.opencode/plugins/gate.ts", { "name": "{file:name.txt}" }]] }"#;
    let source = guard("NAME").replace("() =>", "(_, options) =>");
    let project =
        Project::with_plugin("gate", &source.replace("'NAME'", "options?.name || 'bare'"));
    project
        .write("opencode.json", CONFIG)
        .write("name.txt", "named");
    let host = host(&project).await;
    for (file, text) in [
        ("opencode.json", Some("")),
        ("opencode.json", Some("<<<<<<< HEAD\n{}")),
        ("opencode.json", None),
        ("name.txt", Some("")),
        ("name.txt", None),
    ] {
        match text {
            Some(text) => drop(project.write(file, text)),
            None => fs::remove_file(project.root.join(file)).unwrap(),
        }
        assert_eq!(judge(&host).await.unwrap(), "named", "{file} {text:?}");
        assert!(host.notices()[0].contains("last good version counts"));
        project
            .write("opencode.json", CONFIG)
            .write("name.txt", "named");
    }

    project
        .write("opencode.json", "{")
        .plugin("gate", &guard("edited"));
    assert!(host.refresh().await.is_err());
    assert_eq!(judge(&host).await.unwrap(), "edited");
    fs::remove_file(project.root.join("opencode.json")).unwrap();
    host.emit(Event::session_created("s")).await;
    assert_eq!(host.notices(), [""; 0]);
}

#[tokio::test]
async fn an_emptied_import_counts_from_the_next_session() {
    let project = Project::with_plugin(
        "gate",
        "import words from '../words.txt'
         export default () => ({ shell: { beforeExecute: (command) =>
           words.split(' ').includes(command) ? { decision: 'deny', reason: 'listed' } : undefined } })",
    );
    project.write(".opencode/words.txt", "rm dd");
    let host = host(&project).await;
    project.write(".opencode/words.txt", "");
    assert_eq!(judge(&host).await.unwrap(), "listed");
    host.emit(Event::session_created("s")).await;
    assert_eq!(judge(&host).await, None);
}

#[tokio::test]
async fn a_change_while_a_later_plugin_loads_is_picked_up() {
    for first in ["export default (".to_owned(), guard("old")] {
        let project = Project::with_plugin("gate", &first);
        let (waiting, go) = (project.home.join("waiting"), project.home.join("go"));
        project.plugin(
            "later",
            &format!(
                "await Bun.write({waiting:?}, '')
                 while (!(await Bun.file({go:?}).exists())) await Bun.sleep(5)
                 export default () => ({{}})"
            ),
        );
        let copy_in = async {
            eventually(async || waiting.exists()).await;
            project.plugin("gate", &guard("new"));
            let file = fs::File::open(project.root.join(FILE)).unwrap();
            let last_week = SystemTime::now() - Duration::from_secs(7 * 86_400);
            file.set_modified(last_week).unwrap();
            project.write(&go, "");
        };
        // Files that were written just before the start would be looked at again in any case.
        tokio::time::sleep(Duration::from_millis(50)).await;
        let (host, ()) = tokio::join!(host(&project), copy_in);
        assert_eq!(judge(&host).await.unwrap(), "new");
    }
}

#[tokio::test]
async fn an_edit_that_hangs_while_it_loads_holds_nothing_up() {
    let project = Project::with_plugin("gate", &guard("good"));
    let mut limits = hookhost::Limits::default();
    limits.load_timeout = Duration::from_secs(3600);
    let builder = project.builder().remember_guards(true).limits(limits);
    let host = builder.build().await.unwrap();
    project.plugin("gate", "export default () => Bun.sleep(1e9)");
    assert_eq!(judge(&host).await.unwrap(), "good");
    assert!(host.notices()[0].contains("still loading"));
}

#[tokio::test]
async fn nor_does_another_plugin_that_hangs_when_it_is_tried_again() {
    let project = Project::with_plugin("gate", &guard("good"));
    project.plugin("other", "export default (");
    let mut limits = hookhost::Limits::default();
    limits.load_timeout = Duration::from_secs(3600);
    let builder = project.builder().remember_guards(true).limits(limits);
    let host = builder.build().await.unwrap();
    project.plugin("other", "export default () => Bun.sleep(1e9)");
    assert_eq!(judge(&host).await.unwrap(), "good");
}

#[tokio::test]
async fn a_plugin_that_touches_its_own_files_is_not_loaded_with_every_call() {
    let project = Project::with_plugin(
        "restless",
        "import { appendFileSync } from 'node:fs'
         export default ({ directory }) => {
           appendFileSync(`${directory}/opencode.json`, ' ')
           throw new Error('no')
         }",
    );
    project.write("opencode.json", "{}");
    let host = host(&project).await;
    eventually(async || host.refresh().await.unwrap().is_none()).await;
}

#[tokio::test]
async fn a_guard_that_fails_where_it_was_moved_to_stays() {
    let project = Project::with_plugin("gate", &guard("good"));
    let host = host(&project).await;
    fs::remove_file(project.root.join(FILE)).unwrap();
    let moved = project.home.join(".config/opencode/plugins/gate.ts");
    project.write(&moved, "import '../lib/rules'");
    host.emit(Event::session_created("s")).await;
    assert_eq!(judge(&host).await.unwrap(), "good");
}

#[tokio::test]
async fn a_misspelt_hook_is_told_of_even_if_others_work() {
    let source =
        "export default () => ({ shell: { beforeExecut() {} }, file: { beforeEdit() {} } })";
    let host = host(&Project::with_plugin("gate", source)).await;
    assert!(host.notices()[0].contains("shell.beforeExecute"));
}

#[tokio::test]
async fn a_worktrees_broken_copy_does_not_end_the_main_checkouts_guard() {
    let project = Project::with_plugin("gate", &guard("main"));
    let linked = project.home.join("linked");
    fs::remove_dir_all(project.root.join(".git")).unwrap();
    for args in [
        "init",
        "commit --allow-empty -m first",
        "worktree add ../home/linked",
    ] {
        let mut git = std::process::Command::new("git");
        git.current_dir(&project.root).env("HOME", &project.home);
        git.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]);
        assert!(git.args(args.split(' ')).output().unwrap().status.success());
    }
    let start = async || {
        let builder = Host::builder(&linked).environment(Environment::with_home(&project.home));
        builder.remember_guards(true).build().await.unwrap()
    };
    let (host, own) = (start().await, linked.join(FILE));
    for (text, expected) in [
        (Some("export default (".into()), "main"),
        (Some(guard("main")), "main"),
        (None, "main"),
        (Some("// nothing".into()), "main"),
        (Some(guard("own")), "own"),
        (Some(String::new()), "own"),
    ] {
        match text {
            Some(text) => drop(project.write(&own, text)),
            None => fs::remove_file(&own).unwrap(),
        }
        assert_eq!(judge(&host).await.unwrap(), expected);
        assert_eq!(host.plugins().len(), 1);
        assert!(bash(&start().await, "rm").await.is_deny());
    }
}

#[tokio::test]
async fn a_file_that_a_hook_imports_has_a_last_good_version_too() {
    let project = Project::with_plugin(
        "gate",
        "export default () => ({ shell: { beforeExecute: async (command) =>
           (await import('../rules.ts')).default().shell.beforeExecute(command) } })",
    );
    let rules = project.root.join(".opencode/rules.ts");
    project.write(&rules, guard("good"));
    let host = host(&project).await;
    assert_eq!(judge(&host).await.unwrap(), "good");
    for text in ["export default (", ""] {
        project.write(&rules, text);
        assert_eq!(judge(&host).await.unwrap(), "good");
        assert!(host.notices()[0].contains("rules.ts"));
    }
    fs::remove_file(&rules).unwrap();
    assert_eq!(judge(&host).await.unwrap(), "good");
    project.write(&rules, guard("mended"));
    assert_eq!(judge(&host).await.unwrap(), "mended");
}
