//! Paths and patterns as text. Nothing here looks at the disk, so links are not followed.

/// `path` as an absolute path without `.` and `..`. `None` if it is relative and `folder` is
/// unknown or relative too.
///
/// ```
/// # use hookhost_commands::resolve;
/// assert_eq!(resolve(Some("/app/src"), "../dist/").as_deref(), Some("/app/dist"));
/// assert_eq!(resolve(None, "dist"), None);
/// ```
pub fn resolve(folder: Option<&str>, path: &str) -> Option<String> {
    let start = match path.starts_with('/') {
        true => "",
        false => folder.filter(|folder| folder.starts_with('/'))?,
    };
    let mut resolved = String::with_capacity(start.len() + path.len() + 1);
    for name in start.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
            _ => resolved.extend(["/", name]),
        }
    }
    if resolved.is_empty() {
        resolved.push('/');
    }
    Some(resolved)
}

/// Whether `path` is `folder` or lies under it. Both must be absolute.
///
/// ```
/// # use hookhost_commands::is_inside;
/// assert!(is_inside("/app/dist", "/app/"));
/// assert!(!is_inside("/app-old", "/app") && !is_inside("/app/../etc", "/app"));
/// ```
pub fn is_inside(path: &str, folder: &str) -> bool {
    let (Some(path), Some(folder)) = (resolve(None, path), resolve(None, folder)) else {
        return false;
    };
    let rest = path.strip_prefix(folder.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether the shell pattern could name `file`. A `file` without a slash is compared with the
/// pattern's last part only. As in the shell, a wildcard does not match a leading dot, and `**`
/// stands for any number of folders.
///
/// ```
/// # use hookhost_commands::could_name;
/// assert!(could_name("/app/.env*", ".env") && could_name("/app/**/.e?v", "/app/a/b/.env"));
/// assert!(!could_name("/app/*", ".env"));
/// ```
pub fn could_name(pattern: &str, file: &str) -> bool {
    if !file.contains('/') {
        return name_matches(base_name(pattern), file);
    }
    let pattern: Vec<&str> = pattern.split('/').collect();
    let names: Vec<&str> = file.split('/').collect();
    let step = |at: usize, name: &&str| name_matches(pattern[at], name).then_some(1);
    matches(&pattern, &"**", &names, step)
}

pub(crate) fn base_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn name_matches(pattern: &str, name: &str) -> bool {
    pattern == name
        || (pattern.starts_with('.') || !name.starts_with('.')) && text_matches(pattern, name)
}

fn text_matches(pattern: &str, text: &str) -> bool {
    let pattern: Vec<char> = pattern.chars().collect();
    let text: Vec<char> = text.chars().collect();
    matches(&pattern, &'*', &text, |at, &found| match pattern[at] {
        '?' => Some(1),
        '[' => match class(&pattern[at..], found) {
            Some((length, holds)) => holds.then_some(length),
            None => (found == '[').then_some(1),
        },
        wanted => (wanted == found).then_some(1),
    })
}

/// The length of the `[…]` that starts `pattern`, and whether it could hold `found`.
fn class(pattern: &[char], found: char) -> Option<(usize, bool)> {
    let negated = matches!(pattern.get(1), Some('!' | '^'));
    let start = 1 + usize::from(negated);
    let end =
        (start + 1..pattern.len()).find(|&at| pattern[at] == ']' && pattern[at - 1] != ':')?;
    let members = &pattern[start..end];
    let is_named = members.windows(2).any(|pair| pair == ['[', ':']);
    let in_range = |it: &[char]| it[1] == '-' && (it[0]..=it[2]).contains(&found);
    let holds = members.contains(&found) || members.windows(3).any(in_range);
    Some((end + 1, is_named || holds != negated))
}

/// Wildcard matching that goes back to the last `star` only, so it is never exponential. `step`
/// says how much of the pattern an item uses up.
fn matches<T: PartialEq>(
    pattern: &[T],
    star: &T,
    items: &[T],
    step: impl Fn(usize, &T) -> Option<usize>,
) -> bool {
    let (mut at, mut item, mut retry) = (0, 0, None);
    while item < items.len() {
        if pattern.get(at) == Some(star) {
            at += 1;
            retry = Some((at, item));
        } else if let Some(length) = pattern.get(at).and_then(|_| step(at, &items[item])) {
            (at, item) = (at + length, item + 1);
        } else if let Some((after_star, taken)) = retry {
            (at, item) = (after_star, taken + 1);
            retry = Some((at, item));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(|it| it == star)
}
