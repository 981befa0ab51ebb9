//! Gemini CLI. It interprets paths and URLs only after its hooks ran, so they are worked out here.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::common::{self, EDIT, FILE};
use crate::agents::call::{Call, is_space};
use crate::agents::conversation::todos;
use crate::agents::message::rename;
use crate::agents::profile::{
    Conversation, Events, Likeness, Limits, Messages, Profile, Replies, Reply, Results, Route,
    Tools,
};
use crate::agents::settings::{
    Base, Coverage, HomeVariable, Lack, Layer, Objection, Review, Servers, Settings, Shape, Start,
    Syntax, TRUSTED_FOLDERS, TimeUnit, switch,
};
use crate::agents::subjects::{Source, Subject};
use crate::agents::tools::{Reach, Renames, Tool};
use crate::agents::{Answer, Moment};

pub(super) static PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    settings: Some(Settings {
        programs: &["gemini"],
        project_file: ".gemini/settings.json",
        home: ".gemini",
        home_variable: Some(HomeVariable::Parent("GEMINI_CLI_HOME")),
        global_file: "settings.json",
        shape: Shape::Grouped,
        timeout_key: "timeout",
        timeout_unit: TimeUnit::Milliseconds,
        longest_at_end: None,
        fail_closed_key: None,
        blocks_on_any_failure: true,
        syntax: Syntax {
            comments: true,
            byte_order_mark: false,
            repeated_keys: true,
        },
        coverage: Coverage::Folder,
        layers: &[
            Layer(
                Base::Machine(Some("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")),
                if cfg!(target_os = "macos") {
                    "/Library/Application Support/GeminiCli/system-defaults.json"
                } else {
                    "/etc/gemini-cli/system-defaults.json"
                },
            ),
            Layer(Base::User, "settings.json"),
            Layer(Base::Folder, ".gemini/settings.json"),
            Layer(
                Base::Machine(Some("GEMINI_CLI_SYSTEM_SETTINGS_PATH")),
                if cfg!(target_os = "macos") {
                    "/Library/Application Support/GeminiCli/settings.json"
                } else {
                    "/etc/gemini-cli/settings.json"
                },
            ),
        ],
        off_variables: &[],
        review,
        consent,
        trust_file: Some(TRUSTED_FOLDERS),
        has_env_key: false,
        env_files: &[".gemini/.env", ".env"],
        project_variable: Some("GEMINI_PROJECT_DIR"),
        approval: Some("Gemini CLI runs no hooks in a folder until you trust the folder there."),
        servers: Servers {
            project_file: ".gemini/settings.json",
            borrowed_file: None,
            global_file: "settings.json",
            is_beside_home: false,
            fields: r#"{"timeout": 86400000}"#,
            folder_placeholder: None,
            session_variable: None,
            session_key: None,
            approval: None,
        },
    }),
    borrows_from: &[],
    events: Events {
        registered: &[
            ("SessionStart", Moment::SessionStart),
            ("BeforeAgent", Moment::Prompt),
            ("BeforeTool", Moment::ToolCall),
            ("AfterTool", Moment::ToolResult),
            ("AfterAgent", Moment::Stop),
            ("Notification", Moment::Notification),
            ("SessionEnd", Moment::SessionEnd),
        ],
        understood: &[],
        unheard: &[
            "AfterModel",
            "BeforeModel",
            "BeforeToolSelection",
            "PreCompress",
        ],
    },
    messages: Messages {
        recognise: |head| {
            let is_another = head.has("permission_mode") || head.raw("source") == Some(r#""new""#);
            Likeness::of(false, !is_another)
        },
        implied_event: |_| None,
        opened_folder: |_| None,
        normalise: |_, fields| rename(fields, &[("prompt_response", "last_assistant_message")]),
    },
    tools: Tools {
        built_in: &[
            Tool::new(&["run_shell_command"], "bash").renaming(&[("dir_path", "workdir")]),
            Tool::new(&["read_file"], "read")
                .renaming(FILE)
                .with_subjects(each_meaning),
            Tool::new(&["read_many_files"], "read")
                .renaming(FILE)
                .with_subjects(each_file),
            Tool::new(&["write_file"], "write")
                .renaming(FILE)
                .with_subjects(each_meaning),
            Tool::new(&["replace"], "edit")
                .renaming(REPLACE)
                .with_subjects(each_meaning),
            Tool::new(&["glob"], "glob").renaming(SEARCH),
            Tool::new(&["grep_search", "search_file_content"], "grep").renaming(SEARCH),
            Tool::new(&["list_directory"], "list").renaming(SEARCH),
            Tool::new(&["web_fetch"], "webfetch").with_subjects(each_url),
            Tool::new(&["google_web_search"], "websearch"),
            Tool::new(&["invoke_agent"], "task").renaming(&[("agent_name", "subagent_type")]),
            Tool::new(&["activate_skill"], "skill"),
            Tool::new(&["write_todos"], "todowrite"),
            Tool::new(&["ask_user"], "question"),
            Tool::own(&["read_mcp_resource"]).reaching(&[(Reach::Opens, "/uri")]),
        ],
        mcp_name: |name| name.strip_prefix("mcp_").map(str::to_owned),
    },
    results: Results {
        text_fields: &["/llmContent"],
        exit_status: |it| (!it.failed()).then(|| it.number_after("Exit Code: ").unwrap_or(0)),
        failed_command: Moment::ToolResult,
        is_failure: |it| it.response["error"].is_object(),
        replaces_cleanly: |_| false,
    },
    replies: Replies {
        deny: |_, reason| Answer::of("decision", "deny").with("reason", reason),
        // It would let the user's yes overrule a policy's denial.
        ask: |_, _| None,
        grant: |_| None,
        rewrite: |event, input| Some(Answer::specific(event, "tool_input", input.clone())),
        context: common::context,
        replace: common::replace_by_denying,
        shows_notices: |_| true,
        lines: common::one_line,
    },
    limits: Limits {
        context: None,
        replacement: None,
    },
    conversation: Conversation {
        provider: "google",
        // It would put text from the start of a session into the first prompt.
        context_at: &[Moment::Prompt, Moment::ToolResult],
        compaction: Err("it announces a summary before every request, whether or not it makes one"),
        go_on: Ok(|event, text| event.deny(text)),
        echoes_go_on: true,
        halt: Ok(common::halt),
        variables: Ok(Route::Script(|_, _| {
            Some("rules that allow the command would no longer match it".into())
        })),
        reply: Ok(Reply::AfterEarlierOnes),
        todos: Ok(todos::whole_list),
        subagents: Err("it does not say which calls are a subagent's"),
        asking_notification: Some("ToolPermission"),
    },
};

