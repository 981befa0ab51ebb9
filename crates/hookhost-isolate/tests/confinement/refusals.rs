//! Naming the grant, from what real programs say.

use hookhost_discovery::Grants;
use hookhost_isolate::confinement::Lack;

use crate::cell::Cell;

#[test]
fn a_refusal_names_the_grant_that_was_lacking() {
    let cell = Cell::new();
    let (secret, file) = (cell.path("home/secret"), cell.path("home/project/file"));
    let node = |code: &str| format!("node -e '{code}'");
    for (script, lack) in [
        ("cat ~/secret".into(), Lack::Read(secret.clone())),
        ("ls ~".into(), Lack::Read(cell.path("home"))),
        ("cp ~/secret \"$TMPDIR\"".into(), Lack::Read(secret.clone())),
        (
            "touch ~/new.log".into(),
            Lack::Write(cell.path("home/new.log")),
        ),
        ("rm -f file".into(), Lack::Write(cell.path("home/project"))),
        ("echo > ~/secret".into(), Lack::Write(secret.clone())),
        ("echo > file".into(), Lack::Write(file.clone())),
        ("chmod 600 file".into(), Lack::Write(file.clone())),
        (
            node(r#"fs.readFileSync(os.homedir() + "/secret")"#),
            Lack::ReadOrWrite(secret.clone()),
        ),
        (
            node(r#"fs.writeFileSync("file", "")"#),
            Lack::Write(file.clone()),
        ),
        (
            node(r#"fs.copyFileSync(os.homedir() + "/secret", os.tmpdir() + "/a")"#),
            Lack::Read(secret.clone()),
        ),
        (
            node(r#"net.createServer().listen(0, "127.0.0.1")"#),
            Lack::Net,
        ),
        (
            node("process.kill(process.ppid, 0)").replace("node", "exec node"),
            Lack::Freedom,
        ),
    ] {
        let text = cell.refuses(&script);
        assert_eq!(cell.confinement().lack(&text), Some(lack), "{text}");
    }
}

#[test]
fn no_grant_is_named_where_none_would_help() {
    let mut cell = Cell::new();
    cell.grants = Grants::default().net(true);
    for script in [
        "cat missing",
        r#"echo > "$TMPDIR/a"; chmod 0 "$TMPDIR/a"; cat "$TMPDIR/a""#,
    ] {
        let (is_done, text) = cell.run(script);
        assert!(!is_done);
        assert_eq!(cell.confinement().lack(&text), None, "{text}");
    }
    assert_eq!(
        cell.confinement()
            .lack("getaddrinfo ENOTFOUND example.invalid"),
        None
    );
    let text = cell.refuses("cat ~/secret");
    cell.grants = Grants::default().confine(false);
    assert_eq!(cell.confinement().lack(&text), None);
}

#[test]
fn a_word_that_holds_kill_is_not_about_a_process() {
    let cell = Cell::new();
    let text = format!("cannot list the skills: {}", cell.refuses("ls ~"));
    let lack = cell.confinement().lack(&text);
    assert_eq!(lack, Some(Lack::Read(cell.path("home"))), "{text}");
}
