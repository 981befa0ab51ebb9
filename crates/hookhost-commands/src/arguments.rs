//! Tells a program's options from its operands.

use crate::programs::{self, Options, Role};

/// Whether `args` give `program` any of `flags`, such as `["-r", "--recursive"]`: in any order,
/// in a bundle, or with `=value`. What follows `--` and the values of options are not flags.
///
/// ```
/// # use hookhost_commands::has_flag;
/// assert!(has_flag("rm", &["dist", "-fr"], &["-r", "--recursive"]));
/// assert!(!has_flag("rm", &["--", "-r"], &["-r"]));
/// assert!(!has_flag("git", &["commit", "-m", "-n"], &["-n"]));
/// ```
pub fn has_flag(program: &str, args: &[impl AsRef<str>], flags: &[impl AsRef<str>]) -> bool {
    // Where `-dry-run` is asked for, it is no bundle.
    let words = args.iter().map(AsRef::as_ref).take_while(|it| *it != "--");
    let mut names = words
        .filter_map(|it| it.split('=').next())
        .filter(|it| it.len() > 2 && it.starts_with('-') && !it.starts_with("--"));
    names.any(|name| flags.iter().any(|flag| flag.as_ref() == name))
        || Arguments::of(program, args).any(|argument| match argument {
            Argument::Option { name, .. } => flags.iter().any(|flag| name.is(flag.as_ref())),
            Argument::Operand(_) => false,
        })
}

/// The arguments that are neither options nor their values, a subcommand included. An option
/// that this crate does not know for `program` is taken to have no value.
///
/// ```
/// # use hookhost_commands::operands;
/// assert_eq!(operands("git", &["-C", "app", "push", "-f", "origin"]), ["push", "origin"]);
/// ```
pub fn operands<'a>(program: &str, args: &'a [impl AsRef<str>]) -> Vec<&'a str> {
    let places = Arguments::of(program, args).filter_map(Argument::operand);
    places.map(|at| args[at].as_ref()).collect()
}

/// The first operand, past the program's global options.
///
/// ```
/// # use hookhost_commands::subcommand;
/// assert_eq!(subcommand("kubectl", &["-n", "prod", "delete", "pod"]), Some("delete"));
/// ```
pub fn subcommand<'a>(program: &str, args: &'a [impl AsRef<str>]) -> Option<&'a str> {
    let at = Arguments::of(program, args).find_map(Argument::operand)?;
    Some(args[at].as_ref())
}

#[derive(Clone, Copy)]
pub(crate) enum Name<'a> {
    Letter(char),
    /// With its dashes.
    Whole(&'a str),
}

impl Name<'_> {
    pub(crate) fn is(self, flag: &str) -> bool {
        match self {
            Self::Letter(letter) => flag.chars().eq(['-', letter]),
            Self::Whole(name) => name == flag,
        }
    }
}

/// Where an option's value is: in which argument, and after how many bytes.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) at: usize,
    pub(crate) skip: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    Option {
        name: Name<'a>,
        role: Role,
        value: Option<Place>,
    },
    Operand(usize),
}

impl Argument<'_> {
    pub(crate) fn operand(self) -> Option<usize> {
        match self {
            Self::Operand(at) => Some(at),
            Self::Option { .. } => None,
        }
    }
}

/// Reads arguments as `getopt_long` does.
pub(crate) struct Arguments<'a, S> {
    args: &'a [S],
    options: Options,
    /// The program, until its subcommand has been met.
    parent: Option<&'a str>,
    at: usize,
    /// How far into a bundle the reading is.
    within: usize,
    pub(crate) past_dashes: bool,
}

impl<'a, S: AsRef<str>> Arguments<'a, S> {
    /// With the options of `program`, and then those of its subcommand.
    pub(crate) fn of(program: &'a str, args: &'a [S]) -> Self {
        let options = programs::find(program).options;
        Self {
            args,
            options,
            parent: Some(program),
            at: 0,
            within: 0,
            past_dashes: false,
        }
    }

    /// The option that ends `end` bytes into the current argument.
    fn option(&mut self, name: Name<'a>, end: usize) -> Argument<'a> {
        let text = self.args[self.at].as_ref();
        let (role, takes_value) = self.options.find(|flag| name.is(flag)).unwrap_or_default();
        let is_letter = matches!(name, Name::Letter(_));
        let mut value = None;
        self.within = 0;
        if end < text.len() && is_letter && !takes_value {
            self.within = end;
        } else if end < text.len() {
            value = Some(Place {
                at: self.at,
                skip: end + usize::from(!is_letter),
            });
        } else if takes_value && self.at + 1 < self.args.len() {
            self.at += 1;
            value = Some(Place {
                at: self.at,
                skip: 0,
            });
        }
        self.at += usize::from(self.within == 0);
        Argument::Option { name, role, value }
    }
}

impl<'a, S: AsRef<str>> Iterator for Arguments<'a, S> {
    type Item = Argument<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        let text = self.args.get(self.at)?.as_ref();
        if text == "--" && !self.past_dashes {
            self.past_dashes = true;
            self.at += 1;
            return self.next();
        }
        if self.past_dashes || text.len() < 2 || !text.starts_with('-') {
            if let Some(inner) = self
                .parent
                .take()
                .and_then(|it| programs::find_under(it, text))
            {
                self.options = inner.options;
            }
            self.at += 1;
            return Some(Argument::Operand(self.at - 1));
        }
        if self.within == 0 {
            let name = text.split_once('=').map_or(text, |(name, _)| name);
            let is_listed = || name.len() > 2 && self.options.find(|it| it == name).is_some();
            if text.starts_with("--") || !self.options.are_bundled() || is_listed() {
                return Some(self.option(Name::Whole(name), name.len()));
            }
        }
        let start = self.within.max(1);
        let letter = text[start..].chars().next()?;
        Some(self.option(Name::Letter(letter), start + letter.len_utf8()))
    }
}
