//! Tarball and git addresses, as they may be shown.

use url::Url;

/// `spec` with the user name, password and query of its URL, if it has one, replaced by `***`.
pub fn without_credentials(spec: &str) -> String {
    let after = |marker| Some(spec.split_once(marker)?.1);
    let rests = ["://", "http:", "https:"].into_iter().filter_map(after);
    let Some(rest) = rests.max_by_key(|rest| rest.len()) else {
        return spec.into();
    };
    // A web URL may have any number of slashes before its host.
    let rest = rest.trim_start_matches(['/', '\\']);
    let scheme = &spec[..spec.len() - rest.len()];
    // In a malformed URL, the first slash may be part of the password.
    let authority = match Url::parse(&format!("https://{rest}")) {
        Ok(_) => rest.split('/').next().unwrap_or(rest),
        Err(_) => rest,
    };
    let (user, address) = match authority.rsplit_once('@') {
        // Either the password holds a `?` or the query holds an `@`.
        Some((user, _)) if user.contains('?') => ("***", ""),
        Some(("git", _)) | None => ("", rest),
        Some((user, _)) => ("***", &rest[user.len()..]),
    };
    match address.split_once('?') {
        Some((address, _)) => format!("{scheme}{user}{address}?***"),
        None => format!("{scheme}{user}{address}"),
    }
}

/// Whether a config's text has a URL with something to hide.
pub(crate) fn has_credentials(text: &str) -> bool {
    let mut pieces = text.split(['"', '\n']);
    pieces.any(|piece| without_credentials(piece) != piece)
}
