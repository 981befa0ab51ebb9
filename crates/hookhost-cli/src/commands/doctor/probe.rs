//! Sending a harmless tool call the way that an agent would. Plugins judge it, and nothing runs it.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use hookhost_bridge::Answer;
use miette::{IntoDiagnostic, bail, miette};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::agents::settings::{self, Hooks, Places};
use crate::decisions::calls::PROBE_SESSION;
use crate::resident::RECEIPT;
use crate::terminal::excerpt;

const COMMAND: &str = "true";
/// These would have us write to a file or an address that the settings choose.
const OUTWARD_FLAGS: [&str; 2] = ["--record", "--server"];
/// How much longer than its own deadline the program gets, and the longest deadline that counts.
const MARGIN: Duration = Duration::from_secs(10);
const LONGEST: Duration = Duration::from_secs(120);

/// Our own program, with words that are known to be its `hook` or `serve` command.
pub(super) struct Probe<'a> {
    pub(super) places: &'a Places,
    pub(super) program: &'a Path,
    pub(super) words: &'a [String],
    pub(super) deadline: Duration,
}

pub(super) struct Reply {
    /// The reason, if a guard denied the call.
    pub(super) denial: Option<String>,
    pub(super) is_of_other_release: bool,
}

impl Probe<'_> {
    /// `line` is the hook's shell command.
    pub(super) async fn through_hook(&self, hooks: Hooks<'_>, line: &str) -> miette::Result<Reply> {
        let (folder, words) = (&self.places.folder, self.inward_words());
        let mut shell = self.command("/bin/sh".as_ref());
        match words == self.words {
            true => shell.args(["-c", line]),
            false => shell.args(["-c", &settings::spell(&words)]),
        };
        shell.envs(hooks.settings.project_variable.map(|name| (name, folder)));
        let message = hooks.agent.shell_call(&session(), folder, COMMAND);
        let talk = async |mut child: Child| {
            if let Some(mut stdin) = child.stdin.take() {
                let _shows_as_no_answer = stdin.write_all(message.to_string().as_bytes()).await;
            }
            let output = child.wait_with_output().await.ok()?;
            let stdout = String::from_utf8_lossy(&output.stdout);
            let answer = serde_json::from_str::<Value>(stdout.lines().last()?).ok()?;
            (output.status.success() && answer.is_object()).then_some(answer)
        };
        let answer = self.run(shell, talk).await?;
        let is_of_other_release = match answer[RECEIPT].as_str() {
            Some(version) => version != env!("CARGO_PKG_VERSION"),
            // The first release gives no receipt.
            None => self.version().await.map(|_| true)?,
        };
        Ok(Reply {
            denial: Answer::denial_in(&answer).map(Into::into),
            is_of_other_release,
        })
    }

    pub(super) async fn through_serve(&self) -> miette::Result<Reply> {
        let mut serve = self.command(self.program);
        let words = self.inward_words().into_iter().skip(1);
        // OpenCode runs any project's plugins, but looking at a project must not.
        serve
            .args(words.filter(|it| it != "--require-trust"))
            .arg("--require-trust");
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "dispatch", "params": {
            "hook": "tool.execute.before",
            "input": { "tool": "bash", "sessionID": session(), "callID": "1" },
            "output": { "args": { "command": COMMAND } },
        } });
        let talk = async |mut child: Child| {
            let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take())?;
            let (mut lines, mut outgoing) = (BufReader::new(stdout).lines(), Some(request));
            let result = loop {
                if let Some(message) = outgoing.take() {
                    stdin
                        .write_all(format!("{message}\n").as_bytes())
                        .await
                        .ok()?;
                }
                let mut message: Value =
                    serde_json::from_str(&lines.next_line().await.ok()??).ok()?;
                if message.get("method").is_none() {
                    break message.get_mut("result")?.take();
                }
                // Leaves a plugin's `client` call to hookhost.
                let error = json!({ "code": -32601, "message": "not handled" });
                outgoing = (message.get("id"))
                    .map(|id| json!({ "jsonrpc": "2.0", "id": id, "error": error }));
            };
            drop(stdin);
            let _killed_if_late = timeout(MARGIN, child.wait()).await;
            Some(result)
        };
        let result = self.run(serve, talk).await?;
        let reason = result["reason"].as_str().unwrap_or_default();
        Ok(Reply {
            denial: (result["decision"] == "deny").then(|| reason.into()),
            is_of_other_release: self.version().await? != env!("CARGO_PKG_VERSION"),
        })
    }

    async fn version(&self) -> miette::Result<String> {
        let mut command = self.command(self.program);
        command.arg("--version");
        let talk = async |child: Child| {
            String::from_utf8(child.wait_with_output().await.ok()?.stdout).ok()
        };
        match self.run(command, talk).await?.strip_prefix("hookhost ") {
            Some(version) => Ok(version.trim().into()),
            None => bail!("the program is not hookhost"),
        }
    }

    fn inward_words(&self) -> Vec<String> {
        let (mut words, mut kept) = (self.words.iter(), Vec::new());
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((flag, _)) if OUTWARD_FLAGS.contains(&flag) => {}
                None if OUTWARD_FLAGS.contains(&word.as_str()) => _ = words.next(),
                _ => kept.push(word.clone()),
            }
        }
        kept
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.places.folder)
            .envs(self.places.environment.vars())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    /// What `talk` gets out of the command. If nothing, the error is what the command complained of.
    async fn run<T>(
        &self,
        mut command: Command,
        talk: impl AsyncFnOnce(Child) -> Option<T>,
    ) -> miette::Result<T> {
        // A file, since a plugin's child could hold a pipe open.
        let mut stderr = tempfile::tempfile().into_diagnostic()?;
        command.stderr(stderr.try_clone().into_diagnostic()?);
        let child = command.spawn().into_diagnostic()?;
        let patience = self.deadline.min(LONGEST) + MARGIN;
        let late = |_| miette!("no answer came in {}", humantime::format_duration(patience));
        if let Some(answer) = timeout(patience, talk(child)).await.map_err(late)? {
            return Ok(answer);
        }
        let mut said = String::new();
        let _may_be_no_text =
            (stderr.rewind()).and_then(|()| stderr.take(4096).read_to_string(&mut said));
        match Vec::from_iter(said.split_whitespace()).join(" ") {
            said if said.is_empty() => bail!("the program ended without an answer"),
            said => bail!("{}", excerpt(&said, 600)),
        }
    }
}

/// A new one each time, or a second call would be taken for a repeat of the first.
fn session() -> String {
    static SENT: AtomicU32 = AtomicU32::new(0);
    let count = SENT.fetch_add(1, Ordering::Relaxed);
    format!("{PROBE_SESSION}-{}-{count}", std::process::id())
}
