//! Estimates how deeply a parser will recurse on a text, without recursing.

/// How deep the brackets go, in code or not.
pub(crate) fn of_brackets(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// An arrow function counts as this many operators: 8,000 nested ones take the transpiler 1 GB.
pub(crate) const ARROW: usize = 50;

/// The words that are followed by an operand, and so put a level in the syntax tree.
const OPERATOR_WORDS: [&str; 13] = [
    "as",
    "await",
    "delete",
    "do",
    "extends",
    "in",
    "instanceof",
    "keyof",
    "new",
    "satisfies",
    "typeof",
    "void",
    "yield",
];

/// The depth at which the current expression, and the current chain of `else`, began.
#[derive(Clone, Copy, Default)]
struct Start {
    expression: usize,
    brackets: usize,
}

/// The longest chain of operators in a script: `a => b => c`, `a + b + c`, `a.b().c()` and `else if`
/// all nest without brackets. Strings, comments and regular expressions are told apart by their look.
pub(crate) fn of_operators(text: &str) -> usize {
    let (mut depth, mut deepest) = (0, 0);
    let (mut start, mut outer) = (Start::default(), Vec::new());
    let (mut after_operand, mut on_new_line) = (false, false);
    let mut rest = text.as_bytes();
    while let [first, tail @ ..] = rest {
        let was_after_operand = after_operand;
        rest = match (first, tail) {
            (b'/', [b'/', ..]) => &tail[memchr::memchr(b'\n', tail).unwrap_or(tail.len())..],
            (b'/', [b'*', comment @ ..]) => {
                memchr::memmem::find(comment, b"*/").map_or(&[][..], |end| &comment[end + 2..])
            }
            _ if first.is_ascii_whitespace() => {
                on_new_line |= *first == b'\n';
                tail
            }
            _ if is_in_word(*first) => {
                let length = rest.iter().take_while(|byte| is_in_word(**byte)).count();
                let (word, tail) = rest.split_at(length);
                let is_operator = OPERATOR_WORDS.iter().any(|known| known.as_bytes() == word);
                if word == b"else" {
                    start.expression += 1;
                }
                if is_operator {
                    depth += 1;
                } else if word == b"else" || (was_after_operand && on_new_line) {
                    depth = start.expression;
                }
                (after_operand, on_new_line) = (!is_operator && word != b"return", false);
                tail
            }
            _ => {
                let is_literal = b"\"'`".contains(first) || (*first == b'/' && !was_after_operand);
                (after_operand, on_new_line) = (is_literal || b")]}".contains(first), false);
                match first {
                    _ if is_literal => {}
                    b',' | b';' => depth = start.expression,
                    b'(' | b'[' | b'{' => {
                        outer.push(start);
                        depth += 1;
                        (start.expression, start.brackets) = (depth, depth);
                    }
                    b')' | b']' | b'}' => {
                        depth = start.brackets;
                        start = outer.pop().unwrap_or_default();
                    }
                    b'=' if tail.starts_with(b">") => depth += ARROW - 1,
                    // One operator, such as `===`, counts once.
                    _ if matches!(tail, [b'=' | b'>', ..]) => {}
                    _ => depth += 1,
                }
                if is_literal {
                    after_literal(*first, tail)
                } else {
                    tail
                }
            }
        };
        deepest = deepest.max(depth);
    }
    deepest
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// What follows the closing `quote`. A misreading ends with its line, unless it is of a template.
fn after_literal(quote: u8, mut rest: &[u8]) -> &[u8] {
    loop {
        rest = match rest {
            [] => return rest,
            [b'\\', _, tail @ ..] => tail,
            [byte, tail @ ..] if *byte == quote => return tail,
            [b'\n', ..] if quote != b'`' => return rest,
            [_, tail @ ..] => tail,
        };
    }
}
