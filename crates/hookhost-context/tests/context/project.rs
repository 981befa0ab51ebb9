//! The project's identity.

use std::fs;
use std::path::Path;
use std::process::Command;

use hookhost_context::Context;

fn git(root: &Path, arguments: &str) -> String {
    let output = Command::new("git")
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
        .args(arguments.split(' '))
        .current_dir(root)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn outside_git_the_project_is_global() {
    let context = Context::new("/some/folder", None);
    assert_eq!(
        (context.project().id(), context.project().vcs()),
        ("global", None)
    );
    assert_eq!(
        (context.directory(), context.worktree()),
        (Path::new("/some/folder"), Path::new("/"))
    );
}

#[test]
fn a_repository_has_the_id_opencode_gives_it() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let project = || {
        Context::new(root.join("sub"), Some(root.to_owned()))
            .project()
            .clone()
    };
    git(root, "init");
    assert_eq!(
        (project().id(), project().vcs(), project().worktree()),
        ("global", Some("git"), root)
    );

    git(root, "commit --allow-empty -m first");
    let first = git(root, "rev-parse HEAD");
    git(root, "commit --allow-empty -m second");
    assert_eq!(project().id(), first);

    git(root, "remote add origin ../local");
    assert_eq!(project().id(), first);
    for origin in [
        "git@Example.com:Own/Repo.git",
        "https://me@example.com/Own/Repo/",
    ] {
        git(root, &format!("remote set-url origin {origin}"));
        // As OpenCode 1.19.5 reports it.
        assert_eq!(project().id(), "6e1c8c8225bfbeed1a1e249d03cf52757d67befa");
    }

    fs::write(root.join(".git/opencode"), "ab12\n").unwrap();
    assert_eq!(project().id(), "ab12");
}
