//! How what `shell.env` sets reaches a command.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hookhost::HookKind;
use hookhost::hooks::{Hook, ShellEnv};
use serde_json::Value;

use crate::Bridge;
use crate::agents::call::Call;
use crate::agents::profile::Route;
use crate::agents::respond::Exchange;
use crate::agents::{Message, Moment};
use crate::bridge::objection;
use crate::session::variables::{Variables, quoted};

/// The script that the agent itself runs before each command.
const STARTUP: &str = "env.sh";
/// Otherwise each command has a script, and this many may be waiting to run.
const SCRIPTS: usize = 32;

impl Bridge {
    /// The message with the command as plugins left it, if the agent repeats what we put before it.
    pub(in crate::agents) fn without_preamble<'m>(&self, message: &'m Message) -> Cow<'m, Message> {
        let command = message.tool_input()["command"].as_str();
        let command = command.filter(|_| message.event.moment != Moment::ToolCall);
        let bare = command.and_then(|command| {
            let id = message.own_session();
            self.sessions.find(id, |it| it.after_preamble(command))?
        });
        let Some(bare) = bare else {
            return Cow::Borrowed(message);
        };
        let mut message = message.clone();
        message.fields.tool_input.get_or_insert_default()["command"] = bare.into();
        Cow::Owned(message)
    }
}

impl Exchange<'_> {
    /// At the start of a session, has the agent run our script before each command.
    pub(super) async fn offer_variables(&mut self) {
        let (Some(startup_file), Some(script)) = (&self.message.startup_file, self.script(STARTUP))
        else {
            return;
        };
        if !self.bridge.host.listens(HookKind::ShellEnv) {
            return;
        }
        let hook = ShellEnv::new(&self.bridge.host.directory().to_string_lossy());
        // No call depends on this, and each will ask again.
        let variables = self.hear_variables(hook).await.unwrap_or_default();
        if let Err(error) =
            (variables.write_to(&script)).and_then(|()| mention(startup_file, &script))
        {
            self.tell_unset(&error.to_string());
        }
    }

    /// Gives a command its variables. The result is the `input` to run instead, if it takes that,
    /// and an error is the reason to deny the call.
    pub(in crate::agents) async fn set_variables(
        &mut self,
        call: &Call<'_>,
        input: &Value,
    ) -> Result<Option<Value>, String> {
        let route = self.agent.conversation.variables;
        let has_startup = matches!(route, Ok(Route::StartupFile(_)));
        let startup = has_startup.then(|| self.script(STARTUP)).flatten();
        let startup = startup.filter(|script| script.exists());
        let mut variables = Variables::default();
        if self.bridge.host.listens(HookKind::ShellEnv) {
            let folder = call
                .cwd
                .join(call.args["workdir"].as_str().unwrap_or_default());
            let hook = ShellEnv::new(&PathBuf::from_iter(folder.components()).to_string_lossy());
            let hook = hook.with_input("callID", self.message.call_id());
            variables = self.hear_variables(hook).await?;
        }
        let is_posix = !call.is_powershell();
        let preamble = match (route, startup) {
            // Also with no variables, since the last command's must go.
            (_, Some(script)) if is_posix => variables.write_to(&script).map(|()| None),
            _ if variables.is_empty() => Ok(None),
            _ if !is_posix => Err(io::Error::other("they are written for a POSIX shell")),
            (Err(reason), _) => Err(io::Error::other(reason)),
            (Ok(Route::StartupFile(name)), _) => Err(io::Error::other(format!(
                "they go through {name}, which was not set up when this session began"
            ))),
            (Ok(Route::Export), _) => Ok(self.export(variables)),
            (Ok(Route::Script(rule_for)), _) => match rule_for(call, input) {
                Some(reason) if !self.bridge.prefixes_commands => Err(io::Error::other(format!(
                    "{reason}; --prefix-commands sets them even so"
                ))),
                _ => self.source(&variables).map(Some),
            },
        };
        let preamble = preamble.unwrap_or_else(|reason| {
            self.tell_unset(&reason.to_string());
            None
        });
        Ok(preamble
            .zip(input["command"].as_str())
            .map(|(preamble, command)| {
                let preamble = format!("{preamble}; ");
                self.session(|session| session.note_preamble(&preamble));
                let mut input = input.clone();
                input["command"] = (preamble + command).into();
                input
            }))
    }

    async fn hear_variables(&mut self, hook: ShellEnv) -> Result<Variables, String> {
        let mut hook = hook.in_session(self.message.own_session());
        let hearing = self.hear(&mut hook).await;
        let objection = objection(&hearing.verdict);
        hearing.close(&mut hook, true);
        let variables = Variables::of(hook.payload().output().get("env").unwrap_or(&Value::Null));
        for name in &variables.unusable {
            self.log_once(format_args!(
                "`shell.env` could not set {name:?}: a shell takes no such name or value"
            ));
        }
        objection.map_or(Ok(variables), Err)
    }

    /// The command that sets these variables in sight of the model, which cannot be taken back.
    fn export(&mut self, mut variables: Variables) -> Option<String> {
        if !self.bridge.prefixes_commands {
            let secrets = variables.remove_secrets().join(", ");
            if !secrets.is_empty() {
                self.tell_unset(&format!(
                    "the model would see what may be secret in {secrets}; --prefix-commands sets \
                     these even so"
                ));
            }
        }
        if variables.is_empty() {
            return None;
        }
        self.tell_once(format_args!(
            "{} takes the variables of `shell.env` only as part of a command, so the model sees \
             their values",
            self.agent.title
        ));
        Some(variables.export())
    }

    /// The command that reads these variables from a script, where no rule or transcript sees them.
    fn source(&self, variables: &Variables) -> io::Result<String> {
        let number = self.session(|session| {
            session.scripts += 1;
            session.scripts % SCRIPTS
        });
        let folder = self.bridge.sessions.folder(self.message.own_session());
        let folder = folder.ok_or_else(|| io::Error::other("this host stores no sessions"))?;
        let script = folder.join(format!("env-{number}.sh"));
        variables.write_to(&script)?;
        Ok(format!(". {}", quoted(&script.to_string_lossy())))
    }

    /// Subagents run their commands as the main session does.
    fn script(&self, name: &str) -> Option<PathBuf> {
        Some(
            self.bridge
                .sessions
                .folder(self.message.session_id())?
                .join(name),
        )
    }

    fn tell_unset(&mut self, reason: &str) {
        let title = self.agent.title;
        self.tell_once(format_args!(
            "variables of `shell.env` do not reach a command of {title}: {reason}"
        ));
    }
}

/// Has the agent's `startup_file` run the `script`. Other hooks may write to that file too.
fn mention(startup_file: &Path, script: &Path) -> io::Result<()> {
    let script = quoted(&script.to_string_lossy());
    let line = format!("\nif [ -r {script} ]; then . {script}; fi\n");
    if fs::read_to_string(startup_file).is_ok_and(|text| text.contains(&line)) {
        return Ok(());
    }
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(startup_file)?;
    file.write_all(line.as_bytes())
}