const REPLACE: Renames = &[EDIT[0], EDIT[1], EDIT[2], ("allow_multiple", "replaceAll")];
const SEARCH: Renames = &[("dir_path", "path"), ("include_pattern", "include")];

/// Folder entries looked at for one path or pattern.
const MAX_SEARCHED: usize = 100_000;
/// Files judged for one call.
const MAX_FILES: usize = 2_000;
const MAX_DECODINGS: usize = 8;

#[expect(clippy::unnecessary_wraps, reason = "its kin can fail")]
fn each_url(call: &Call<'_>) -> Result<Vec<Subject>, String> {
    let input = call.message.tool_input();
    let urls = urls(input["prompt"].as_str().unwrap_or_default());
    let in_prompt = urls.map(|(word, url)| call.with("url", url, Source::Word(word)));
    let direct = input["url"].is_string().then(|| call.whole());
    Ok(in_prompt.chain(direct).collect())
}

fn each_file(call: &Call<'_>) -> Result<Vec<Subject>, String> {
    let files = included_files(call.message.tool_input(), &call.cwd)?;
    let subject =
        |file: PathBuf| call.with("filePath", file.display().to_string(), Source::Pattern);
    Ok(files.into_iter().map(subject).collect())
}

fn each_meaning(call: &Call<'_>) -> Result<Vec<Subject>, String> {
    let message = call.message;
    let files = possible_files(message.tool_name(), message.tool_input(), &call.cwd)?;
    let subject =
        |file: PathBuf| call.with("filePath", file.display().to_string(), Source::Argument);
    Ok(files.into_iter().map(subject).collect())
}

/// Each word of a `web_fetch` prompt that is fetched, with the address it stands for.
fn urls(prompt: &str) -> impl Iterator<Item = (String, String)> {
    let words = prompt.split(is_space).filter(|word| word.contains("://"));
    words.filter_map(|word| Some((word.to_owned(), Url::parse(word).ok()?.into())))
}

/// Every file that a `file_path` can come to mean, the literal one first.
fn possible_files(tool: &str, input: &Value, cwd: &Path) -> Result<Vec<PathBuf>, String> {
    let Some(written) = input["file_path"].as_str().filter(|path| !path.is_empty()) else {
        return Ok(Vec::new());
    };
    let mut names = vec![written.replace('\0', "")];
    if !cwd.join(&names[0]).exists() {
        let mention = names[0].strip_prefix('@');
        names.extend(mention.map(|name| name.trim_start_matches(['/', '\\']).to_owned()));
    }
    let mut files = Vec::new();
    for name in &names {
        let file_url = Url::parse(name).ok().filter(|url| url.scheme() == "file");
        files.extend(file_url.and_then(|url| url.to_file_path().ok()));
        files.extend(decodings(name).map(|name| cwd.join(name)));
    }
    // `replace` takes a relative path that leads nowhere for the end of a longer one.
    let searches = tool == "replace" && input["old_string"] != "";
    if searches && Path::new(written).is_relative() && !files.iter().any(|file| file.exists()) {
        let endings: Vec<_> = names.iter().map(|name| name.replace('\\', "/")).collect();
        let ends_so = |file: &Path| {
            let same_name = |end: &&String| file.file_name() == Path::new(end).file_name();
            let mut named = endings.iter().filter(same_name);
            named.any(|end| file.to_string_lossy().ends_with(end))
        };
        files.extend(search(cwd, true, ends_so)?);
    }
    Ok(files)
}

