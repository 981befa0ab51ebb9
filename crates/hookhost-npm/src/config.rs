//! npm's settings, from `.npmrc` files and `npm_config_*` variables.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use deno_npmrc::{NPM_DEFAULT_REGISTRY, NpmRc, NpmRegistryUrl, ResolvedNpmRc};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::{At, Error};

/// Environment variables. They may hold secrets, so `Debug` shows none.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Env(pub(crate) Arc<BTreeMap<OsString, OsString>>);

impl Env {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(OsStr::new(name))?
            .to_str()
            .filter(|value| !value.is_empty())
    }

    /// Looks up `name`, then its upper-case form.
    pub(crate) fn either_case(&self, name: &str) -> Option<&str> {
        self.get(name).or_else(|| self.get(&name.to_uppercase()))
    }

    /// Replaces `${NAME}` and `${NAME?}`. As in npm, an unset `${NAME}` stays as it is.
    fn expand(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((name, after)) = rest.split_once('}')
        {
            expanded.push_str(before);
            match self.get(name.trim_end_matches('?')) {
                Some(value) => expanded.push_str(value.trim()),
                None if name.ends_with('?') => {}
                None => expanded.push_str(&format!("${{{name}}}")),
            }
            text = after;
        }
        expanded + text
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Env")
    }
}

/// The merged settings. `deno_npmrc` matches registries to credentials, but its reader drops the
/// proxy and certificate keys and quotes lines, tokens included, in its errors.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Config {
    pub(crate) env: Env,
    pub(crate) home: Option<PathBuf>,
    pub(crate) values: BTreeMap<String, String>,
}

impl Config {
    /// Reads the user's file, then the one in each of `folders`, then the environment.
    pub(crate) fn load(env: &Env, home: Option<&Path>, folders: &[&Path]) -> Result<Self, Error> {
        let user = env.either_case("npm_config_userconfig").map(PathBuf::from);
        let user = user.or_else(|| Some(home?.join(".npmrc")));
        let mut values = BTreeMap::new();
        for file in user
            .into_iter()
            .chain(folders.iter().map(|folder| folder.join(".npmrc")))
        {
            values.extend(read_npmrc(&file, env)?);
        }
        for (name, value) in env.0.iter() {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
                && let Some((prefix, key)) = name.split_at_checked("npm_config_".len())
                && prefix.eq_ignore_ascii_case("npm_config_")
                && !value.is_empty()
            {
                let key = if key.starts_with("//") {
                    key.to_owned()
                } else {
                    key.to_lowercase().replace('_', "-")
                };
                values.insert(key, value.to_owned());
            }
        }
        Ok(Self {
            env: env.clone(),
            home: home.map(Path::to_owned),
            values,
        })
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        let value = self.values.get(key)?.as_str();
        (!matches!(value, "" | "null" | "false")).then_some(value)
    }

    /// The registries and their credentials. No URL in the result holds a password.
    pub(crate) fn registries(&self) -> Result<ResolvedNpmRc, Error> {
        let mut npmrc = NpmRc::default();
        for (key, value) in self.values.iter().filter(|(_, value)| !value.is_empty()) {
            if is_registry_key(key) {
                let url = take_credentials(registry_url(key, value)?, &mut npmrc).to_string();
                match key
                    .strip_prefix('@')
                    .and_then(|key| key.strip_suffix(":registry"))
                {
                    Some(scope) => npmrc.scope_registries.insert(scope.to_owned(), url),
                    None => npmrc.registry.replace(url),
                };
            } else if let Some((address, field)) =
                key.strip_prefix("//").and_then(|key| key.rsplit_once(':'))
            {
                let address = format!("{}/", address.trim_end_matches('/'));
                let config = Arc::make_mut(npmrc.registry_configs.entry(address).or_default());
                let slot = match field {
                    "_authToken" => &mut config.auth_token,
                    "_auth" => &mut config.auth,
                    "username" => &mut config.username,
                    "_password" => &mut config.password,
                    _ => continue,
                };
                *slot = Some(value.clone());
            }
        }
        npmrc.registry_configs.retain(|_, config| config.has_auth());
        let fallback = NpmRegistryUrl {
            url: registry_url("registry", NPM_DEFAULT_REGISTRY)?,
            from_env: false,
        };
        npmrc
            .as_resolved(&fallback)
            .map_err(|error| Error::failed(&error))
    }

    /// Removes every configured secret from another program's output.
    pub(crate) fn redact(&self, text: &str) -> String {
        let words = text.split_inclusive(char::is_whitespace);
        let hidden = |spaced: &str| {
            let word = spaced.trim_end();
            hookhost_discovery::without_credentials(word) + &spaced[word.len()..]
        };
        let text: String = words.map(hidden).collect();
        self.values
            .iter()
            .filter(|(key, value)| {
                !value.is_empty()
                    && ["_authToken", "_auth", "_password"]
                        .iter()
                        .any(|secret| key.ends_with(secret))
            })
            .fold(text, |text, (_, secret)| text.replace(secret, "***"))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.values.keys()).finish()
    }
}

/// The registries that the `.npmrc` in `folder` chooses.
pub(crate) fn registries_chosen_in(folder: &Path, env: &Env) -> Result<String, Error> {
    let values = read_npmrc(&folder.join(".npmrc"), env)?;
    let registries = values.iter().filter(|(key, _)| is_registry_key(key));
    Ok(registries
        .map(|(key, url)| format!("{key}={}\n", hookhost_discovery::without_credentials(url)))
        .collect())
}

fn is_registry_key(key: &str) -> bool {
    key == "registry" || (key.starts_with('@') && key.ends_with(":registry"))
}

fn registry_url(key: &str, value: &str) -> Result<Url, Error> {
    Url::parse(value)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Error::Setting {
            key: key.to_owned(),
            reason: "is not an http:// or https:// URL".to_owned(),
        })
}

/// Moves `user:password@` out of a registry's URL, which messages show, into its credentials.
fn take_credentials(mut url: Url, npmrc: &mut NpmRc) -> Url {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    if pair != ":" && url.set_username("").and(url.set_password(None)).is_ok() {
        let address = format!(
            "{}/",
            url[url::Position::BeforeHost..].trim_end_matches('/')
        );
        let config = Arc::make_mut(npmrc.registry_configs.entry(address).or_default());
        config.auth = Some(BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>()));
    }
    url
}

fn read_npmrc(path: &Path, env: &Env) -> Result<BTreeMap<String, String>, Error> {
    let bytes = match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(BTreeMap::new());
        }
        bytes => bytes.at(path)?,
    };
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    Ok(lines
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.starts_with(['#', ';']))
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (env.expand(ini_text(key)), env.expand(ini_text(value))))
        .collect())
}

/// What is between the quotes, or else before a comment.
fn ini_text(text: &str) -> &str {
    let text = text.trim();
    let quoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| Some(text.strip_prefix(quote)?.split_once(quote)?.0));
    quoted.unwrap_or_else(|| text.split(['#', ';']).next().unwrap_or_default().trim_end())
}
