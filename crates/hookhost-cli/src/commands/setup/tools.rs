//! Offering the plugins' custom tools to an agent, through its list of MCP servers.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use hookhost_bridge::agent_settings::SERVER;
use miette::{IntoDiagnostic, bail};

use super::Args;
use super::change::{Change, read};
use super::job::Job;
use super::ledger::Ledger;
use crate::agents::describe;
use crate::agents::settings::{Listing, Places, Server};
use crate::agents::target::Target;
use crate::terminal::{plain, short_path};

impl Job {
    /// Lists our server beside each file of hooks if plugins `have_tools`. An entry that is there is
    /// kept up to date either way, as other projects and branches may need it.
    pub(super) fn offer_tools(
        &mut self,
        have_tools: bool,
        args: &Args,
        places: &Places,
        ledger: &mut Ledger,
    ) {
        let Target::Hooks(agent, settings) = self.target else {
            return;
        };
        for (hooks, invocation) in self.invocations.clone() {
            let is_global = hooks == places.global_file(settings);
            let depth = Path::new(settings.project_file).components().count();
            let file = match hooks.ancestors().nth(depth).filter(|_| !is_global) {
                Some(folder) => folder.join(settings.servers.project_file),
                None => places.global_servers(settings),
            };
            let server = Server {
                agent,
                servers: &settings.servers,
                program: &invocation.program,
                file: &file,
            };
            // Plain `setup` adds nothing to a project's files.
            let is_wanted = have_tools && (is_global || args.agent.is_some());
            let change = self.change_for(&server, &invocation.flags, is_wanted, args, ledger);
            let saved = change.and_then(|change| {
                let Some(change) = change else { return Ok(()) };
                if change.is_needed() && !args.dry_run {
                    change.save()?;
                    // Agents keep keys in this file.
                    if is_global && change.old.is_none() {
                        fs::set_permissions(&file, Permissions::from_mode(0o600))
                            .into_diagnostic()?;
                    }
                }
                if change.is_needed() && !(is_global || args.remove || args.dry_run) {
                    self.notes.extend(settings.servers.approval.map(Into::into));
                }
                self.servers.push(change);
                Ok(())
            });
            if let Err(error) = saved {
                let outcome = match args.remove {
                    true => "may still start our MCP server",
                    false => "is not offered the custom tools",
                };
                let (file, cause) = (short_path(&file), plain(describe(&error)));
                let fault = format!("{} {outcome}: {file}: {cause}", agent.title());
                self.server_faults.push(fault);
            }
        }
    }

    fn change_for(
        &mut self,
        server: &Server<'_>,
        flags: &[String],
        is_wanted: bool,
        args: &Args,
        ledger: &mut Ledger,
    ) -> miette::Result<Option<Change>> {
        let old = match read(server.file) {
            Err(_) if !is_wanted && !args.remove => return Ok(None),
            old => old?,
        };
        let text = old.as_deref().unwrap_or_default();
        if !is_wanted && !text.contains(SERVER) {
            return Ok(None);
        }
        let new = match server.find(text)? {
            Listing::Ours if args.remove => {
                let rest = ledger.restore(server.file, Some(server.remove_from(text)?));
                rest.filter(|it| !ledger.is_leftover(server.file, it, true))
            }
            Listing::Ours => Some(server.add_to(text, flags)?),
            _ if !is_wanted => return Ok(None),
            Listing::Nothing => {
                let new = server.add_to(text, flags)?;
                // A file that has our hooks too was noted before it got those.
                if self.changes.iter().all(|it| it.file != server.file) {
                    let rest = server.remove_from(&new)?;
                    ledger.note_first(server.file, old.as_deref(), Some(&rest));
                }
                Some(new)
            }
            Listing::NameTaken => bail!("another server is called `{SERVER}`; rename it"),
            Listing::ByHand(name) => {
                self.notes.push(format!(
                    "Your own server `{}` in {} stays as it is, and loads the plugins a second \
                     time. Remove it and run this again to have them load once.",
                    plain(name),
                    short_path(server.file)
                ));
                return Ok(None);
            }
        };
        let file = server.file.to_owned();
        Ok(Some(Change { file, old, new }))
    }
}
