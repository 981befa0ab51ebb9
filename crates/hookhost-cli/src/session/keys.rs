//! Keys that a session does not know.

use hookhost::Object;

use super::Fault;

/// The one of `known` that `key` was most likely meant to be.
pub(super) fn nearest<'a>(key: &str, known: &[&'a str]) -> &'a str {
    // Comparing takes as long as the key is, and a line can be huge.
    let key = String::from_iter(key.chars().take(64)).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&key, &name.to_lowercase());
    let best = (known.iter()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.copied().unwrap_or_default()
}

/// Refuses any key of `fields` but the `known` ones. `owner` is what the message calls `fields`.
pub(super) fn only(known: &[&str], fields: &Object, owner: &str) -> Result<(), Fault> {
    let Some(key) = fields.keys().find(|key| !known.contains(&key.as_str())) else {
        return Ok(());
    };
    let mut fix = format!("did you mean `{}`?", nearest(key, known));
    if known.len() <= 12 {
        fix += &format!(" It can have: {}", known.join(", "));
    }
    Err(Fault::new(
        format!("{owner} has the unknown key `{key}`"),
        fix,
    ))
}

/// Other programs may add keys of their own, but a slip in one of ours must not pass unnoticed.
pub(super) fn reject_misspelt(known: &[&str], fields: &Object) -> Result<(), Fault> {
    for key in fields.keys().filter(|key| !known.contains(&key.as_str())) {
        let absent = known.iter().filter(|name| !fields.contains_key(**name));
        let meant = Vec::from_iter(absent.copied().filter(|name| is_slip(key, name)));
        if !meant.is_empty() {
            let fix = format!("did you mean `{}`?", nearest(key, &meant));
            return Err(Fault::new(format!("`{key}` is not a key of a line"), fix));
        }
    }
    Ok(())
}

/// Whether `word` is more likely `name` misspelt than a word of its own.
pub(super) fn is_slip(word: &str, name: &str) -> bool {
    let most = match name {
        "replies" if word == "reply" => return true,
        "input" | "output" | "expect" | "project" => 2,
        _ => 1,
    };
    word.len() <= name.len() + most
        && strsim::osa_distance(&word.to_lowercase(), &name.to_lowercase()) <= most
}
