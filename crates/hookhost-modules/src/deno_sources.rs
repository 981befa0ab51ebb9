//! The part of Deno's JavaScript that is not in its snapshot, which is most of Node's API.

type Source = (&'static str, &'static str);

/// Names and texts to start Deno with. Make them once: the texts are never freed.
pub struct DenoSources {
    /// Its ES modules. `node:module` is made to announce itself, so that every `require` follows
    /// our rules, whoever loads it first.
    pub modules: Vec<Source>,
    /// Stand-ins for its scripts. Each has the real one compiled in a way that keeps its bytecode.
    pub scripts: Vec<Source>,
}

impl DenoSources {
    /// `node:process` and the `announced` scripts pass their names and exports to
    /// `internals.builtinLoaded`, which must return the exports.
    pub fn new(announced: &[&str]) -> Self {
        let module = |&(name, source): &Source| {
            let announcement = match name {
                "node:module" => "internals.adoptRequire(Module);",
                "node:process" => r#"internals.builtinLoaded("node:process", process);"#,
                _ => return (name, source),
            };
            (name, &*format!("{source}\n{announcement}").leak())
        };
        let stand_in = |(index, &(name, _)): (usize, &Source)| {
            let mut exports = format!("__bootstrap.internals.runScript({index}, __bootstrap)");
            if announced.contains(&name) {
                exports = format!("__bootstrap.internals.builtinLoaded({name:?}, {exports})");
            }
            (
                name,
                &*format!("\"use strict\"; return ({exports});").leak(),
            )
        };
        let scripts = deno_snapshots::RESIDUAL_LAZY_JS.iter().enumerate();
        Self {
            modules: deno_snapshots::RESIDUAL_LAZY_ESM
                .iter()
                .map(module)
                .collect(),
            scripts: scripts.map(stand_in).collect(),
        }
    }
}
