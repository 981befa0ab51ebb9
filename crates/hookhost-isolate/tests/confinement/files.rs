//! What is read and written.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use hookhost_discovery::Grants;

use crate::cell::{Cell, in_each_cell};

#[test]
fn it_reads_the_project_its_code_and_the_system_and_nothing_else() {
    in_each_cell(|cell| {
        symlink("../secret", cell.path("home/project/link")).unwrap();
        cell.allows("cat file ~/code/file /etc/passwd /proc/cpuinfo; ls . /usr/bin");
        for script in [
            "cat ~/secret",
            "ls ~",
            "cat link",
            "cat ../../outside/file",
            "ls /tmp",
            "true < /etc/shadow",
        ] {
            cell.refuses(script);
        }
        cell.grants = Grants::default()
            .read("~/secret")
            .read(cell.path("outside"));
        cell.allows("cat ~/secret link ../../outside/file");
        cell.refuses("ls ~");
        cell.refuses("echo more >> ~/secret");
    });
}

#[test]
fn it_changes_nothing_about_a_file_that_it_may_only_read() {
    in_each_cell(|cell| {
        cell.allows("ln -s \"$PWD/file\" \"$TMPDIR/link\"");
        let state = || {
            let it = fs::metadata(cell.path("home/project/file")).unwrap();
            (it.len(), it.mode(), it.mtime(), it.nlink())
        };
        let before = state();
        for script in [
            "echo more >> file",
            "echo > new",
            "mkdir new",
            "rm -f file",
            "mv file \"$TMPDIR\"",
            "ln file \"$TMPDIR/hard\"",
            "chmod 777 file",
            "chmod 777 ~/secret",
            "chmod 777 \"$TMPDIR/link\"",
            "chmod 777 \"$TMPDIR/../../project/file\"",
            "chown $(id -u) file",
            "touch -c -d 2001-01-01 file",
            r#"perl -e 'truncate("file", 0) or die $!'"#,
            r#"perl -MFcntl -e 'sysopen(F, "file", O_RDONLY | O_TRUNC) or die $!'"#,
            r#"perl -e 'open(F, "<", "file"); chmod(0777, *F) or die $!'"#,
            r#"perl -e 'open(F, "<", "file"); chown($<, -1, *F) or die $!'"#,
            r#"perl -e 'open(F, "<", "file"); utime(1, 1, *F) or die $!'"#,
            r#"perl -e 'open(F, "<", "file"); chmod(0777, "/proc/self/fd/" . fileno(F)) or die $!'"#,
        ] {
            cell.refuses(script);
        }
        let attribute = r#""file", "user.x", "1", 1, 0"#;
        assert_eq!(cell.errno(libc::SYS_setxattr, attribute), libc::EOPNOTSUPP);
        let flags = format!(r#"fileno(F), {}, pack("q", 0)"#, libc::FS_IOC_SETFLAGS);
        assert_eq!(cell.errno(libc::SYS_ioctl, &flags), libc::ENOTTY);
        assert_eq!(state(), before);
    });
}

#[test]
fn in_its_own_folders_and_those_granted_it_does_as_it_likes() {
    in_each_cell(|cell| {
        cell.grants = Grants::default().write("out").write("~/logs/new.log");
        cell.allows("echo line >> ~/logs/new.log");
        cell.refuses("echo line >> ~/logs/other.log");
        for folder in ["home/own/tmp", "home/own/data", "home/project/out"] {
            let path = cell.path(folder);
            cell.allows(&format!(
                "cd '{}'; mkdir a; cp -p /bin/sh a/sh; mv a/sh sh; ./sh -c 'echo x > f'; ln -s f l
                 chmod 640 l; chown -h $(id -u) l; touch -d @1000 f; touch -h l
                 tar cf t.tar f l; tar xpf t.tar -C a; truncate -s 1 f; rm sh",
                path.display()
            ));
            let copy = fs::metadata(path.join("a/f")).unwrap();
            assert_eq!((copy.mode() & 0o777, copy.mtime()), (0o640, 1000));
        }
    });
}

#[test]
fn git_and_node_run() {
    in_each_cell(|cell| {
        cell.write("home/.gitconfig", "[user]\nname = Hidden\n");
        let commit = "git -c user.name=A -c user.email=a@example.com commit -qm first";
        let prepare =
            format!("git init -q && git add . && {commit} && git worktree add -q ../linked");
        assert!(
            cell.free("/bin/sh")
                .args(["-c", &prepare])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(
            cell.allows("git status --short; git log --format=%s"),
            "first\n"
        );
        cell.allows(&format!(
            "cd \"$TMPDIR\"; git init -q; echo > a; git add a; {commit}"
        ));
        let node =
            r#"node -p 'child_process.execSync("cat file", { input: "" }) + os.cpus().length'"#;
        assert!(cell.allows(node).starts_with("kept\n"));

        cell.places.project = cell.path("home/linked");
        cell.grants = Grants::default().read("~/.gitconfig");
        assert_eq!(
            cell.allows("git log --format=%s; git config user.name"),
            "first\nHidden\n"
        );
        cell.refuses("cat ~/project/file");
    });
}

#[test]
fn a_project_that_holds_the_home_folder_does_not_open_it() {
    let mut cell = Cell::new();
    symlink("home/secret", cell.path("link")).unwrap();
    cell.places.project = cell.path("");
    cell.allows("cat outside/file ~/code/file");
    cell.refuses("cat link");
    for project in [cell.path(""), cell.path("home"), "/".into()] {
        cell.places.project = project;
        cell.refuses("cat ~/secret");
        cell.refuses("ls ~");
    }
    cell.refuses("ls /etc");
}

#[test]
fn programs_on_the_path_run_from_the_home_folder_without_opening_the_rest() {
    let mut cell = Cell::new();
    cell.write("home/.local/bin/tool", "#!/bin/sh\ncat ~/.local/lib/part\n");
    cell.write("home/.local/lib/part", "ran");
    cell.write("home/.local/share/token", "kept");
    let mode = fs::Permissions::from_mode(0o755);
    fs::set_permissions(cell.path("home/.local/bin/tool"), mode).unwrap();
    symlink("../.local/share", cell.path("home/project/bin")).unwrap();
    let folders = ["home/.local/bin", "home", "", "home/project/bin"].map(|it| cell.path(it));
    let path = std::env::join_paths(
        folders
            .into_iter()
            .chain(["/usr/bin".into(), "/bin".into()]),
    );
    cell.environment = cell.environment.clone().with_var("PATH", path.unwrap());
    assert_eq!(cell.allows("tool"), "ran");
    cell.refuses("cat ~/.local/share/token");
    cell.refuses("cat ~/secret");
}

#[test]
fn a_link_that_the_plugin_or_the_project_made_does_not_widen_a_grant() {
    let mut cell = Cell::new();
    symlink("../../outside", cell.path("home/project/out")).unwrap();
    cell.grants = Grants::default()
        .write("out")
        .write("~/notes")
        .read("~/notes/old");
    // A restart uses the confinement that was worked out for the first start.
    cell.write("home/notes/old", "");
    let mut restart = cell.command("cat ~/secret");
    cell.allows("ln -sf ~/secret ~/notes/old");
    assert!(!restart.output().unwrap().status.success());
    cell.refuses("cat ~/secret");
    cell.refuses("cat out/file");

    // The user's own links are followed.
    symlink("../outside", cell.path("home/link")).unwrap();
    cell.grants = Grants::default().write("~/link");
    cell.allows("echo more >> ~/link/file");
}

#[test]
fn it_has_only_the_variables_that_it_was_granted() {
    let mut cell = Cell::new();
    for name in ["TZ", "TMPDIR", "GRANTED", "TOKEN"] {
        cell.environment = cell.environment.clone().with_var(name, "host's");
    }
    let names = |cell: &Cell| {
        let variables = cell.confinement().environment(&cell.environment);
        Vec::from_iter(variables.into_iter().map(|it| it.0))
    };
    cell.grants = Grants::default().env("GRANTED").env("UNSET");
    assert_eq!(names(&cell), ["HOME", "TMPDIR", "PATH", "TZ", "GRANTED"]);
    cell.grants = Grants::default().confine(false);
    assert!(names(&cell).contains(&"TOKEN".into()));
    cell.allows("cat ~/secret; chmod 600 file");
}

#[test]
fn a_descriptor_that_the_host_left_open_is_closed() {
    let cell = Cell::new();
    let secret = fs::File::open(cell.path("home/secret")).unwrap();
    rustix::io::fcntl_setfd(&secret, rustix::io::FdFlags::empty()).unwrap();
    let number = std::os::fd::AsRawFd::as_raw_fd(&secret);
    let errno = cell.allows(&format!(
        r#"perl -e 'open(F, "<&=", {number}); print $! + 0'"#
    ));
    assert_eq!(errno, libc::EBADF.to_string());
}

#[test]
fn where_landlock_is_too_old_nothing_runs() {
    let mut cell = Cell::new();
    cell.landlock = 1;
    let (is_done, text) = cell.run("echo > ~/ran");
    assert!(!is_done && text.contains("Linux 5.19 or later"), "{text}");
    assert!(!cell.path("home/ran").exists());
}
