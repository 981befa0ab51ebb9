use std::collections::{BTreeSet, HashSet};

use hookhost_discovery::{Plan, Scope};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, ids};

/// In load order. The folders come between the second config and the third, and at the end.
const CONFIGS: [&str; 3] = [
    "home/.config/opencode/opencode.json",
    "project/opencode.json",
    "project/.opencode/opencode.json",
];
const FOLDERS: [&str; 2] = ["home/.config/opencode/plugins", "project/.opencode/plugins"];

/// Names from a small alphabet, so that they often clash.
#[derive(Clone, Debug)]
struct Layout {
    lists: Vec<Vec<(String, u8)>>,
    folders: Vec<BTreeSet<String>>,
}

fn layouts() -> impl Strategy<Value = Layout> {
    let entry = ("(@s/)?[a-c]", 1..4_u8);
    // The first letter's case varies, but never alone: some file systems ignore case.
    let file = "(a|B|c|D|_|1)[a-b]?\\.(js|ts)";
    (vec(vec(entry, 0..5), 3), vec(btree_set(file, 0..5), 2))
        .prop_map(|(lists, folders)| Layout { lists, folders })
}

impl Layout {
    fn create(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        for (config, list) in CONFIGS.iter().zip(&self.lists) {
            let entries = list
                .iter()
                .map(|(name, v)| json!([format!("{name}@{v}"), { "v": v }]));
            sandbox.list(config, entries.collect());
        }
        for (folder, names) in FOLDERS.iter().zip(&self.folders) {
            sandbox.touch(folder, &Vec::from_iter(names.iter().map(String::as_str)));
        }
        sandbox
    }

    /// Every mention in the documented order, as its identity, its source and its options.
    fn mentions(&self, sandbox: &Sandbox) -> Vec<(String, String, Option<Value>)> {
        let list = |at: usize| -> Vec<_> {
            let entries = self.lists[at].iter();
            entries
                .map(|(name, v)| (name.clone(), format!("{name}@{v}"), Some(json!({ "v": v }))))
                .collect()
        };
        let folder = |at: usize| -> Vec<_> {
            let mut names = Vec::from_iter(&self.folders[at]);
            names.sort_by_key(|name| name.to_lowercase());
            let paths = names
                .iter()
                .map(|name| sandbox.path(FOLDERS[at]).join(name));
            let paths = paths.map(|path| path.display().to_string());
            paths.map(|path| (path.clone(), path, None)).collect()
        };
        [list(0), list(1), folder(0), list(2), folder(1)].concat()
    }
}

fn loaded(plan: &Plan) -> Vec<(String, Option<Value>)> {
    let plugins = plan.plugins.iter();
    plugins
        .map(|it| (it.source.to_string(), it.options.clone()))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_last_mention_of_each_loads_and_the_rest_are_reported(layout in layouts()) {
        let sandbox = layout.create();
        let mentions = layout.mentions(&sandbox);
        let mut expected = Vec::new();
        for (at, (identity, source, options)) in mentions.iter().enumerate() {
            if mentions[at + 1..].iter().all(|later| later.0 != *identity) {
                expected.push((source.clone(), options.clone()));
            }
        }
        let plan = sandbox.plan();
        prop_assert_eq!(loaded(&plan), expected);
        prop_assert_eq!(plan.plugins.len() + plan.skipped.len(), mentions.len());
    }

    #[test]
    fn ids_are_unique_and_unmoved_by_a_stranger(layout in layouts()) {
        let sandbox = layout.create();
        let before = sandbox.plan();
        prop_assert_eq!(HashSet::<&str>::from_iter(ids(&before)).len(), before.plugins.len());
        sandbox.touch(FOLDERS[0], &["0-stranger.ts"]);
        let after = sandbox.plan();
        let mut after = ids(&after);
        after.retain(|id| *id != "0-stranger");
        prop_assert_eq!(after, ids(&before));
    }

    #[test]
    fn an_untrusted_project_has_no_say(layout in layouts()) {
        let sandbox = layout.create();
        let untrusted = sandbox.discovery("project").scope(Scope::GlobalOnly).run().unwrap();
        std::fs::create_dir_all(sandbox.path("bare/.git")).unwrap();
        let bare = sandbox.discovery("bare").run().unwrap();
        prop_assert_eq!(untrusted.plugins, bare.plugins);
        prop_assert_eq!(untrusted.config, bare.config);
    }
}
