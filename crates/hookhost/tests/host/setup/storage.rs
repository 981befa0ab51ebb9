//! `storage`, and the file behind it.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use super::{project, seen, source};
use crate::project::{Project, read};

fn file(project: &Project) -> PathBuf {
    project.home.join(".local/share/hookhost/storage.sqlite")
}

#[tokio::test]
async fn entries_last_and_belong_to_one_plugin() {
    let keys = r#"["../../x", "/", "", "a\0b", "a", "A", "'; --", "\u{1F600}", "__proto__"]"#;
    let project = project(&format!(
        "for (const key of {keys}) ctx.storage.set(key, {{ key }})"
    ));
    project.host().await.shutdown().await;

    let body = format!("for (const key of {keys}) see((await ctx.storage.get(key))?.key === key)");
    project.plugin("p", &source("p", &body)).plugin(
        "q",
        &source("q", "see(await ctx.storage.scan({ prefix: '' }))"),
    );
    let host = project.host().await;
    assert_eq!(seen(&host).await, json!(vec![true; 9]));
    assert_eq!(read(&host, "q_seen").await, json!([{ "entries": [] }]));

    let folder = file(&project).parent().unwrap().to_owned();
    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(folder.read_dir().unwrap().count(), 1);
    assert_eq!((mode(file(&project)), mode(folder)), (0o600, 0o700));
}

#[tokio::test]
async fn a_scan_pages_through_a_prefix() {
    let project = project(
        r#"for (const key of ["b", "a%3", "a%1", "a%\u{10FFFF}", "a%2", "ab", "a"]) await ctx.storage.set(key, null);
        await ctx.storage.remove("a%2");
        for (let page = {}; ; ) {
            page = await ctx.storage.scan({ prefix: "a%", limit: 2, after: page.next });
            see(page.entries.map((entry) => entry.key));
            if (!page.next) break;
        }"#,
    );
    assert_eq!(
        seen(&project.host().await).await,
        json!([["a%1", "a%3"], ["a%\u{10FFFF}"]])
    );
}

#[tokio::test]
async fn what_cannot_be_stored_is_refused_and_reading_creates_nothing() {
    let project = project(
        r#"for (const [key, value] of [[1, 1], ["\ud800", 1], ["k", undefined], ["k", 1n]]) {
            await ctx.storage.set(key, value).catch((error) => see(error.name));
        }
        see(await ctx.storage.get("k") === undefined)"#,
    );
    assert_eq!(
        seen(&project.host().await).await,
        json!(["TypeError", "TypeError", "TypeError", "TypeError", true])
    );
    assert!(!file(&project).exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn hosts_that_write_at_once_lose_nothing() {
    let project = project(
        "const me = crypto.randomUUID(); for (let n = 0; n < 10; n++) await ctx.storage.set(me + n, n)",
    );
    tokio::join!(project.host(), project.host(), project.host());
    project.plugin(
        "p",
        &source(
            "p",
            "see((await ctx.storage.scan({ prefix: '' })).entries.length)",
        ),
    );
    assert_eq!(seen(&project.host().await).await, json!([30]));
}

/// The file is made as the documentation describes it, not by the code under test.
#[tokio::test]
async fn format_1_is_read_and_a_newer_one_left_alone() {
    for version in [1, 2] {
        let project = Project::new();
        std::fs::create_dir_all(file(&project).parent().unwrap()).unwrap();
        let body = format!(
            r#"const database = new (await import("node:sqlite")).DatabaseSync({path:?});
            database.exec(`CREATE TABLE entry (plugin TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (plugin, key));
                INSERT INTO entry VALUES ('p', 'k', '[1]'); PRAGMA user_version = {version}`);
            see(await ctx.storage.get("k").catch((error) => /has format 2/.test(error.message)));
            await ctx.storage.remove("k").catch(() => {{}});
            see(database.prepare("SELECT * FROM entry").all().length);"#,
            path = file(&project),
        );
        project.plugin("p", &source("p", &body));
        let expected = if version == 1 {
            json!([[1], 0])
        } else {
            json!([true, 1])
        };
        assert_eq!(seen(&project.host().await).await, expected);
    }
}

#[tokio::test]
async fn a_damaged_file_is_named_and_kept() {
    let project = project("await ctx.storage.set('k', 1).catch((error) => see(error.message))");
    project.write(file(&project), "this is not a database");
    let message = seen(&project.host().await).await[0].to_string();
    assert!(message.contains("storage.sqlite"), "{message}");
    assert_eq!(
        std::fs::read(file(&project)).unwrap(),
        b"this is not a database"
    );
}
