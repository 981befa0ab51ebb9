//! The three stages of a tool call: tools, then file or shell, then permission.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use tokio::sync::oneshot;

use super::shell_files::ShellFiles;
use super::{Flow, Run};
use crate::hooks::ToolCall;
use crate::hooks::sealed::View;
use crate::paths::{edits_files, searched_paths, touched_paths};
use crate::script::Session;
use crate::table::{Handler, Table};
use crate::{HookKind, HookPoint};

/// The paths that a search would show, or why they cannot be told.
type Searched = Result<Vec<String>, String>;

impl<'a, S: Session> Run<'a, S> {
    pub(super) async fn tool_call(&mut self, table: &'a Table) -> Flow {
        self.chain(table.chain(HookKind::ToolCall)).await?;
        if !table.shell_stage.is_empty() && self.call_view().tool() == "bash" {
            self.copy_back()?;
            self.shell_stage(&table.shell_stage).await?;
        }
        if table.file_stage.is_empty() && table.permission_stage.is_empty() {
            return Continue(());
        }
        self.copy_back()?;
        Box::pin(self.file_and_permission_stages(table)).await
    }

    async fn shell_stage(&mut self, guards: &'a [Arc<Handler>]) -> Flow {
        if self.call_view().text_arg("command").is_none() {
            return (guards.iter()).try_for_each(|guard| self.cannot_judge(guard, "command"));
        }
        if let [only] = guards {
            self.call(only, None).await?;
            return self.copy_back();
        }
        let mut args = self.call_view().args().clone();
        let mut last_rewriter = 0;
        for (index, guard) in guards.iter().enumerate() {
            self.call(guard, None).await?;
            self.copy_back()?;
            if *self.call_view().args() != args {
                args.clone_from(self.call_view().args());
                last_rewriter = index;
            }
        }
        // The guards before the last rewrite judged a command that will not run.
        for guard in &guards[..last_rewriter] {
            self.call(guard, None).await?;
            self.copy_back()?;
            if *self.call_view().args() != args {
                let (again, other) = (&guard.owner.id, &guards[last_rewriter].owner.id);
                let reason = format!(
                    "{again} rewrote the command again after {other} did, so no final command was \
                     seen by every guard"
                );
                if guards.iter().any(|guard| guard.is_mandatory) {
                    self.overseer = None;
                }
                return self.deny_unjudged(guard, reason);
            }
        }
        Continue(())
    }

    async fn file_and_permission_stages(&mut self, table: &'a Table) -> Flow {
        let tool = self.call_view().tool().to_owned();
        let edits = edits_files(&tool);
        let paths = match edits || tool == "read" {
            true => touched_paths(self.call_view().args(), self.settings),
            false => Vec::new(),
        };
        if edits {
            for guard in &table.file_stage {
                self.ask_about(guard, &paths, "file").await?;
            }
        }
        let mut shell_files = ShellFiles::default();
        if tool == "bash" {
            for guard in &table.file_stage {
                self.ask_about_shell_files(guard, &mut shell_files).await?;
            }
        }
        let mut searched = None;
        for guard in &table.permission_stage {
            let name = match &guard.point {
                HookPoint::Permission(name) => &**name,
                _ => "*",
            };
            match name {
                "edit" if edits => self.ask_about(guard, &paths, "file").await?,
                "edit" | "read" if tool == "bash" => {
                    self.ask_about_shell_files(guard, &mut shell_files).await?;
                }
                "*" => self.call(guard, None).await?,
                "read" if tool == "grep" => {
                    let found = match searched.take() {
                        Some(found) => found,
                        None => self.search().await,
                    };
                    self.ask_about_search(guard, searched.insert(found)).await?;
                }
                _ if !is_same_tool(name, &tool) => {}
                "read" => self.ask_about(guard, &paths, "file").await?,
                "bash" | "webfetch" => {
                    let key = if name == "bash" { "command" } else { "url" };
                    let target = self.call_view().text_arg(key).map(str::to_owned);
                    self.ask_about(guard, target.as_slice(), key).await?;
                }
                _ => self.call(guard, None).await?,
            }
        }
        Continue(())
    }

    /// Reading a whole project takes a while, which must hold up no other dispatch and count
    /// against no guard's time.
    async fn search(&mut self) -> Searched {
        let (args, settings) = (self.call_view().args().clone(), self.settings.clone());
        let (sender, found) = oneshot::channel();
        let search = move || drop(sender.send(searched_paths(&args, &settings)));
        let started = thread::Builder::new().name("search".into()).spawn(search);
        started.map_err(|cause| cause.to_string())?;
        self.session.forget();
        let found = found.await;
        self.clock = Instant::now();
        found.map_err(|_| "the search for its files failed")?
    }

    async fn ask_about_search(&mut self, guard: &'a Handler, searched: &Searched) -> Flow {
        let paths = match searched {
            Ok(paths) => paths,
            Err(cause) => {
                let reason = format!("{} cannot judge this search: {cause}", guard.owner.id);
                return self.deny_unjudged(guard, reason);
            }
        };
        for path in paths {
            let flow = self.call(guard, Some(path)).await;
            // Without the file's name, the model cannot tell how to search around it.
            if let (true, Some(reason)) = (flow.is_break(), &mut self.verdict.reason) {
                reason.extend(["; the search takes in ", path, ", so leave that out"]);
            }
            flow?;
        }
        Continue(())
    }

    async fn ask_about(&mut self, guard: &'a Handler, targets: &[String], what: &str) -> Flow {
        if targets.is_empty() {
            return self.cannot_judge(guard, what);
        }
        for target in targets {
            self.call(guard, Some(target)).await?;
        }
        Continue(())
    }

    #[cold]
    fn cannot_judge(&mut self, guard: &Handler, what: &str) -> Flow {
        let (id, tool) = (&guard.owner.id, self.call_view().tool());
        let reason = format!("{id} cannot judge this `{tool}` call: its arguments name no {what}");
        self.deny_unjudged(guard, reason)
    }

    fn call_view(&self) -> &ToolCall {
        ToolCall::view(self.payload)
    }
}

/// Agents turn the hyphens in an MCP tool's name into underscores, or join server and tool with one.
pub(super) fn is_same_tool(one: &str, other: &str) -> bool {
    let plain = |byte| if byte == b'-' { b'_' } else { byte };
    one.bytes().map(plain).eq(other.bytes().map(plain))
}
