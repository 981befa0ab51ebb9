//! Our hooks in an agent's settings file. All else in the file stays as it is.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hookhost::discovery::Environment;
use hookhost_bridge::Agent;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use miette::{IntoDiagnostic, miette};

/// How much longer than our own deadline the agent waits.
const MARGIN: Duration = Duration::from_secs(35);

/// The most that any agent accepts. The parser's default would pass a file that none can read.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
};

/// The file with the hooks of a project, or without one, those of the user.
pub(crate) fn path(agent: Agent, project: Option<&Path>, environment: &Environment) -> PathBuf {
    let named = |variable| environment.var(variable).map(PathBuf::from);
    let (folder, file, moved) = match agent {
        Agent::ClaudeCode => (".claude", "settings.json", named("CLAUDE_CONFIG_DIR")),
        Agent::Codex => (".codex", "hooks.json", named("CODEX_HOME")),
        _ => (
            ".gemini",
            "settings.json",
            named("GEMINI_CLI_HOME").map(|it| it.join(".gemini")),
        ),
    };
    let folder = match project {
        Some(project) => project.join(folder),
        None => moved.unwrap_or_else(|| environment.home().join(folder)),
    };
    folder.join(file)
}

/// Whether these settings turn every hook off, as Claude Code's can.
pub(crate) fn disables_hooks(text: &str) -> bool {
    let settings = jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &SYNTAX);
    settings.is_ok_and(|settings: serde_json::Value| settings["disableAllHooks"] == true)
}

/// The hooks that run `words` for an agent.
pub(crate) struct Hooks<'a> {
    pub(crate) agent: Agent,
    /// The program, `hook`, the agent and any flags.
    pub(crate) words: &'a [String],
    pub(crate) deadline: Duration,
}

impl Hooks<'_> {
    /// The settings with our hooks added, or brought up to date where they are.
    pub(crate) fn add_to(&self, text: &str) -> miette::Result<String> {
        let patience = self.deadline + MARGIN;
        let timeout = match self.agent {
            Agent::Gemini => patience.as_millis(),
            _ => patience.as_secs().into(),
        };
        let timeout = || CstInputValue::Number(timeout.to_string());
        let plain = self
            .words
            .iter()
            .map(|word| quote(word))
            .collect::<Vec<_>>()
            .join(" ");
        edit(text, |settings| {
            let hooks =
                last(settings, "hooks").unwrap_or_else(|| settings.append("hooks", json!({})));
            let hooks = hooks
                .object_value()
                .ok_or_else(|| misshapen("hooks", "an object"))?;
            for event in self.agent.events() {
                // Agents go on after a crash or a missing program, but not after status 2.
                let command = plain.clone() + if event.is_guarded() { " || exit 2" } else { "" };
                let name = event.name();
                let groups = last(&hooks, name).unwrap_or_else(|| hooks.append(name, json!([])));
                let groups = groups.array_value();
                let groups =
                    groups.ok_or_else(|| misshapen(&format!("hooks.{name}"), "an array"))?;
                let present = self.find_in(&groups);
                if present.is_empty() {
                    let handler = CstInputValue::Object(vec![
                        ("type".into(), "command".into()),
                        ("command".into(), command.as_str().into()),
                        ("timeout".into(), timeout()),
                    ]);
                    let handlers = ("hooks".into(), CstInputValue::Array(vec![handler]));
                    groups.append(CstInputValue::Object(vec![handlers]));
                }
                for Entry { handler, .. } in present {
                    if text_of(&handler, "command").as_ref() != Some(&command) {
                        set(&handler, "command", command.as_str().into());
                        set(&handler, "timeout", timeout());
                    }
                }
            }
            Ok(())
        })
    }

    /// The settings without our hooks, and without the lists that held nothing else.
    pub(crate) fn remove_from(&self, text: &str) -> miette::Result<String> {
        let mut found = false;
        let edited = edit(text, |settings| {
            let Some(property) = last(settings, "hooks") else {
                return Ok(());
            };
            let events = property.object_value().map(|hooks| hooks.properties());
            for event in events.unwrap_or_default() {
                let entries = event.array_value().map(|groups| self.find_in(&groups));
                let Some(entries) = entries.filter(|entries| !entries.is_empty()) else {
                    continue;
                };
                found = true;
                for Entry {
                    group,
                    list,
                    handler,
                } in entries
                {
                    handler.remove();
                    if list.elements().is_empty() && !has_comment(&group) {
                        group.remove();
                    }
                }
                remove_if_bare(event);
            }
            remove_if_bare(property);
            Ok(())
        })?;
        Ok(if found { edited } else { text.to_owned() })
    }

    fn find_in(&self, groups: &CstArray) -> Vec<Entry> {
        let mut entries = Vec::new();
        for group in groups.elements() {
            let list = group
                .as_object()
                .and_then(|group| last(&group, "hooks")?.array_value());
            let Some(list) = list else { continue };
            let handlers = list.elements().into_iter().filter_map(|it| it.as_object());
            let ours = |handler: &CstObject| {
                text_of(handler, "command").is_some_and(|it| self.is_ours(&it))
            };
            entries.extend(handlers.filter(ours).map(|handler| Entry {
                group: group.clone(),
                list: list.clone(),
                handler,
            }));
        }
        entries
    }

    /// Also true of a command that names the program by an earlier path, or has other flags.
    fn is_ours(&self, command: &str) -> bool {
        let words = shlex::split(command).unwrap_or_default();
        let is_program = |word: &String| {
            *word == self.words[0]
                || Path::new(word)
                    .file_name()
                    .is_some_and(|it| it == "hookhost")
        };
        words.first().is_some_and(is_program)
            && words
                .windows(2)
                .any(|pair| pair == ["hook", self.agent.name()])
    }
}

