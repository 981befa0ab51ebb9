//! The script that ends a killed host's children, given a list that is out of date.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

const SCRIPT: &str = include_str!("../../src/lifeline/reaper.sh");

/// A group's leader that ends well when its input closes, and its start time.
fn leader() -> (Child, u64) {
    let mut command = Command::new("cat");
    let child = command.stdin(Stdio::piped()).process_group(0).spawn();
    let child = child.unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
    (child, stat.split(' ').nth(21).unwrap().parse().unwrap())
}

#[test]
fn a_later_process_with_a_listed_number_is_spared() {
    let ((mut ours, started), (mut stranger, later)) = (leader(), leader());
    let list = format!("{}:{} {}:{started}\n", stranger.id(), later - 1, ours.id());

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT]).stdin(Stdio::piped());
    let mut shell = shell.stderr(Stdio::null()).spawn().unwrap();
    let input = shell.stdin.as_mut().unwrap();
    input.write_all(list.as_bytes()).unwrap();
    shell.wait().unwrap();

    assert_eq!(ours.wait().unwrap().signal(), Some(9));
    assert!(stranger.wait().unwrap().success());
}
