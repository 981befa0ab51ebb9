//! Starting, feeding, limiting, awaiting and ending commands.

use std::fs;
use std::time::Duration;

use futures::executor::block_on;
use futures::stream;
use hookhost_context::{Command, Script, Shell, ShellError};
use tokio::process;
use tokio::time::timeout;

use crate::support::records;

const PATIENCE: Duration = Duration::from_secs(60);

fn command(source: &str) -> Command {
    Command::new("demo", Script::new().source(source))
}

#[tokio::test]
async fn a_dropped_command_runs_on_and_drain_waits_for_it() {
    let folder = tempfile::tempdir().unwrap();
    let shell = Shell::new(folder.path());
    drop(shell.spawn(command("sleep 0.2; echo done > file")));
    shell.drain().await;
    assert_eq!(shell.started(), 1);
    assert_eq!(
        fs::read_to_string(folder.path().join("file")).unwrap(),
        "done\n"
    );
}

#[tokio::test]
async fn kill_all_ends_descendants_and_the_rest_of_the_script() {
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("alive");
    assert!(
        process::Command::new("mkfifo")
            .arg(&fifo)
            .status()
            .await
            .unwrap()
            .success()
    );
    let shell = Shell::new(folder.path());
    let running = shell.spawn(command("sh -c 'sleep 600 > alive & wait'; touch after"));

    // The FIFO opens once the grandchild is there, and closes when it is gone.
    let mut alive = tokio::fs::File::open(&fifo).await.unwrap();
    shell.kill_all();
    timeout(
        PATIENCE,
        tokio::io::copy(&mut alive, &mut tokio::io::sink()),
    )
    .await
    .unwrap()
    .unwrap();

    assert!(matches!(running.await, Err(ShellError::Killed)));
    shell.drain().await;
    assert!(!folder.path().join("after").exists());
    assert_eq!(
        shell
            .spawn(command("echo again").quiet())
            .await
            .unwrap()
            .stdout,
        b"again\n"
    );
}

#[tokio::test]
async fn output_past_the_limit_ends_the_command() {
    let shell = Shell::new(".").with_output_limit(1000);
    for source in [
        "yes",
        "yes >&2",
        "echo $(yes)",
        "sh -c 'head -c 1001 /dev/zero; sleep 600'",
    ] {
        let result = timeout(PATIENCE, shell.spawn(command(source).quiet()))
            .await
            .unwrap();
        assert!(
            matches!(result, Err(ShellError::OutputLimit(1000))),
            "{source}: {result:?}"
        );
    }
    let output = shell
        .spawn(command("head -c 99999 /dev/zero | head -c 1000").quiet())
        .await
        .unwrap();
    assert_eq!(output.stdout.len(), 1000);
}

#[tokio::test]
async fn input_is_empty_unless_given() {
    let shell = Shell::new(".");
    assert_eq!(
        shell
            .spawn(command("cat; cat < /dev/stdin"))
            .await
            .unwrap()
            .stdout,
        b""
    );
    let fed = command("cat").stdin(stream::iter([b"a".to_vec(), b"b".to_vec()]));
    assert_eq!(shell.spawn(fed).await.unwrap().stdout, b"ab");
    assert_eq!(
        shell
            .spawn(command("true").stdin(stream::pending()))
            .await
            .unwrap()
            .exit_code,
        0
    );
}

#[tokio::test]
async fn memory_stands_in_for_files() {
    let run = |script| Shell::new(".").spawn(Command::new("demo", script).quiet());
    let large = vec![7; 3 << 20];
    let script = Script::new()
        .source("cat < ")
        .input(large.clone())
        .source(" | cat; true < ")
        .input(large.clone());
    assert!(run(script).await.unwrap().stdout == large);

    let script = Script::new()
        .source("cat < ")
        .buffer(*b"abcdef")
        .source(" > ")
        .buffer([0; 4]);
    assert_eq!(run(script).await.unwrap().buffers, [&b""[..], b"abcd"]);

    for misplaced in ["echo > ", "echo "] {
        let result = run(Script::new().source(misplaced).input(*b"a")).await;
        assert!(matches!(result, Err(ShellError::Syntax { .. })));
    }
}

#[tokio::test]
async fn the_working_directory_is_relative_to_the_shells() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    let shell = Shell::new(folder.path());
    shell.spawn(command("touch here").cwd("sub")).await.unwrap();
    assert!(folder.path().join("sub/here").exists());
    let error = shell.spawn(command("true").cwd("gone")).await.unwrap_err();
    assert!(
        error.to_string().ends_with("gone: no such directory"),
        "{error}"
    );
}

#[test]
fn output_is_logged_unless_quiet() {
    let run = |command| records(|| drop(block_on(Shell::new(".").spawn(command)).unwrap()));
    assert_eq!(
        run(command("echo a; printf b")),
        ["INFO a plugin=\"demo\"", "INFO b plugin=\"demo\""]
    );
    assert_eq!(run(command("echo c >&2")), ["WARN c plugin=\"demo\""]);
    assert_eq!(run(command("echo d").quiet()), [""; 0]);

    let flood = run(command("seq -f %0999g 5000"));
    assert!(flood.len() < 500 && flood.last().unwrap().contains("not logged"));
}

#[test]
fn a_shell_can_be_used_across_catch_unwind() {
    let shell = Shell::new(".");
    let copy = std::panic::catch_unwind(|| shell.clone()).unwrap();
    assert!(std::panic::catch_unwind(move || drop(copy)).is_ok());
}
