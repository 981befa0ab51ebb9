//! The manual names what the product has, and its plugins run.

use std::collections::BTreeSet;

use hookhost::{HookKind, HookPoint};

use crate::project::{Project, peer, workspace};

fn page(name: &str) -> String {
    std::fs::read_to_string(workspace("docs").join(name)).unwrap()
}

/// The name that starts each table row under a heading, with the rest of that row.
fn rows<'a>(page: &'a str, heading: &str) -> Vec<(&'a str, &'a str)> {
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `"));
    rows.map(|row| row.split_once(['`', '(']).unwrap())
        .collect()
}

#[test]
fn the_hook_reference_matches_the_bus() {
    let page = page("hooks.md");
    let flat: BTreeSet<_> = rows(&page, "Flat hooks")
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    assert_eq!(flat, HookKind::ALL.iter().map(|kind| kind.name()).collect());

    let mut nested = Vec::new();
    for (name, row) in rows(&page, "Nested hooks") {
        let point: HookPoint = name.parse().unwrap();
        for kind in point.kinds() {
            assert!(
                row.contains(&format!("`{kind}`")),
                "{name} also fires on {kind}"
            );
        }
        nested.extend((!name.starts_with("permission.") && name != "shell.*").then_some(point));
    }
    assert_eq!(nested, HookPoint::NESTED);
}

#[test]
fn the_command_reference_names_every_command_and_flag() {
    let help = |args: &[&str]| Project::new().run(args).exits(0).stdout;
    let (page, help) = (
        page("cli.md"),
        [help(&["-h"]), help(&["help", "limits"])].concat(),
    );
    let commands = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .take_while(|line| !line.is_empty());
    let commands = commands.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let flags = help
        .split_whitespace()
        .filter(|word| word.starts_with("--"));
    for name in commands.chain(flags) {
        assert!(page.contains(&format!("`{name}")), "cli.md lacks {name}");
    }
}

/// A block of code that starts with a comment naming a file is that file.
#[test]
fn the_guides_plugins_load_and_its_tests_pass() {
    let (project, page) = (Project::new(), page("writing-plugins.md"));
    for block in page.split("```").skip(1).step_by(2) {
        let (_language, code) = block.split_once('\n').unwrap();
        if let Some((path, _)) = code
            .strip_prefix("// .opencode/")
            .and_then(|it| it.split_once('\n'))
        {
            project.write(format!(".opencode/{path}"), code);
        }
    }
    std::os::unix::fs::symlink(peer(""), project.dir.join(".opencode/node_modules")).unwrap();
    let check = project.run(&["check", "--offline"]).exits(0);
    assert!(!check.stdout.contains("warning"), "{}", check.stdout);
    project.run(&["test", "--offline"]).exits(0);
}
