//! Errors that the parser reads on past. Its guess at what was meant must never run.

use hookhost::Status;

use crate::project::Project;

/// Code around a `HERE`. The parser reads most of these on trial, and then records no errors.
const PLACES: [&str; 11] = [
    "HERE",
    "function f() {\nHERE\n}",
    "const f = <T,>(it: T) => {\nHERE\n};",
    "const f = async <T,>(it = () => {\nHERE\n}) => 1;",
    "const f = 1 ? (it): void => {\nHERE\n} : 2;",
    "Array.of<\n  unknown\n>(() => {\nHERE\n});",
    "new Array<unknown>(() => {\nHERE\n});",
    "Array.of?.<unknown>(() => {\nHERE\n});",
    "export namespace Space {\nHERE\n}",
    "export abstract class Shape { area() {\nHERE\n} }",
    "export default () => Array.of<1>(<T,>() => {\nHERE\n});",
];

const CONFLICT: &str = "<<<<<<< HEAD\nvoid 1;\n=======\nvoid 2;\n>>>>>>> other";

/// Imports each `(extension, text, line)` from a plugin of its own. All must fail at their line.
async fn all_fail(files: &[(&str, String, usize)], message: &str) {
    let project = Project::new();
    for (index, (extension, text, _)) in files.iter().enumerate() {
        let entry = format!("import '../../lib/{index}.{extension}'; export default () => ({{}});");
        project
            .write(format!("lib/{index}.{extension}"), text)
            .plugin(&format!("{index:03}"), &entry);
    }
    let host = project.builder().build().await.unwrap();
    let reports = host.plugins();
    assert_eq!(reports.len(), files.len());
    for (index, ((extension, text, line), report)) in files.iter().zip(reports).enumerate() {
        assert_eq!(report.status, Status::Failed, "{extension}: {text}");
        let error = report.error.unwrap();
        assert!(
            error.contains(message) && error.contains(&format!("lib/{index}.{extension}:{line}:")),
            "{error} for {text}"
        );
    }
    host.shutdown().await;
}

fn everywhere(fault: &str) -> Vec<(&'static str, String, usize)> {
    let typed = ["ts", "tsx", "mts", "cts"].map(|extension| (extension, &PLACES[..]));
    let plain = ["jsx", "js"].map(|extension| (extension, &PLACES[..2]));
    let mut files = Vec::new();
    for (extension, places) in typed.into_iter().chain(plain) {
        for place in places {
            let line = place.lines().position(|line| line == "HERE").unwrap() + 1;
            files.push((extension, place.replace("HERE", fault), line));
        }
    }
    files
}

#[tokio::test]
async fn a_merge_conflict_fails_wherever_it_is() {
    let mut files = everywhere(CONFLICT);
    let members = CONFLICT.replace("void ", "a: ");
    for around in [
        "Array.of<{\nHERE\n}>();",
        "export interface Shape {\nHERE\n}",
        "const f = (): {\nHERE\n} => 1;",
    ] {
        files.push(("ts", around.replace("HERE", &members), 2));
    }
    files.push((
        "ts",
        format!("\u{feff}\n{CONFLICT}").replace('\n', "\r\n"),
        2,
    ));
    all_fail(&files, "merge conflict").await;
}

#[tokio::test]
async fn a_missing_semicolon_fails_wherever_it_is() {
    all_fail(&everywhere("let a = 1 let b = 2"), "Expected").await;
}

#[tokio::test]
async fn what_the_parser_would_drop_or_invent_fails() {
    let faults = [
        "class A extends Map extends Set {}",
        "class A extends Map, Set {}",
        "class A { constructor() {} constructor() {} }",
        "class A { async size = 1 }",
        "const a = { b?: 1 };",
        "const [...a,] = [];",
        "let a, ;",
        "let a = 1__0;",
        "enum A { 1 }",
        "=======",
        ">>>>>>> other",
    ];
    all_fail(&faults.map(|fault| ("ts", format!("\n{fault}\n"), 2)), "").await;
}
