//! A plugin goes on as it was loaded, whatever becomes of its files.

use std::fs;

use hookhost::{Host, Limits};

use crate::project::{Project, bash};

/// It denies with what each kind of import gives it, and how often that module has been asked.
const GUARD: &str = "import { ask } from '../../lib/static'
    import shared from '../../lib/static.cjs'
    import data from '../../lib/data.json'
    export default () => ({ permission: { async bash(command) {
        if (command !== 'rm') return
        const lazy = [await import('../../lib/lazy'), await import('../../lib/lazy.cjs')]
        const required = [require('../../lib/required'), require('../../lib/required.cjs')]
        const answers = [{ ask }, shared, ...lazy, ...required].map((it) => it.ask())
        return { decision: 'deny', reason: [data, ...answers].join(' ') }
    } } })";

const HOARDER: &str = "export default () => ({ 'tool.execute.before'(_, { args }) {
    if (args.command === 'hoard') for (const all = []; ; ) all.push(new Array(1e5).fill(0))
} })";

fn files(word: &str) -> Vec<(String, String)> {
    let mut files = vec![
        (".opencode/plugins/guard.ts".to_owned(), GUARD.to_owned()),
        ("lib/data.json".to_owned(), format!("{word:?}")),
        (
            "lib/word.cjs".to_owned(),
            format!("exports.word = {word:?}"),
        ),
    ];
    for name in ["static", "lazy", "required"] {
        let ask = "ask = () => word + ++asked; let asked = 0";
        let module = format!("import {{ word }} from './word.cjs'; export const {ask}");
        let commonjs = format!("const {{ word }} = require('./word.cjs'); exports.{ask}");
        files.push((format!("lib/{name}.ts"), module));
        files.push((format!("lib/{name}.cjs"), commonjs));
    }
    files
}

fn write(project: &Project, word: &str) {
    for (path, text) in files(word) {
        project.write(path, text);
    }
}

async fn assert_denies(host: &Host, word: &str, asked: usize, after: &str) {
    let expected = format!("{word}{}", format!(" {word}{asked}").repeat(6));
    assert_eq!(bash(host, "rm").await.reason, Some(expected), "{after}");
    assert!(!bash(host, "ls").await.is_deny(), "{after}");
}

async fn start(project: &Project) -> Host {
    write(project.plugin("hoarder", HOARDER), "old");
    let mut limits = Limits::default();
    limits.max_heap = 64 << 20;
    let host = project.builder().limits(limits).build().await.unwrap();
    assert_denies(&host, "old", 1, "the start").await;
    host
}

async fn restart(host: &Host) {
    let reason = bash(host, "hoard").await.reason.unwrap();
    assert!(reason.contains("out of memory"), "{reason}");
}

#[tokio::test]
async fn a_restart_brings_it_back_from_files_that_are_gone_empty_or_broken() {
    let lenient = "export default () => ({ permission: { bash() {} } })";
    for content in [None, Some(""), Some("{{"), Some(lenient)] {
        let project = Project::new();
        let host = start(&project).await;
        for (path, _) in files("old") {
            match content {
                Some(content) => fs::write(project.root.join(path), content).unwrap(),
                None => fs::remove_file(project.root.join(path)).unwrap(),
            }
        }
        restart(&host).await;
        assert_denies(&host, "old", 1, &format!("{content:?}")).await;

        write(&project, "new");
        assert_eq!(host.reload().await.unwrap().changed, ["guard"]);
        assert_denies(&host, "new", 1, "a reload").await;
    }
}

#[tokio::test]
async fn after_a_failed_reload_it_keeps_its_modules_and_survives_a_restart() {
    // The first gets as far as running new versions of the modules.
    let runs = "import '../../lib/lazy'; import '../../lib/required.cjs'; throw 1";
    for (broken, is_rest_gone) in [(runs, false), ("{{", true)] {
        let project = Project::new();
        let host = start(&project).await;
        write(&project, "new");
        project.plugin("guard", broken);
        if is_rest_gone {
            fs::remove_dir_all(project.root.join("lib")).unwrap();
        }
        for asked in [2, 3] {
            assert_eq!(host.reload().await.unwrap().failed, ["guard"]);
            assert_denies(&host, "old", asked, broken).await;
        }
        restart(&host).await;
        assert_denies(&host, "old", 1, broken).await;

        write(&project, "new");
        assert_eq!(host.reload().await.unwrap().changed, ["guard"]);
        assert_denies(&host, "new", 1, "a reload").await;
    }
}

#[tokio::test]
async fn a_plugin_that_asks_for_a_file_afresh_gets_it() {
    let source = "let count = 0
        export default () => ({ async 'tool.execute.before'() {
            const path = require.resolve('../../b.json')
            delete require.cache[path]
            throw new Error((await import(`../../a.json?${count++}`)).default + require(path))
        } })";
    let project = Project::with_plugin("fresh", source);
    let host = project.host().await;
    for word in ["one", "two"] {
        let json = format!("{word:?}");
        project.write("a.json", &json).write("b.json", &json);
        assert_eq!(bash(&host, "ls").await.reason, Some(word.repeat(2)));
    }
}