/// One of our hooks: the `handler`, in the `list` of its `group`.
struct Entry {
    group: CstNode,
    list: CstArray,
    handler: CstObject,
}

/// A word as the shell reads it back. Gemini CLI and Claude Code fill in `$NAME` before the shell
/// sees any quotes, so a quote must follow each dollar sign.
fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if word
        .chars()
        .all(|c| is_plain(c) || (c == '=' && word.starts_with("--")))
    {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''").replace('$', "$''"))
}

fn edit(
    text: &str,
    change: impl FnOnce(&CstObject) -> miette::Result<()>,
) -> miette::Result<String> {
    let json = text.trim_start_matches('\u{feff}');
    let root = CstRootNode::parse(json, &SYNTAX).into_diagnostic()?;
    let settings = root.object_value_or_create();
    change(&settings.ok_or_else(|| miette!("it must hold an object"))?)?;
    Ok(format!("{}{root}", &text[..text.len() - json.len()]))
}

fn misshapen(place: &str, shape: &str) -> miette::Report {
    miette!("`{place}` must be {shape}")
}

/// Of repeated keys, agents read the last.
fn last(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    let is_named = |property: &CstObjectProp| {
        let key = property.name().and_then(|key| key.decoded_value().ok());
        key.is_some_and(|key| key == name)
    };
    object.properties().into_iter().rfind(is_named)
}

fn text_of(object: &CstObject, name: &str) -> Option<String> {
    last(object, name)?
        .value()?
        .as_string_lit()?
        .decoded_value()
        .ok()
}

fn set(object: &CstObject, name: &str, value: CstInputValue) {
    match last(object, name) {
        Some(property) => property.set_value(value),
        None => drop(object.append(name, value)),
    }
}

fn has_comment(node: &CstNode) -> bool {
    node.is_comment() || node.children().iter().any(has_comment)
}

fn remove_if_bare(property: CstObjectProp) {
    let is_empty = |value: CstNode| value.children_exclude_trivia_and_tokens().is_empty();
    if property.value().is_some_and(is_empty) && !has_comment(&property.clone().into()) {
        property.remove();
    }
}
