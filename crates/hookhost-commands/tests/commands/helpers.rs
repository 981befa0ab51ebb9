use hookhost_commands::{could_name, is_inside, resolve};

use crate::listed;

#[test]
fn flags() {
    for (text, flag, expected) in [
        ("rm a -vfr", "-r", true),
        ("rm -- -r", "-r", false),
        ("rm --force", "-r", false),
        (
            "git push --force-with-lease=main",
            "--force-with-lease",
            true,
        ),
        ("git push --force-with-lease", "--force", false),
        ("git push -ofast", "-f", false),
        ("git commit -nm -a", "-n", true),
        ("git commit -nm -a", "-a", false),
        ("git switch -c -f", "-f", true),
        ("terraform apply -auto-approve", "-auto-approve", true),
        ("some-tool -dry-run", "-dry-run", true),
        ("find . -delete", "-delete", true),
        ("find . -delete", "-d", false),
    ] {
        assert_eq!(
            listed(text).commands[0].has_flag(&[flag]),
            expected,
            "{flag} in {text}"
        );
    }
}

#[test]
fn operands_and_subcommands() {
    for (text, expected) in [
        (
            "git -c a=b --git-dir c --no-pager push -o d origin +main",
            &["push", "origin", "+main"][..],
        ),
        ("terraform -chdir=a apply -var b=c plan", &["apply", "plan"]),
        ("kubectl --context a delete -n b pod", &["delete", "pod"]),
        ("rm -f - -- -a", &["-", "-a"]),
        ("git --version", &[]),
    ] {
        let command = &listed(text).commands[0];
        assert_eq!(command.operands(), expected);
        assert_eq!(command.subcommand(), expected.first().copied());
    }
}

#[test]
fn patterns() {
    for (pattern, file, expected) in [
        ("/a/.env", ".env", true),
        (".*", ".env", true),
        (".[a-f]n?", ".env", true),
        (".[!e]nv", ".env", false),
        (".[[:alpha:]]nv", ".env", true),
        ("*", ".env", false),
        (".env.*", ".env", false),
        ("/a/.s*/*", "/a/.ssh/key", true),
        ("/a/*", "/a/b/c", false),
        ("/a/**/c", "/a/c", true),
        ("[a", "[a", true),
    ] {
        assert_eq!(could_name(pattern, file), expected, "{pattern} and {file}");
    }
    assert!(!could_name(&("*a".repeat(100) + "b"), &"a".repeat(200)));
}

#[test]
fn paths() {
    assert_eq!(
        resolve(Some("/a"), "../../b//./c/").as_deref(),
        Some("/b/c")
    );
    assert!(is_inside("/a", "/a") && is_inside("/a", "/"));
    assert!(!is_inside("/", "/a") && !is_inside("a/b", "a"));
}

#[test]
fn files_in_an_unknown_folder_keep_their_names() {
    for (text, expected) in [
        (r#"grep a "$x/b" c > $y/d"#, &["$x/b", "$y/d"][..]),
        ("cd $x && echo a >> b && cat b /c", &["b"]),
        ("cd $x && ls a", &[]),
        ("diff a <(b)", &[]),
        ("ssh host cat a", &[]),
    ] {
        assert_eq!(listed(text).unplaced, expected, "{text}");
    }
}
