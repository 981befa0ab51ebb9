//! What a few simple programs print, so that `xargs` and a shell after them can be followed.

use crate::field::{Field, Stream};
use crate::limits;
use crate::syntax::unescape;

pub(super) fn output(
    program: &str,
    args: &[Field],
    input: Option<Stream>,
    cwd: Option<&str>,
) -> Stream {
    let has_operand = args.iter().any(|it| !it.text.starts_with('-'));
    match (program, input) {
        ("echo", _) => echo(args),
        ("printf", _) => printf(args).unwrap_or_default(),
        ("pwd", _) => cwd.map_or(Stream::Unknown, |it| Stream::Names(vec![it.into()])),
        ("dirname", _) => match args
            .first()
            .and_then(Field::known)
            .and_then(|it| it.trim_end_matches('/').rsplit_once('/'))
        {
            Some((folder, _)) if args.len() == 1 => {
                Stream::Names(vec![if folder.is_empty() { "/" } else { folder }.into()])
            }
            _ => Stream::Unknown,
        },
        ("realpath" | "readlink", _) => names(args.iter().filter(|it| !it.text.starts_with('-'))),
        ("ls", _) if args.iter().any(|it| it.text == "-d") => {
            names(args.iter().filter(|it| !it.text.starts_with('-')))
        }
        ("ls", _) if has_operand && args.iter().all(is_pattern_here) => names(args.iter()),
        ("cat", Some(input)) if args.is_empty() => input,
        ("tee", Some(input)) => input,
        ("sort" | "uniq", Some(input)) if !has_operand => Stream::Names(input.names()),
        ("grep" | "head" | "tail", Some(names @ Stream::Names(_))) => names,
        _ => Stream::Unknown,
    }
}

/// Whether a word is a pattern for names in the current folder.
fn is_pattern_here(word: &Field) -> bool {
    word.is_dynamic() && !word.text.contains(['/', '$', '`'])
}

fn names<'a>(args: impl Iterator<Item = &'a Field>) -> Stream {
    Stream::Names(
        args.flat_map(Field::names)
            .take(limits::PATTERNS)
            .cloned()
            .collect(),
    )
}

fn echo(args: &[Field]) -> Stream {
    let options = args
        .iter()
        .take_while(|it| matches!(it.text.as_str(), "-n" | "-e" | "-E" | "-ne" | "-en"));
    let (options, words) = args.split_at(options.count());
    let mut text = Field::joined(words);
    if options.iter().any(|it| it.text.contains('e')) {
        match text.known().and_then(unescape) {
            Some(plain) => text = Field::literal(plain),
            None => return Stream::Unknown,
        }
    }
    if !options.iter().any(|it| it.text.contains('n')) {
        text.push_str("\n");
    }
    Stream::Text(text)
}

/// Formats whose only directive is `%s`.
fn printf(args: &[Field]) -> Option<Stream> {
    let (format, values) = args.split_first()?;
    let format = format
        .known()
        .filter(|it| !it.starts_with('-') && it.len() * args.len() < limits::LENGTH)?;
    // A NUL parts names as a newline does.
    let format = unescape(&format.replace(r"\0", r"\n"))?;
    let pieces: Vec<&str> = format.split("%s").collect();
    if pieces.iter().any(|it| it.contains('%')) {
        return None;
    }
    let (mut text, mut values) = (Field::default(), values.iter());
    loop {
        text.push_str(pieces[0]);
        for piece in &pieces[1..] {
            values.next().into_iter().for_each(|it| text.push(it));
            text.push_str(piece);
        }
        if pieces.len() == 1 || values.len() == 0 {
            return Some(Stream::Text(text));
        }
    }
}
