use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use async_trait::async_trait;
use tokio::process::Command;

use crate::config::{Config, Cutoff};
use crate::error::{At, Error};
use crate::installer::{Installer, Job};

/// Installs by running `bun install` with scripts off. It can fetch from git.
#[derive(Debug, Clone)]
pub struct BunInstaller {
    program: PathBuf,
}

impl BunInstaller {
    /// Uses the given `bun`. A bare name is looked up in the `PATH` of the store's environment.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let program = program.into();
        // Bun runs in the staging folder, where a relative path would mean something else.
        let absolute =
            (program.components().count() > 1).then(|| std::path::absolute(&program).ok());
        Self {
            program: absolute.flatten().unwrap_or(program),
        }
    }
}

impl Default for BunInstaller {
    fn default() -> Self {
        Self::new("bun")
    }
}

#[async_trait]
impl Installer for BunInstaller {
    async fn install(&self, job: &Job) -> Result<(), Error> {
        if job.offline() {
            return Err(job.offline_error());
        }
        let config = &job.settings.config;
        // Bun ignores a registry it cannot parse and asks the public one.
        config.registries()?;
        let age =
            Cutoff::of(config)?.map(|it| format!("--minimum-release-age={}", it.age().as_secs()));
        let manifest = job.folder.join("package.json");
        std::fs::write(&manifest, job.package_json()).at(&manifest)?;
        let _npmrc = write_npmrc(config, &job.folder).at(&job.folder)?;

        let mut command = Command::new(&self.program);
        command
            .args([
                "install",
                "--ignore-scripts",
                "--no-progress",
                "--no-save",
                "--linker=hoisted",
                // By default it makes hard links to its own cache.
                "--backend=copyfile",
            ])
            // Without it, an update would resolve from the registry's answer of minutes ago.
            .arg("--no-cache")
            .args(age)
            .current_dir(&job.folder)
            .env_clear()
            .envs(config.env.0.iter())
            .envs(config.home.iter().map(|home| ("HOME", home)))
            .envs(
                config
                    .get("registry")
                    .map(|registry| ("NPM_CONFIG_REGISTRY", registry)),
            )
            .env("BUN_INSTALL_CACHE_DIR", job.settings.downloads.join("bun"))
            .env("NO_COLOR", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = command.output().await.map_err(|error| {
            let program = self.program.display();
            Error::Failed(format!(
                "cannot run `{program}`: {error}; install Bun or use the native installer"
            ))
        })?;
        if output.status.success() {
            return Ok(());
        }
        let said = config.redact(String::from_utf8_lossy(&output.stderr).trim());
        Err(Error::Failed(format!(
            "`bun install` failed for {} ({}): {said}",
            job.subject, output.status
        )))
    }
}

/// Hands Bun the merged settings in a file that only the user can read, and that goes when dropped.
fn write_npmrc(config: &Config, folder: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .prefix(".npmrc")
        .rand_bytes(0)
        .tempfile_in(folder)?;
    for (key, value) in &config.values {
        writeln!(file, "{key}={}", serde_json::Value::from(value.as_str()))?;
    }
    Ok(file)
}
