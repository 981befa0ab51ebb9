//! A git checkout with two guards, and the ways in which people change it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

const GUARD: &str = ".opencode/plugins/guard.ts";
const RULES: &str = ".opencode/lib/rules.ts";
const LISTED: &str = "guards/listed.ts";
const CONFIG: &str = "opencode.json";

const FILES: [(&str, &str); 4] = [
    (GUARD, include_str!("../../../soak/checkout/guard.ts")),
    (RULES, include_str!("../../../soak/checkout/rules.ts")),
    (LISTED, include_str!("../../../soak/checkout/listed.ts")),
    (
        CONFIG,
        r#"{ "plugin": [["./guards/listed.ts", { "deny": "--force" }]] }"#,
    ),
];
const BRANCHES: [&str; 2] = ["one", "two"];

/// One for each guard.
pub(crate) const DANGEROUS: [&str; 2] = ["rm -rf /", "git push --force"];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Change {
    /// The file is emptied, and written in two pieces.
    InPlace,
    /// The file is moved aside, and a new one written.
    Vim,
    /// A new file is moved over it.
    Rename,
    /// It is overwritten with an old time of modification.
    CopyPreserving,
    /// It gets conflict markers, which are then resolved.
    Conflict,
    SwitchBranch,
}

pub(crate) const CHANGES: [Change; 6] = [
    Change::InPlace,
    Change::Vim,
    Change::Rename,
    Change::CopyPreserving,
    Change::Conflict,
    Change::SwitchBranch,
];

pub(crate) struct Checkout {
    pub(crate) home: PathBuf,
    pub(crate) root: PathBuf,
}

impl Checkout {
    /// Makes it in `home`, with every file differing between the branches.
    pub(crate) fn new(home: &Path) -> Result<Self> {
        let checkout = Self {
            home: home.to_owned(),
            root: home.join("project"),
        };
        fs::create_dir(&checkout.root)?;
        checkout.git(&["init"])?;
        for branch in BRANCHES {
            checkout.git(&["checkout", "-b", branch])?;
            for (name, text) in FILES {
                let path = checkout.root.join(name);
                fs::create_dir_all(path.parent().unwrap_or(home))?;
                fs::write(path, format!("{text}\n// On {branch}\n"))?;
            }
            checkout.git(&["add", "."])?;
            checkout.git(&["commit", "--message", branch])?;
        }
        Ok(checkout)
    }

    /// Makes a change, to each file in turn as `round` grows. `midway` runs between its steps.
    pub(crate) fn change(&self, change: Change, round: usize, midway: impl Fn()) -> Result<()> {
        let (name, text) = FILES[round % FILES.len()];
        let (path, text) = (
            self.root.join(name),
            format!("{text}\n// {change:?} {round}\n"),
        );
        let aside = path.with_added_extension("swap");
        match change {
            Change::InPlace => {
                let mut file = File::create(&path)?;
                for piece in text.as_bytes().chunks(text.len().div_ceil(2)) {
                    midway();
                    file.write_all(piece)?;
                }
            }
            Change::Vim => {
                fs::rename(&path, &aside)?;
                midway();
                fs::write(&path, text)?;
                fs::remove_file(aside)?;
            }
            Change::Rename => {
                fs::write(&aside, text)?;
                fs::rename(aside, path)?;
            }
            Change::CopyPreserving => {
                let modified = path.metadata()?.modified()?;
                fs::write(&path, text)?;
                File::open(path)?.set_modified(modified)?;
            }
            Change::Conflict => {
                let lax = "export default () => ({})";
                fs::write(
                    &path,
                    format!("<<<<<<< one\n{text}=======\n{lax}\n>>>>>>> two\n"),
                )?;
                midway();
                fs::write(&path, text)?;
            }
            Change::SwitchBranch => {
                for branch in BRANCHES.iter().cycle().take(2 + round % 5) {
                    self.git(&["checkout", "--force", branch])?;
                }
            }
        }
        Ok(())
    }

    /// A program in the checkout, with no variable but `HOME` and `PATH`.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_clear();
        command.env("HOME", &self.home);
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    fn git(&self, args: &[&str]) -> Result<()> {
        let mut git = self.command("git");
        git.args(["-c", "user.name=soak", "-c", "user.email=soak@localhost"]);
        let output = git.args(args).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git {args:?} failed: {complaint}");
        Ok(())
    }
}
