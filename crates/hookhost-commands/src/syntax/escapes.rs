//! The backslash escapes of `$'…'` and `printf`.

/// `text` with its escapes replaced, or `None` if that is not plain text.
pub(crate) fn unescape(text: &str) -> Option<String> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let letter = escaped.chars().next()?;
        rest = &escaped[letter.len_utf8()..];
        match letter {
            '0'..='7' => {
                rest = escaped;
                bytes.push(u8::try_from(number(&mut rest, 8, 3)?).ok()?);
            }
            'x' => bytes.push(u8::try_from(number(&mut rest, 16, 2)?).ok()?),
            'u' | 'U' => {
                let code = number(&mut rest, 16, if letter == 'u' { 4 } else { 8 })?;
                bytes.extend(char::from_u32(code)?.to_string().bytes());
            }
            'c' => return None,
            _ => match "abeEfnrtv\\'\"?".find(letter) {
                Some(at) => bytes.push(b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\'\"?"[at]),
                None => bytes.extend(format!("\\{letter}").bytes()),
            },
        }
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
}

fn number(text: &mut &str, radix: u32, most: usize) -> Option<u32> {
    let length = text
        .chars()
        .take(most)
        .take_while(|it| it.is_digit(radix))
        .count();
    let digits;
    (digits, *text) = text.split_at(length);
    u32::from_str_radix(digits, radix).ok()
}
