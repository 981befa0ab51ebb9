//! Which modules a reload renews.

use hookhost::{Host, Status};
use serde_json::json;

use super::reporting;
use crate::project::{Project, read};

const NOTHING: [&str; 0] = [];

async fn changed(host: &Host) -> Vec<String> {
    host.reload().await.unwrap().changed
}

#[tokio::test]
async fn an_edit_renews_exactly_the_plugins_that_import_the_file() {
    let project = Project::new();
    project
        .plugin("a", &reporting("a", "import { value } from '../../lib/middle'; import { seen } from '../../lib/shared'; seen.push('a');", "value"))
        .plugin("b", &reporting("b", "import { seen } from '../../lib/shared'; seen.push('b');", "seen.toSorted()"))
        .write("lib/shared.ts", "export const seen = [];")
        .write("lib/middle.ts", "export * from './leaf';")
        .write("lib/leaf.ts", "export const value = 1;");
    let host = project.host().await;
    assert_eq!(changed(&host).await, NOTHING);

    project.write("lib/leaf.ts", "export const value = 1;");
    assert_eq!(changed(&host).await, NOTHING);

    project.write("lib/leaf.ts", "export const value = 2;");
    assert_eq!(changed(&host).await, ["a"]);
    assert_eq!(read(&host, "a").await, json!(2));
    assert_eq!(read(&host, "b").await, json!(["a", "a", "b"]));

    project.write("lib/shared.ts", "export const seen = ['new'];");
    assert_eq!(changed(&host).await, ["a", "b"]);
    assert_eq!(read(&host, "b").await, json!(["a", "b", "new"]));
}

#[tokio::test]
async fn every_kind_of_import_is_followed() {
    let imports = "import data from '../../a.json'; import text from '../../b.txt'; import outer from '../../outer.cjs';
                   import packaged from 'package';";
    let project = Project::with_plugin(
        "p",
        &reporting(
            "p",
            imports,
            "[data, text, ...outer, (await import('../../e')).default, packaged]",
        ),
    );
    project.write(
        "outer.cjs",
        "module.exports = [require('./c.json'), require('./d').default];",
    );
    let files = |value: u8| {
        [
            ("a.json", format!("{value}")),
            ("b.txt", format!("{value}")),
            ("c.json", format!("{value}")),
            ("d.ts", format!("export default {value};")),
            ("e.ts", format!("export default {value};")),
            (
                "node_modules/package/package.json",
                format!(r#"{{ "version": "{value}.0.0" }}"#),
            ),
        ]
    };
    project.write(
        "node_modules/package/index.js",
        "module.exports = require('./package.json').version;",
    );
    for (path, text) in files(1) {
        project.write(path, text);
    }
    let host = project.host().await;
    assert_eq!(read(&host, "p").await, json!([1, "1", 1, 1, 1, "1.0.0"]));

    for (index, (path, text)) in files(2).into_iter().enumerate() {
        project.write(path, text);
        assert_eq!(changed(&host).await, ["p"], "{path}");
        assert_eq!(
            read(&host, "p").await[index],
            json!([2, "2", 2, 2, 2, "2.0.0"])[index],
            "{path}"
        );
    }
}

#[tokio::test]
async fn a_file_that_now_resolves_first_is_picked_up() {
    let project = Project::with_plugin(
        "p",
        &reporting("p", "import value from '../../value';", "value"),
    );
    project.write("value.js", "export default 'js';");
    let host = project.host().await;
    project.write("value.ts", "export default 'ts';");
    assert_eq!(changed(&host).await, ["p"]);
    assert_eq!(read(&host, "p").await, json!("ts"));
}

#[tokio::test]
async fn a_module_that_failed_is_tried_afresh() {
    let project = Project::with_plugin(
        "p",
        &reporting("p", "import value from '../../value';", "value"),
    );
    let host = project.builder().build().await.unwrap();
    let reads_a_file =
        "export default require('node:fs').readFileSync(`${import.meta.dir}/input`, 'utf8');";
    for broken in [
        "export default = 1;",
        "let a; let a; export default a;",
        "export const other = 1;",
        reads_a_file,
    ] {
        project.write("value.ts", broken);
        host.reload().await.unwrap();
        assert_eq!(host.plugins()[0].status, Status::Failed, "{broken}");
    }
    project.write("input", "cured");
    host.reload().await.unwrap();
    assert_eq!(read(&host, "p").await, json!("cured"));
}

#[tokio::test]
async fn versions_show_neither_in_import_meta_nor_in_stacks() {
    let imports = "import typed from '../../typed'; import plain from '../../plain.mjs'; import common from '../../common.cjs';";
    let project = Project::with_plugin("p", &reporting("p", imports, "[typed, plain, common]"));
    let write = |blank_lines: usize| {
        let top = "\n".repeat(blank_lines);
        let frame = "new Error().stack.match(/file:.*:(?=\\d+\\)?$)/m)[0]";
        project
            .write(
                "typed.ts",
                format!("{top}export default [import.meta.url, {frame}];"),
            )
            .write(
                "plain.mjs",
                format!("{top}export default [import.meta.url, {frame}];"),
            )
            .write("common.cjs", format!("{top}module.exports = {frame};"));
    };
    write(1);
    let host = project.host().await;
    read(&host, "p").await;
    write(4);
    assert_eq!(changed(&host).await, ["p"]);

    let url = |rest: &str| format!("file://{}/{rest}", project.root.display());
    let expected = json!([
        [url("typed.ts"), url("typed.ts:5:")],
        [url("plain.mjs"), url("plain.mjs:5:")],
        url("common.cjs:5:")
    ]);
    assert_eq!(read(&host, "p").await, expected);
}
