//! Turns words into arguments.

use std::ffi::{OsStr, OsString};
use std::mem;
use std::path::PathBuf;

use super::ast::{List, Piece, Word};
use super::glob::Field;
use super::interpret::{Failure, Scope};
use super::streams::{self, Streams};
use super::{ShellError, braces};

impl Scope {
    /// The arguments that `word` stands for. Sets `status` to that of its last substitution.
    pub(super) async fn fields(
        &self,
        word: &Word,
        streams: &Streams,
        status: &mut i32,
    ) -> Result<Vec<OsString>, Failure> {
        let alternatives = braces::expand(word, Piece::symbol)?;
        let keeps_empty = alternatives.len() > 1;
        let mut arguments = Vec::new();
        for pieces in alternatives {
            let mut fields = Vec::new();
            let mut field = Field::default();
            for piece in &pieces {
                match piece {
                    Piece::Star => field.push_star(),
                    Piece::Substitution {
                        list,
                        quoted: false,
                    } => {
                        let output = self.substitute(list, streams, status).await?;
                        let parts = output
                            .trim_ascii()
                            .split([' ', '\n'])
                            .filter(|part| !part.is_empty());
                        for (index, part) in parts.enumerate() {
                            if index > 0 {
                                fields.push(mem::take(&mut field));
                            }
                            field.push_text(part.as_ref());
                        }
                    }
                    _ => field.push_text(&self.piece(piece, streams, status).await?),
                }
            }
            if !field.is_empty()
                || keeps_empty
                || pieces
                    .iter()
                    .any(|piece| matches!(piece, Piece::Literal(_)))
            {
                fields.push(field);
            }
            for field in fields {
                arguments.extend(field.resolve(self.state.cwd()).map_err(Failure::Command)?);
            }
        }
        Ok(arguments)
    }

    /// The value of `word` where it is neither split nor matched with files.
    pub(super) async fn text(
        &self,
        word: &Word,
        streams: &Streams,
    ) -> Result<OsString, ShellError> {
        let mut text = OsString::new();
        for piece in word {
            text.push(self.piece(piece, streams, &mut 0).await?);
        }
        Ok(text)
    }

    /// The one file that a redirect names.
    pub(super) async fn path(&self, word: &Word, streams: &Streams) -> Result<PathBuf, Failure> {
        match self.fields(word, streams, &mut 0).await?.as_slice() {
            [path] if !path.is_empty() => Ok(path.into()),
            _ => Err(Failure::Command(
                "ambiguous redirect: it must name one file".to_owned(),
            )),
        }
    }

    pub(super) fn variable(&self, name: impl AsRef<OsStr>) -> Option<OsString> {
        self.state.get_var(name.as_ref()).cloned()
    }

    pub(super) fn home(&self) -> OsString {
        self.variable("HOME")
            .or_else(|| Some(std::env::home_dir()?.into()))
            .unwrap_or_else(|| "~".into())
    }

    async fn piece(
        &self,
        piece: &Piece,
        streams: &Streams,
        status: &mut i32,
    ) -> Result<OsString, ShellError> {
        Ok(match piece {
            Piece::Bare(text) | Piece::Literal(text) => text.into(),
            Piece::Brace(symbol) => symbol.to_string().into(),
            Piece::Star => "*".into(),
            Piece::Home => self.home(),
            Piece::Variable(name) => self.variable(name).unwrap_or_default(),
            Piece::Status => self.status.to_string().into(),
            Piece::Substitution { list, .. } => self
                .substitute(list, streams, status)
                .await?
                .trim_ascii_end()
                .into(),
        })
    }

    async fn substitute(
        &self,
        list: &List,
        streams: &Streams,
        status: &mut i32,
    ) -> Result<String, ShellError> {
        let (output, captured) = streams::capture(&self.job, None)?;
        *status = self
            .clone()
            .list(
                list,
                Streams {
                    output,
                    ..streams.clone()
                },
            )
            .await?;
        Ok(String::from_utf8_lossy(&captured.await?).into_owned())
    }
}
