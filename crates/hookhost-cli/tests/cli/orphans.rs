//! What becomes of plugins' children when the host is killed.

use std::fs;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::project::{Project, Running, bash, eventually};

/// Notes its own id, a child's, and that of a descendant in another process group. That one's child
/// writes the note, since `timeout` has moved to its group by then.
const FAMILY: &str = r#"
    trap '' HUP INT TERM
    sleep 600 &
    timeout 600 sh -c 'echo $1 $PPID > "$0.new" && mv "$0.new" "$0"; exec sleep 600' "$1" "$$ $!" &
    wait"#;

const PLUGIN: &str = r#"import { exec, execSync, spawn } from "node:child_process"
    export default ({ $ }) => {
        const ways = {
            shell: () => void $`sh family.sh shell`.nothrow().then(() => {}),
            finished: () => $`sh -c ${"sh family.sh finished >/dev/null 2>&1 &"}`,
            node: () => void spawn("sh", ["family.sh", "node"], { stdio: "ignore" }),
            exec: () => void exec("sh family.sh exec"),
            bun: () => void Bun.spawn(["sh", "family.sh", "bun"]),
            detached: () => void spawn("sh", ["family.sh", "detached"], { detached: true, stdio: "ignore" }),
            blocking: () => void execSync("sh family.sh blocking"),
            pid() { throw new Error(String(process.pid)) },
        }
        return { "tool.execute.before": (_, { args }) => ways[args.command]() }
    }"#;

fn family(project: &Project, way: &str) -> Vec<Pid> {
    eventually(way, || project.has(way));
    let pid = |text: &str| Pid::from_raw(text.parse().unwrap()).unwrap();
    project.read(way).split_whitespace().map(pid).collect()
}

/// An orphan that has ended stays a zombie where nothing reaps it.
fn is_running(pid: &Pid) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero()));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

fn children_of(pid: Pid) -> String {
    let threads = fs::read_dir(format!("/proc/{}/task", pid.as_raw_nonzero())).unwrap();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread?.path().join("children")));
    lists.collect()
}

/// A host that leads a process group, and its id.
fn start(project: &Project) -> (Running, Pid) {
    project.write("family.sh", FAMILY).plugin("parent", PLUGIN);
    let mut command = project.command(&["replay", "--json", "--hook-timeout", "600s", "-"]);
    let mut host = Running::of(command.process_group(0));
    let pid = host.ask(&bash("pid"))["reason"].as_str().unwrap().parse();
    (host, Pid::from_raw(pid.unwrap()).unwrap())
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn they_end_with_it_unless_they_are_detached() {
    for kill in [kill_process, kill_process_group] {
        let project = Project::new();
        let (mut host, pid) = start(&project);
        let ways = ["shell", "finished", "node", "exec", "bun"];
        for way in ways.into_iter().chain(["detached"]) {
            host.ask(&bash(way));
        }
        host.send(&bash("blocking"));
        let ways = ways.into_iter().chain(["blocking"]);
        let families: Vec<_> = ways.map(|way| (way, family(&project, way))).collect();
        let detached = family(&project, "detached");
        assert!(families.iter().flat_map(|it| &it.1).all(is_running));

        kill(pid, Signal::KILL).unwrap();
        for (way, members) in &families {
            eventually(way, || !members.iter().any(is_running));
        }
        assert!(detached.iter().all(is_running));
        for leader in [detached[0], detached[2]] {
            kill_process_group(leader, Signal::KILL).unwrap();
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn nothing_watches_a_host_that_has_no_children() {
    let project = Project::new();
    let (mut host, pid) = start(&project);
    assert_eq!(children_of(pid), "");
    host.ask(&bash("node"));
    let members = family(&project, "node");
    assert_eq!(children_of(pid).split_whitespace().count(), 2);
    for leader in [members[0], members[2]] {
        kill_process_group(leader, Signal::KILL).unwrap();
    }
    eventually("the watcher to end", || children_of(pid).is_empty());
}
