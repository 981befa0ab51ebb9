//! Where npm's settings are written, and in what syntax.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Env, cutoff};
use crate::error::{At, Error};

type Layer = BTreeMap<String, String>;

/// The settings of each source, weakest first.
pub(super) fn layers(
    env: &Env,
    home: Option<&Path>,
    folders: &[&Path],
) -> Result<Vec<Layer>, Error> {
    let variables = variables(env);
    let path_in = |layers: &[&Layer], key: &str| {
        let text = layers.iter().find_map(|layer| layer.get(key))?;
        Some(match text.strip_prefix("~/").zip(home) {
            Some((rest, home)) => home.join(rest),
            None => PathBuf::from(text),
        })
    };
    // The machine's files are not the user's to mend, and npm passes over them too.
    let read_if_possible = |file: Option<PathBuf>| {
        let layer = read_npmrc(&file?, env);
        (layer.inspect_err(|error| tracing::warn!("skipped {error}"))).ok()
    };

    let user = path_in(&[&variables], "userconfig").or_else(|| Some(home?.join(".npmrc")));
    let user = user.map_or(Ok(Layer::new()), |file| read_npmrc(&file, env))?;
    // In this one, a distribution says where it keeps the global one.
    let builtin = installation_of("npm", env).map(|npm| npm.join("npmrc"));
    let builtin = read_if_possible(builtin).unwrap_or_default();
    let known = [&variables, &user, &builtin];
    let global = path_in(&known, "globalconfig").or_else(|| {
        let prefix = path_in(&known, "prefix")
            .or_else(|| env.get("PREFIX").map(PathBuf::from))
            .or_else(|| installation_of("node", env));
        Some(prefix?.join("etc/npmrc"))
    });

    let mut layers = vec![builtin, read_if_possible(global).unwrap_or_default(), user];
    for folder in folders {
        layers.push(read_npmrc(&folder.join(".npmrc"), env)?);
    }
    layers.push(variables);
    Ok(layers)
}

/// The folder above the `bin` that really holds a program of the `PATH`.
fn installation_of(program: &str, env: &Env) -> Option<PathBuf> {
    let folders = std::env::split_paths(env.get("PATH")?).filter(|it| it.is_absolute());
    let file = folders.map(|it| it.join(program)).find(|it| it.is_file())?;
    Some(file.canonicalize().ok()?.parent()?.parent()?.to_owned())
}

fn variables(env: &Env) -> Layer {
    let mut layer = Layer::new();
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
            layer.insert(key, value.to_owned());
        }
    }
    layer
}

pub(super) fn read_npmrc(path: &Path, env: &Env) -> Result<Layer, Error> {
    let bytes = match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Layer::new());
        }
        bytes => bytes.at(path)?,
    };
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let settings = lines
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))
        .map(|line| line.split_once('=').unwrap_or((line, "true")))
        .map(|(key, value)| (env.expand(ini_text(key)), env.expand(ini_text(value))));
    let mut layer = Layer::new();
    for (key, value) in settings {
        if key.strip_suffix("[]") == Some(cutoff::EXEMPT) {
            let list = layer.entry(cutoff::EXEMPT.to_owned()).or_default();
            list.extend([",", &value]);
        } else {
            layer.insert(key, value);
        }
    }
    Ok(layer)
}

/// What is between the quotes, or else before a comment.
fn ini_text(text: &str) -> &str {
    let text = text.trim();
    let quoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| Some(text.strip_prefix(quote)?.split_once(quote)?.0));
    quoted.unwrap_or_else(|| text.split(['#', ';']).next().unwrap_or_default().trim_end())
}
