//! npm's settings, from `.npmrc` files and `npm_config_*` variables.

mod cutoff;
mod patience;
mod sources;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use deno_npmrc::{NPM_DEFAULT_REGISTRY, NpmRc, NpmRegistryUrl, ResolvedNpmRc};
use percent_encoding::percent_decode_str;
use url::Url;

pub(crate) use self::cutoff::Cutoff;
pub(crate) use self::patience::{Patience, Setback};
use crate::error::Error;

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
    /// Reads the machine's and the user's files, the one in each of `folders`, then the environment.
    pub(crate) fn load(env: &Env, home: Option<&Path>, folders: &[&Path]) -> Result<Self, Error> {
        let mut values = BTreeMap::new();
        for layer in sources::layers(env, home, folders)? {
            // These are two ways to say one thing, so a later source overrules both.
            if cutoff::LIMITS.iter().any(|key| layer.contains_key(*key)) {
                values.retain(|key: &String, _| !cutoff::LIMITS.contains(&key.as_str()));
            }
            values.extend(layer);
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

    /// A setting that is `true` or `false`, if it is set.
    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        match self.values.get(key)?.as_str() {
            "null" => None,
            value => Some(!matches!(value, "false" | "0")),
        }
    }

    fn number(&self, key: &str) -> Result<Option<f64>, Error> {
        let parse = |text: &str| {
            let number = text.parse().ok();
            (number.filter(|it: &f64| it.is_finite() && *it >= 0.0)).ok_or_else(|| Error::Setting {
                key: key.to_owned(),
                reason: "must be a number without a unit, zero or more".to_owned(),
            })
        };
        self.get(key).map(parse).transpose()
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

/// The settings in one `.npmrc` that decide what a spec installs.
#[derive(Default)]
pub(crate) struct Choices {
    pub(crate) registries: String,
    pub(crate) dates: String,
}

impl Choices {
    pub(crate) fn made_in(folder: &Path, env: &Env) -> Result<Self, Error> {
        let mut choices = Self::default();
        for (key, value) in sources::read_npmrc(&folder.join(".npmrc"), env)? {
            if is_registry_key(&key) {
                let url = hookhost_discovery::without_credentials(&value);
                choices.registries += &format!("{key}={url}\n");
            } else if cutoff::LIMITS.contains(&key.as_str()) || key == cutoff::EXEMPT {
                choices.dates += &format!("{key}={value}\n");
            }
        }
        Ok(choices)
    }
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
