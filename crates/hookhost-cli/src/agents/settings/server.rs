//! Our MCP server in an agent's list of them. All else in the file stays as it is.

use std::path::{Path, PathBuf};

use hookhost::PluginReport;
use hookhost::discovery::Environment;
use hookhost::discovery::JSONC;
use hookhost_bridge::Agent;
use hookhost_bridge::agent_settings::{SERVER, Servers};
use jsonc_parser::cst::CstInputValue;
use jsonc_parser::json;
use miette::{IntoDiagnostic, bail, miette};
use serde_json::{Map, Value};

use super::json::{BOM, edit, last, remove_if_bare, set};
use super::{Places, toml_table};
use crate::agents::program::KEPT;
use crate::terminal::plain;

const JSON_LIST: &str = "mcpServers";
const TOML_LIST: &str = "mcp_servers";

/// The server that runs `program` for an agent, in one of the agent's files.
pub(crate) struct Server<'a> {
    pub(crate) agent: Agent,
    pub(crate) servers: &'static Servers,
    pub(crate) program: &'a str,
    pub(crate) file: &'a Path,
}

/// What a file has in the way of our server.
pub(crate) enum Listing {
    Nothing,
    /// The entry that `setup` writes.
    Ours,
    /// The user's own entry for `hookhost mcp`, with its name.
    ByHand(String),
    /// Another program has our name.
    NameTaken,
}

impl Server<'_> {
    pub(crate) fn find(&self, text: &str) -> miette::Result<Listing> {
        let list = self.list(text)?;
        if let Some(args) = list.get(SERVER).and_then(|it| self.arguments_of(it))
            && args.starts_with(&["mcp", self.agent.name()])
        {
            return Ok(Listing::Ours);
        }
        let mut entries = list.iter();
        Ok(
            match entries.find(|(_, it)| self.arguments_of(it).is_some()) {
                Some((name, _)) => Listing::ByHand(name.clone()),
                None if list.contains_key(SERVER) => Listing::NameTaken,
                None => Listing::Nothing,
            },
        )
    }

    /// The text with our entry, which has these `flags`. One that is there keeps its other fields.
    pub(crate) fn add_to(&self, text: &str, flags: &[String]) -> miette::Result<String> {
        if let Some(word) = (flags.iter().map(String::as_str).chain([self.program]))
            .find(|word| word.contains('$') && !self.is_toml())
        {
            bail!("the agent may take the `$` in {word:?} for a variable");
        }
        // Agents start a server without a shell, and only a shell knows each user's home.
        let (program, mut args) = match self.program {
            KEPT => ("sh", Vec::from(through_shell())),
            program => (program, Vec::new()),
        };
        args.extend(["mcp".to_owned(), self.agent.name().to_owned()]);
        args.extend((self.servers.folder_placeholder).map(|it| format!("--project={it}")));
        args.extend_from_slice(flags);
        let mut fields = Map::new();
        fields.insert("command".into(), program.into());
        fields.insert("args".into(), args.into());
        match self.list(text)?.get(SERVER) {
            Some(entry) => fields.retain(|key, value| entry[key] != *value),
            None => {
                let more: Map<_, _> =
                    serde_json::from_str(self.servers.fields).into_diagnostic()?;
                fields.extend(more);
            }
        }
        if self.is_toml() {
            return toml_table::put(text, [TOML_LIST, SERVER], &fields);
        }
        edit(text, |root| {
            let mut object = root.clone();
            for key in [JSON_LIST, SERVER] {
                let inner = last(&object, key).unwrap_or_else(|| object.append(key, json!({})));
                object =
                    (inner.object_value()).ok_or_else(|| miette!("`{key}` must be an object"))?;
            }
            for (key, value) in &fields {
                set(&object, key, input(value));
            }
            Ok(())
        })
    }

    /// The text without our entry, and without a list that held nothing else.
    pub(crate) fn remove_from(&self, text: &str) -> miette::Result<String> {
        if self.is_toml() {
            return toml_table::remove(text, [TOML_LIST, SERVER]);
        }
        edit(text, |root| {
            if let Some(list) = last(root, JSON_LIST) {
                let entry = list.object_value().and_then(|it| last(&it, SERVER));
                entry.into_iter().for_each(|entry| entry.remove());
                remove_if_bare(list);
            }
            Ok(())
        })
    }

    fn is_toml(&self) -> bool {
        self.file.extension().is_some_and(|it| it == "toml")
    }

    fn list(&self, text: &str) -> miette::Result<Map<String, Value>> {
        let text = text.trim_start_matches(BOM);
        let (file, key): (Option<Value>, _) = match self.is_toml() {
            true => (Some(toml::from_str(text).into_diagnostic()?), TOML_LIST),
            false => (
                jsonc_parser::parse_to_serde_value(text, &JSONC).into_diagnostic()?,
                JSON_LIST,
            ),
        };
        let list = file.as_ref().and_then(|file| file[key].as_object());
        Ok(list.cloned().unwrap_or_default())
    }

    /// An entry's arguments, if it runs `hookhost mcp`.
    fn arguments_of<'a>(&self, entry: &'a Value) -> Option<Vec<&'a str>> {
        let command = entry["command"].as_str()?;
        let args = Vec::from_iter(entry["args"].as_array()?.iter().filter_map(Value::as_str));
        if let Some((start, rest)) = args.split_first_chunk::<3>()
            && *start == through_shell()
        {
            return Some(rest.to_vec());
        }
        let is_us = command == self.program || Path::new(command).ends_with("hookhost");
        (is_us && args.contains(&"mcp")).then_some(args)
    }
}

/// What to tell the user if `plugins` have tools, and the agent starts no server for them in `folder`.
pub(crate) fn missing_server(
    agent: Agent,
    plugins: &[PluginReport],
    folder: &Path,
) -> Option<String> {
    let settings = agent.settings()?;
    let owners = plugins.iter().filter(|it| !it.tools.is_empty());
    let owners = Vec::from_iter(owners.map(|it| plain(&it.id)));
    if owners.is_empty() {
        return None;
    }
    let places = Places::of(folder, Environment::from_process()).ok()?;
    let (servers, program) = (&settings.servers, std::env::current_exe().ok()?);
    let names = [Some(servers.project_file), servers.borrowed_file];
    let in_folder = |folder: PathBuf| names.into_iter().flatten().map(move |it| folder.join(it));
    let files = places
        .project_folders(settings)
        .into_iter()
        .flat_map(in_folder);
    let has_server = |file: PathBuf| {
        let server = Server {
            agent,
            servers,
            program: &program.to_string_lossy(),
            file: &file,
        };
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        matches!(server.find(&text), Ok(Listing::Ours | Listing::ByHand(_)))
    };
    let is_listed = files
        .chain([places.global_servers(settings)])
        .any(has_server);
    (!is_listed).then(|| {
        format!(
            "{} is not offered the custom tools of {}; run `hookhost setup` here, then start it again",
            agent.title(),
            owners.join(", ")
        )
    })
}

/// The arguments with which `sh` runs the kept program with those that follow.
fn through_shell() -> [String; 3] {
    ["-c".into(), format!("exec {KEPT} \"$@\""), "sh".into()]
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(switch) => (*switch).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, it)| (key.clone(), input(it)));
            CstInputValue::Object(fields.collect())
        }
    }
}
