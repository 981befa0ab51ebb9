//! The paths that a crate offers, re-exports from other crates included.

use std::collections::BTreeSet;

use serde_json::Value;

/// Every path that is public and not hidden, from rustdoc's JSON.
pub(super) fn public(description: &Value) -> BTreeSet<String> {
    let index = &description["index"];
    let root = &index[description["root"].to_string()];
    let mut paths = BTreeSet::new();
    add_members(index, root, text(&root["name"]), &mut paths);
    paths
}

fn add_members(index: &Value, module: &Value, prefix: &str, paths: &mut BTreeSet<String>) {
    let members = module["inner"]["module"]["items"].as_array();
    let members = members.into_iter().flatten();
    for item in members.map(|id| &index[id.to_string()]) {
        let mut attributes = item["attrs"].as_array().into_iter().flatten();
        let is_hidden = attributes.any(|it| it.to_string().contains("doc(hidden)"));
        if item["visibility"] != "public" || is_hidden {
            continue;
        }
        // Another crate's item is not in the index, so nothing below its path is listed.
        let (name, target, is_glob) = match item["inner"].get("use") {
            Some(it) => (
                &it["name"],
                &index[it["id"].to_string()],
                it["is_glob"] == true,
            ),
            None => (&item["name"], item, false),
        };
        if is_glob && !target.is_null() {
            add_members(index, target, prefix, paths);
            continue;
        }
        let path = format!(
            "{prefix}::{}{}",
            text(name),
            if is_glob { "::*" } else { "" }
        );
        add_members(index, target, &path, paths);
        paths.insert(path);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_foreign_re_export_counts_and_what_is_hidden_or_private_does_not() {
        let module = |name, visibility, items| json!({ "name": name, "visibility": visibility, "inner": { "module": { "items": items } } });
        let foreign = |name, attrs| json!({ "visibility": "public", "attrs": attrs, "inner": { "use": { "name": name, "id": 99 } } });
        let index = json!({
            "0": module("top", "public", json!([1, 2, 3])),
            "1": module("open", "public", json!([4])),
            "2": module("closed", "crate", json!([4])),
            "3": foreign("Seam", json!([{ "other": "#[doc(hidden)]" }])),
            "4": foreign("Verdict", json!([])),
        });
        let paths = super::public(&json!({ "root": 0, "index": index }));
        assert_eq!(Vec::from_iter(paths), ["top::open", "top::open::Verdict"]);
    }
}