/// The text, then the text with its percent escapes decoded, until none is left.
fn decodings(text: &str) -> impl Iterator<Item = String> {
    let decode = |text: &String| {
        let decoded = percent_decode_str(text).decode_utf8().ok()?;
        (decoded != **text).then(|| decoded.into_owned())
    };
    std::iter::successors(Some(text.to_owned()), decode).take(MAX_DECODINGS)
}

/// The files that `read_many_files` reads. A pattern that matches none stands for itself.
fn included_files(input: &Value, cwd: &Path) -> Result<BTreeSet<PathBuf>, String> {
    let texts = |key: &str| {
        let list = input[key].as_array().into_iter().flatten();
        list.filter_map(Value::as_str)
            .map(|text| text.replace('\\', "/"))
    };
    let excluded: Vec<_> = texts("exclude")
        .filter_map(|it| matcher(&it).ok())
        .collect();
    let respect_git = input["file_filtering_options"]["respect_git_ignore"] != false;
    let mut files = BTreeSet::new();
    for pattern in texts("include").chain(texts("paths")) {
        let literal = cwd.join(&pattern);
        let (base, wild) = match literal.exists() {
            true => (literal.clone(), "**".into()),
            false => split_at_wildcard(&pattern, cwd)?,
        };
        let included = matcher(&wild)?;
        let wanted = |file: &Path| {
            let matches = |glob: &GlobMatcher, base| {
                file.strip_prefix(base)
                    .is_ok_and(|rest| glob.is_match(rest))
            };
            matches(&included, &*base) && !excluded.iter().any(|glob| matches(glob, cwd))
        };
        let found = search(&base, respect_git, wanted)?;
        files.extend(found.is_empty().then_some(literal));
        files.extend(found);
        if files.len() > MAX_FILES {
            return Err(format!(
                "the call reads more than {MAX_FILES} files; name fewer"
            ));
        }
    }
    Ok(files)
}

/// The existing folder that a pattern starts in, and the pattern from there.
fn split_at_wildcard(pattern: &str, cwd: &Path) -> Result<(PathBuf, String), String> {
    let mut base = cwd.to_owned();
    let mut parts = Path::new(pattern).components().peekable();
    while let Some(part) = parts.next_if(|part| base.join(part).is_dir()) {
        base.push(part);
    }
    let wild: PathBuf = parts.collect();
    let text = wild.to_string_lossy().into_owned();
    let extended = ["@(", "+(", "!(", "?(", "*("]
        .iter()
        .any(|it| text.contains(it));
    if extended || wild.components().any(|part| part == Component::ParentDir) {
        return Err(format!(
            "the files that `{pattern}` matches cannot be told; name them plainly"
        ));
    }
    Ok((base, text))
}

fn matcher(pattern: &str) -> Result<GlobMatcher, String> {
    let mut glob = GlobBuilder::new(pattern);
    let glob = glob.literal_separator(true).case_insensitive(true).build();
    Ok(glob.map_err(|cause| cause.to_string())?.compile_matcher())
}

fn search(
    base: &Path,
    respect_git: bool,
    wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, String> {
    let mut walk = WalkBuilder::new(base);
    walk.standard_filters(false).git_ignore(respect_git);
    walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let mut found = Vec::new();
    for (index, entry) in walk.build().flatten().enumerate() {
        if index == MAX_SEARCHED {
            let base = base.display();
            return Err(format!(
                "{base} is too large to search; give each file's full path"
            ));
        }
        if entry.depth() > 0 && wanted(entry.path()) && entry.path().is_file() {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}

fn review(review: &Review<'_>) -> Vec<Objection> {
    let mut found = Vec::from_iter(switch(review.layers, "/hooksConfig/enabled", false));
    // Single hooks are switched off by their name, or by their command if they have none.
    let hooks = review
        .ours
        .iter()
        .filter_map(|it| review.written.value.pointer(it));
    let names = Vec::from_iter(hooks.map(|hook| hook.get("name").or(hook.get("command"))));
    for layer in review.layers {
        let mut disabled = layer.items("/hooksConfig/disabled");
        disabled.retain(|it| names.contains(&layer.value.pointer(it)));
        found.extend(disabled.iter().map(|it| layer.switches_off(it)));
    }
    found
}

fn consent(start: &Start<'_>) -> Option<Lack> {
    let is_trusted = match start.variable("GEMINI_CLI_TRUST_WORKSPACE") {
        _ if start.variable("GEMINI_RESTRICTED_MODE") == Some("true") => false,
        Some(word @ ("true" | "false")) => word == "true",
        _ => {
            start.own_setting("/security/folderTrust/enabled") == Some(&false.into())
                || start.listed_trust("GEMINI_CLI_TRUSTED_FOLDERS_PATH") == Some(true)
        }
    };
    (!is_trusted).then_some(Lack {
        fault: "Gemini CLI does not trust this folder, and so runs no hooks",
        fix: "run `gemini` here and trust the folder",
    })
}
