//! What the user is told when a module does not load.

use hookhost::Status;

use crate::project::Project;

const ENTRY: &str = "import '../../100% %41/lib/a'; export default () => ({});";

/// Loads a plugin that imports `lib/a`, beside a healthy one, and checks its error.
async fn fails_with(files: &[(&str, &str)], expected: &[&str]) {
    let project = Project::with_plugin("broken", ENTRY);
    project.plugin("healthy", "export default () => ({});");
    for (name, text) in files {
        project.write(format!("100% %41/lib/{name}"), text);
    }
    let host = project.builder().build().await.unwrap();
    let reports = host.plugins();
    assert_eq!(
        [reports[0].status, reports[1].status],
        [Status::Failed, Status::Loaded]
    );
    let error = reports[0].error.as_deref().unwrap();
    for part in expected {
        assert!(error.contains(part), "no {part:?} in {error:?}");
    }
    host.shutdown().await;
}

#[tokio::test]
async fn a_throw_is_placed_in_the_source() {
    let typed = "\u{feff}#!/usr/bin/env bun\r\ninterface A {\r\n}\r\nthrow new Error('boom');\r\n";
    fails_with(&[("a.ts", typed)], &["boom", "100% %41/lib/a.ts:4:"]).await;
    fails_with(
        &[("a.mjs", "#!/usr/bin/env node\n\nthrow new Error('boom');")],
        &["lib/a.mjs:3:"],
    )
    .await;
    fails_with(
        &[("a.cjs", "'use strict';\nthrow new Error('boom');")],
        &["lib/a.cjs:2:"],
    )
    .await;
    fails_with(
        &[("a.cjs", "\nthrow new Error('boom');")],
        &["lib/a.cjs:2:"],
    )
    .await;
    fails_with(
        &[("a.cts", "type A = 1;\n\n\nthrow new Error('boom');")],
        &["lib/a.cts:4:"],
    )
    .await;
}

#[tokio::test]
async fn a_syntax_error_is_placed_in_the_source() {
    fails_with(
        &[("a.ts", "type A = 1;\n\nconst a = = 2;")],
        &["Expression expected", "lib/a.ts:3:11"],
    )
    .await;
    // Only the engine's own parser finds this one.
    fails_with(
        &[("a.ts", "type A = 1;\n\nlet a;\nlet a;")],
        &["redefinition", "lib/a.ts:4:"],
    )
    .await;
    fails_with(
        &[("a.ts", "import './b.json';"), ("b.json", "{\n\"a\" 1 }")],
        &["lib/b.json:2"],
    )
    .await;
}

#[tokio::test]
async fn a_file_that_ends_too_early_is_faulted_within_its_own_lines() {
    for source in [
        "export {};\nfunction open() {\n",
        "module.exports = 1;\nif (true) {\n",
        "export {};\ntry {}\n",
        "export {};\nconst a\n",
        "export {};\n/* open",
    ] {
        fails_with(&[("a.js", source)], &["lib/a.js:2:"]).await;
    }
}

#[tokio::test]
async fn a_chain_too_long_for_the_parsers_stack_is_refused() {
    for link in [
        "a => ",
        "!",
        "a ? b : ",
        "a = ",
        "new ",
        "a + ",
        "a().",
        "if (a) b; else ",
    ] {
        let chain = format!("{}a", link.repeat(100_000));
        fails_with(&[("a.ts", &chain)], &["chains more than 50000"]).await;
    }
    let arrows = format!("{}a", "a => ".repeat(1001));
    fails_with(&[("a.ts", &arrows)], &["1000 arrow functions"]).await;
}

#[tokio::test]
async fn long_data_and_long_files_are_not_chains() {
    let (data, lines) = ("a+/".repeat(30_000), "a = a + 1\n".repeat(30_000));
    let source = format!("let a = ['{data}', `{data}`, /'/] // {data}\n{lines}throw 'it ran'");
    fails_with(&[("a.js", &source)], &["it ran"]).await;
}

#[tokio::test]
async fn a_missing_import_is_named_with_its_line() {
    fails_with(
        &[("a.ts", "type A = 1;\nimport './absent';")],
        &["Cannot find module './absent'", "lib/a.ts:2"],
    )
    .await;
    fails_with(
        &[("a.ts", "import '@scope/absent/deep';")],
        &["Cannot find package '@scope/absent'"],
    )
    .await;
    fails_with(
        &[("a.ts", "import 'bun:jsc';")],
        &["'bun:jsc'", "no such built-in"],
    )
    .await;
    let importer = "type A = 1;\n\nimport { absent } from \"./b\";\nabsent();";
    fails_with(
        &[("a.ts", importer), ("b.ts", "export const b = 1;")],
        &["'absent'", "lib/a.ts:3:"],
    )
    .await;
}

/// QuickJS would link the module again while it runs, and crash.
#[tokio::test]
async fn require_of_a_module_in_progress_throws() {
    let cycle = ["Cannot require()", "lib/a.ts"];
    fails_with(
        &[("a.ts", "import './b.cjs';"), ("b.cjs", "require('./a');")],
        &cycle,
    )
    .await;
    fails_with(
        &[
            ("a.ts", "export {}; require('./b');"),
            ("b.ts", "import './a';"),
        ],
        &cycle,
    )
    .await;
}

#[tokio::test]
async fn what_is_not_a_program_fails_alone() {
    let deep = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
    fails_with(&[("a.ts", &deep)], &["nest more than 5000 deep"]).await;
    fails_with(&[("a.ts", "\0\u{1}\u{2}")], &["lib/a.ts:1:1"]).await;
    fails_with(&[("a.ts", r"import './a\0b';")], &["Cannot find module"]).await;
    fails_with(
        &[("a.ts", "import 'https://localhost/a.js';")],
        &["`https:` URLs cannot be imported"],
    )
    .await;
}
