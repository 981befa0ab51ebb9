//! Module loading that depends on the executable or on a fresh process.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::project::Project;

#[test]
fn a_native_addon_finds_node_api_in_the_executable() {
    let addon = r#"
        int napi_create_int32(void *env, int value, void **result);
        int napi_set_named_property(void *env, void *object, const char *name, void *value);
        void *napi_register_module_v1(void *env, void *exports) {
            void *answer;
            napi_create_int32(env, 42, &answer);
            napi_set_named_property(env, exports, "answer", answer);
            return exports;
        }"#;
    let project = Project::new();
    project.write("addon.c", addon).plugin(
        "native",
        "import { answer } from '../../addon.node';
         console.log('answers', answer, require('../../addon').answer);
         export default () => ({});",
    );
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o", "addon.node", "addon.c"]);
    if cfg!(target_os = "macos") {
        compile.args(["-undefined", "dynamic_lookup"]);
    }
    assert!(
        compile
            .current_dir(&project.dir)
            .status()
            .unwrap()
            .success()
    );
    project.run(&["check"]).exits(0).logs("answers 42 42");
}

#[test]
fn a_damaged_or_unusable_cache_does_no_harm() {
    let project = Project::new();
    project.plugin(
        "typed",
        "import { sep } from 'node:path';
         enum Word { Ready = 'ready' }
         console.log(Word.Ready + sep);
         export default () => ({});",
    );
    let loads = || project.run(&["check"]).exits(0).logs("ready/");
    loads();

    // The engine would keep its bytecode in a folder of its own.
    assert!(!project.home.join(".cache/v8x").exists());
    let cache = project.home.join(".cache/hookhost");
    let entries = |prefix: &str| -> Vec<PathBuf> {
        let list = |folder: &PathBuf| {
            fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path())
        };
        let folder = list(&cache).find(|path| {
            path.file_name()
                .unwrap()
                .to_string_lossy()
                .starts_with(prefix)
        });
        list(&folder.unwrap()).collect()
    };
    let (sources, bytecode) = (entries("modules-"), entries("bytecode-"));
    assert!(!sources.is_empty() && !bytecode.is_empty());

    let damages: [fn(&mut Vec<u8>); 2] = [
        |bytes| {
            bytes
                .iter_mut()
                .skip(40)
                .step_by(50)
                .for_each(|byte| *byte ^= 1)
        },
        |bytes| bytes.truncate(bytes.len() / 2),
    ];
    for damage in damages {
        for file in sources.iter().chain(&bytecode) {
            let mut bytes = fs::read(file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        loads();
    }

    // Unlike a read-only folder, a file in its place stops root from writing too.
    fs::remove_dir_all(&cache).unwrap();
    fs::write(&cache, "").unwrap();
    loads();
}
