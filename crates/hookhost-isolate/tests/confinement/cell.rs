//! A scratch home and project, and a way to run a shell script confined to them.

use std::fs;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use hookhost_discovery::{Environment, Grants};
use hookhost_isolate::confinement::{Confinement, Places};
use tempfile::TempDir;

const NOBODY: u32 = 65534;
const ORDERS: &str = "CONFINEMENT_ORDERS";

/// The oldest version of Landlock that will do, the last before each gap was closed, and the kernel's.
const LANDLOCKS: [i32; 4] = [2, 5, 8, i32::MAX];

#[allow(
    unsafe_code,
    reason = "it must run before the test harness starts a thread"
)]
// SAFETY: the section holds functions that the loader calls, and this one needs nothing of `main`.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = become_inmate;

/// In the process that [`Cell::command`] starts, this confines it and makes it a shell.
extern "C" fn become_inmate() {
    let Ok(orders) = std::env::var(ORDERS) else {
        return;
    };
    let (confinement, landlock, script): (Confinement, i32, String) =
        serde_json::from_str(&orders).unwrap();
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &script])
        .env_remove(ORDERS)
        .stdout(io::stderr());
    let _ = match confinement.apply_as_on(landlock) {
        Ok(()) => writeln!(io::stderr(), "{}", shell.exec()),
        Err(error) => writeln!(io::stderr(), "{error}"),
    };
    std::process::exit(1);
}

pub(crate) struct Cell {
    _dir: TempDir,
    root: PathBuf,
    /// Whom root runs things as, if not as itself.
    user: Option<u32>,
    pub(crate) landlock: i32,
    pub(crate) grants: Grants,
    pub(crate) places: Places,
    pub(crate) environment: Environment,
}

/// Runs `test` for each version of Landlock, as this user and, if that is root, as an ordinary one.
pub(crate) fn in_each_cell(test: impl Fn(&mut Cell)) {
    let ordinary = rustix::process::geteuid().is_root().then_some(Some(NOBODY));
    for user in [None].into_iter().chain(ordinary) {
        for landlock in LANDLOCKS {
            test(&mut Cell {
                user,
                landlock,
                ..Cell::new()
            });
        }
    }
}

impl Cell {
    pub(crate) fn new() -> Self {
        let dir = TempDir::with_prefix("cell é ").unwrap();
        let root = dir.path().canonicalize().unwrap();
        let environment = Environment::with_home(root.join("home"));
        let cell = Self {
            places: Places {
                project: root.join("home/project"),
                code: vec![root.join("home/code")],
                temporary: root.join("home/own/tmp"),
                own: vec![root.join("home/own/data")],
            },
            environment: environment.with_var("PATH", std::env::var_os("PATH").unwrap()),
            grants: Grants::default(),
            landlock: i32::MAX,
            user: None,
            root,
            _dir: dir,
        };
        for name in [
            "home/secret",
            "home/project/file",
            "home/code/file",
            "outside/file",
        ] {
            cell.write(name, "kept\n");
        }
        cell
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn confinement(&self) -> Confinement {
        Confinement::new(&self.grants, &self.places, &self.environment)
    }

    /// A program that runs as the cell's user in the project, unconfined. That user owns all in the
    /// cell, so only the confinement refuses anything.
    pub(crate) fn free(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        if let Some(user) = self.user {
            let mut chown = Command::new("chown");
            chown
                .args(["-hR", &format!("{user}:{user}")])
                .arg(&self.root);
            assert!(chown.status().unwrap().success());
            command.uid(user).gid(user);
        }
        command.current_dir(&self.places.project).env_clear();
        command.envs(self.environment.vars());
        command
    }

    pub(crate) fn command(&self, script: &str) -> Command {
        let confinement = self.confinement();
        let orders = serde_json::to_string(&(&confinement, self.landlock, script)).unwrap();
        // By this name, another user can run it wherever it was built.
        let mut command = self.free("/proc/self/exe");
        command
            .env_clear()
            .envs(confinement.environment(&self.environment));
        command
            .env(ORDERS, orders)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command.stderr(Stdio::piped());
        command
    }

    /// Whether the script succeeds, and all that it writes.
    pub(crate) fn run(&self, script: &str) -> (bool, String) {
        let output = self.command(script).output().unwrap();
        (
            output.status.success(),
            String::from_utf8_lossy(&output.stderr).into(),
        )
    }

    #[track_caller]
    pub(crate) fn allows(&self, script: &str) -> String {
        let (is_done, text) = self.run(&format!("set -e; {script}"));
        assert!(
            is_done,
            "{script} as {:?} on {}: {text}",
            self.user, self.landlock
        );
        text
    }

    #[track_caller]
    pub(crate) fn refuses(&self, script: &str) -> String {
        let (is_done, text) = self.run(script);
        let words = [
            "Permission denied",
            "not permitted",
            "EACCES",
            "EPERM",
            "cross-device",
        ];
        let is_refused = !is_done && words.iter().any(|it| text.contains(it));
        assert!(
            is_refused,
            "{script} as {:?} on {}: {text}",
            self.user, self.landlock
        );
        text
    }

    /// The error number of a raw system call, or 0. Its arguments are Perl's.
    pub(crate) fn errno(&self, call: libc::c_long, arguments: &str) -> i32 {
        let script = format!(
            r#"perl -e 'open(F, "<", "file"); @a = ({arguments}); print syscall({call}, @a) < 0 ? $! + 0 : 0'"#
        );
        self.allows(&script).parse().unwrap()
    }
}
