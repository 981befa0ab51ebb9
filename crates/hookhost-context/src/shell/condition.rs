//! Evaluates the tests inside `[[ ]]`.

use std::ffi::OsStr;
use std::fs::Metadata;

use super::ast::Condition;
use super::interpret::{Failure, Scope};
use super::streams::Streams;

pub(super) const UNARY_OPERATORS: &str = "znefdscLhx";
pub(super) const BINARY_OPERATORS: [&str; 9] =
    ["==", "=", "!=", "-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

impl Scope {
    pub(super) async fn condition(
        &self,
        condition: &Condition,
        streams: &Streams,
    ) -> Result<i32, Failure> {
        let holds = match condition {
            Condition::Unary(operator, word) => {
                self.unary(*operator, &self.text(word, streams).await?)
            }
            Condition::Binary(left, operator, right) => binary(
                &self.text(left, streams).await?,
                operator,
                &self.text(right, streams).await?,
            )?,
        };
        Ok((!holds).into())
    }

    fn unary(&self, operator: char, operand: &OsStr) -> bool {
        let path = self.state.cwd().join(operand);
        match operator {
            'z' => operand.is_empty(),
            _ if operand.is_empty() => false,
            'n' => true,
            'L' | 'h' => path.is_symlink(),
            _ => path.metadata().is_ok_and(|file| file_test(operator, &file)),
        }
    }
}

fn file_test(operator: char, file: &Metadata) -> bool {
    #[cfg(unix)]
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    match operator {
        'f' => file.is_file(),
        'd' => file.is_dir(),
        's' => file.len() > 0,
        #[cfg(unix)]
        'c' => file.file_type().is_char_device(),
        #[cfg(unix)]
        'x' => file.mode() & 0o111 != 0,
        _ => operator == 'e',
    }
}

fn binary(left: &OsStr, operator: &str, right: &OsStr) -> Result<bool, Failure> {
    if !operator.starts_with('-') {
        return Ok((left == right) != (operator == "!="));
    }
    let number = |text: &OsStr| {
        let parsed = text.to_string_lossy().trim().parse::<i64>();
        parsed.map_err(|_| Failure::Command(format!("not a whole number: {}", text.display())))
    };
    let order = number(left)?.cmp(&number(right)?);
    Ok(match operator {
        "-eq" => order.is_eq(),
        "-ne" => order.is_ne(),
        "-lt" => order.is_lt(),
        "-le" => order.is_le(),
        "-gt" => order.is_gt(),
        _ => order.is_ge(),
    })
}
