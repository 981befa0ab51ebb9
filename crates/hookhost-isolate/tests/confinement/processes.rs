//! Other processes, and the plugin's own.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use hookhost_discovery::Grants;
use libc::{ENOSYS, ENOTTY, EPERM};
use rustix::process::{Pid, Signal, kill_process};

use crate::cell::{Cell, in_each_cell};

/// Leaves its parent and its session, and says so. It holds the output open for as long as it lives.
const RUNAWAY: &str =
    r#"perl -MPOSIX -e 'fork and exit; setsid; fork and exit; $| = 1; print "away\n"; sleep 600'"#;

fn once_away(command: &mut Command) -> Child {
    let mut child = command.spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    assert_eq!(line, "away\n");
    child
}

/// Whether nothing holds the child's output open any more.
fn has_left_nothing(child: &mut Child) -> bool {
    let mut output = child.stderr.take().unwrap();
    rustix::io::ioctl_fionbio(&output, true).unwrap();
    output.read_to_end(&mut Vec::new()).is_ok()
}

#[test]
fn another_process_of_the_same_user_is_out_of_reach() {
    in_each_cell(|cell| {
        let mut other = cell.free("/bin/cat");
        let mut other = other
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap();
        let id = other.id();
        for script in [
            format!("kill {id}"),
            format!("kill -s TERM -- -{id}"),
            "kill $PPID".into(),
            format!("cat /proc/{id}/environ"),
            format!("cat /proc/{id}/cmdline"),
            format!("cat /proc/{id}/root/\"$HOME\"/secret"),
        ] {
            cell.refuses(&script);
        }
        for (call, arguments) in [
            (libc::SYS_tgkill, format!("{id}, {id}, 15")),
            (
                libc::SYS_ptrace,
                format!("{}, {id}, 0, 0", libc::PTRACE_SEIZE),
            ),
            (libc::SYS_process_vm_readv, format!("{id}, 0, 0, 0, 0, 0")),
            (
                libc::SYS_prlimit64,
                format!(r#"{id}, 7, pack("qq", 9, 9), 0"#),
            ),
            (libc::SYS_setpriority, format!("0, {id}, 19")),
            (libc::SYS_setpriority, format!("1, {id}, 19")),
            (
                libc::SYS_sched_setaffinity,
                format!(r#"{id}, 8, pack("q", 1)"#),
            ),
        ] {
            assert_eq!(cell.errno(call, &arguments), EPERM, "{call}");
        }
        drop(other.stdin.take());
        assert!(other.wait().unwrap().success());
    });
}

#[test]
fn its_own_processes_are_its_to_steer() {
    in_each_cell(|cell| {
        let script = r#"node -e '
            const child = child_process.spawn("sleep", ["600"], { detached: true });
            child.on("exit", (_, signal) => console.log(signal));
            os.setPriority(child.pid, 19);
            process.kill(-child.pid);
        '; ulimit -n 64"#;
        assert_eq!(cell.allows(script), "SIGTERM\n");
    });
}

#[test]
fn it_has_no_capabilities_and_no_way_round_the_file_system() {
    in_each_cell(|cell| {
        let status = cell.allows("exec grep -E '^Cap(Prm|Eff|Amb)' /proc/self/status");
        assert_eq!(status.matches("0000000000000000").count(), 3, "{status}");
        // Each of these would fail in another way if it reached the kernel.
        for (call, arguments, errno) in [
            (
                libc::SYS_unshare,
                format!("{}", libc::CLONE_NEWUSER | 1),
                EPERM,
            ),
            (
                libc::SYS_clone,
                format!("{}", libc::CLONE_NEWUSER | libc::CLONE_FS),
                EPERM,
            ),
            (libc::SYS_clone3, "0, 0".into(), ENOSYS),
            (libc::SYS_keyctl, "9999".into(), EPERM),
            (libc::SYS_shmget, "0, 0, 0".into(), EPERM),
            (libc::SYS_msgctl, "-1, 2, 0".into(), EPERM),
            (libc::SYS_ioctl, format!("-1, {}, 0", libc::TIOCSTI), ENOTTY),
            (
                libc::SYS_ioctl,
                format!("-1, {} + (1 << 32), 0", libc::TIOCSTI),
                ENOTTY,
            ),
            // `setxattrat`, which is newer than the filter
            (463, "-1, 0, 0, 0, 0, 0".into(), ENOSYS),
            (libc::SYS_getpid | 1 << 30, "0".into(), ENOSYS),
        ] {
            assert_eq!(cell.errno(call, &arguments), errno, "{call}");
        }
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_call_ends_its_process() {
    let cell = Cell::new();
    cell.write(
        "home/project/old.c",
        r#"int main() { int call = 20; asm volatile("int $0x80" : "+a"(call)); }"#,
    );
    cell.allows(r#"cc old.c -o "$TMPDIR/old""#);
    let status = cell.command(r#"exec "$TMPDIR/old""#).status().unwrap();
    // A kernel without 32-bit calls sends the second.
    assert!(
        matches!(status.signal(), Some(libc::SIGSYS | libc::SIGSEGV)),
        "{status}"
    );
}

#[test]
fn nothing_outlives_the_worker_and_the_warden_ends_as_it_did() {
    let mut cell = Cell::new();
    for confine in [true, false] {
        cell.grants = Grants::default().confine(confine);
        for (ending, code, signal) in [
            ("exit 7", Some(7), None),
            ("kill -SEGV $$", None, Some(libc::SIGSEGV)),
        ] {
            let mut command = cell.command(&format!("ulimit -c 0; {RUNAWAY}; read line; {ending}"));
            let mut warden = once_away(command.stdin(Stdio::piped()));
            let status = warden.wait().unwrap();
            assert_eq!((status.code(), status.signal()), (code, signal));
            assert!(has_left_nothing(&mut warden));
        }
        let mut warden =
            once_away(&mut cell.command(&format!("trap '' TERM; {RUNAWAY}; sleep 600")));
        kill_process(Pid::from_child(&warden), Signal::TERM).unwrap();
        assert_eq!(warden.wait().unwrap().signal(), Some(libc::SIGTERM));
        assert!(has_left_nothing(&mut warden));
    }
}

#[test]
fn all_ends_with_the_host_but_not_with_the_thread_that_started_it() {
    let cell = Cell::new();
    let mut command = cell.command(&format!("{RUNAWAY}; read line; chmod 700 \"$TMPDIR\""));
    let start = move || once_away(command.stdin(Stdio::piped()));
    let mut warden = std::thread::spawn(start).join().unwrap();
    assert!(warden.wait().unwrap().success());

    let inner = cell.command(&format!("{RUNAWAY}; sleep 600"));
    let mut host = cell.free("/bin/sh");
    host.args(["-c", r#""$@"; exit"#, "sh"])
        .arg(std::env::current_exe().unwrap());
    host.envs(
        inner
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let mut host = once_away(
        host.stdout(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0),
    );
    rustix::process::kill_process_group(Pid::from_child(&host), Signal::KILL).unwrap();
    // This returns when the last process has let go of the output.
    assert_eq!(
        host.stderr
            .take()
            .unwrap()
            .read_to_end(&mut Vec::new())
            .unwrap(),
        0
    );
    host.wait().unwrap();
}
