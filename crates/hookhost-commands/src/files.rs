//! The files that a program's arguments name.

use crate::arguments::{Argument, Arguments, has_flag};
use crate::field::Field;
use crate::limits;
use crate::paths::base_name;
use crate::programs::{Kind, Role};

/// Files as the command names them, which may be relative.
#[derive(Default)]
pub(crate) struct Files {
    pub(crate) reads: Vec<Field>,
    pub(crate) writes: Vec<Field>,
    /// The folders that the program itself changes to, in turn, before it uses them.
    pub(crate) folders: Vec<Field>,
    /// It is given code of another language.
    pub(crate) runs_code: bool,
    /// The file that it runs as such code.
    pub(crate) script: Option<Field>,
}

/// A program's arguments, sorted.
#[derive(Default)]
struct Given {
    operands: Vec<Field>,
    /// How many operands precede `--`.
    before_dashes: usize,
    roles: Vec<Role>,
    into: Option<Field>,
}

impl Given {
    fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }
}

impl Files {
    /// `skip` is the number of operands that are a subcommand.
    pub(crate) fn of(
        program: &str,
        kind: Kind,
        args: &[Field],
        skip: usize,
        has_input: bool,
    ) -> Self {
        let mut files = Self::default();
        match kind {
            Kind::Dd => files.dd(args),
            Kind::Tar => files.tar(program, args),
            _ => {
                let given = files.sort(program, kind, args, skip);
                match kind {
                    _ if given.has(Role::Stop) => {}
                    Kind::Language => files.language(given, has_input || args.is_empty()),
                    _ => files.operands(program, kind, given),
                }
            }
        }
        files
    }

    /// Takes the files that options name, and returns the rest.
    fn sort(&mut self, program: &str, kind: Kind, args: &[Field], mut skip: usize) -> Given {
        let mut given = Given::default();
        let mut arguments = Arguments::of(program, args);
        while let Some(argument) = arguments.next() {
            match argument {
                Argument::Operand(_) if skip > 0 => skip -= 1,
                // BSD's `sed -i ''` has one.
                Argument::Operand(at) if args[at].known() == Some("") && given.has(Role::Edit) => {}
                Argument::Operand(at) => {
                    given.operands.push(args[at].clone());
                    given.before_dashes += usize::from(!arguments.past_dashes);
                    // What follows a script is the script's own.
                    if kind == Kind::Language && !given.has(Role::Code) {
                        break;
                    }
                }
                Argument::Option { role, value, .. } => {
                    if role == Role::Stop && kind == Kind::Language {
                        given.roles = vec![role];
                        break;
                    }
                    skip += usize::from(role == Role::Pair);
                    if !given.has(role) {
                        given.roles.push(role);
                    }
                    match (role, value.map(|it| args[it.at].after(it.skip))) {
                        (Role::Into, value) => given.into = value,
                        (_, Some(value)) => self.option(role, value),
                        (_, None) => {}
                    }
                }
            }
        }
        let defines_alias = program == "git"
            && args
                .iter()
                .any(|it| it.text.starts_with("alias.") && it.text.contains('='));
        self.runs_code = given.has(Role::Code) || kind == Kind::Opaque || defines_alias;
        given
    }

    pub(crate) fn option(&mut self, role: Role, value: Field) {
        match role {
            Role::Read | Role::PatternFile => self.reads.push(value),
            Role::Write => self.writes.push(value),
            Role::Folder => self.folders.push(value),
            Role::Include if !value.text.starts_with('!') => {
                self.reads
                    .push(Field::literal(format!("**/{}", value.text)));
            }
            Role::Upload => {
                let start = value.text.find(['@', '<']).filter(|&at| {
                    let before = &value.text[..at];
                    before.is_empty() || before.find('=') == Some(at - 1)
                });
                if let Some(mut file) = start.map(|at| value.after(at + 1)) {
                    file.text
                        .truncate(file.text.find(';').unwrap_or(file.text.len()));
                    self.reads.push(file);
                }
            }
            _ => {}
        }
    }

    fn operands(&mut self, program: &str, kind: Kind, mut given: Given) {
        let (edits, only_reads) = (given.has(Role::Edit), given.has(Role::Lines));
        let has_pattern = given.has(Role::Pattern) || given.has(Role::PatternFile);
        let mut operands = std::mem::take(&mut given.operands).into_iter();
        match kind {
            Kind::Reads => self.reads.extend(operands),
            Kind::Writes => self.writes.extend(operands),
            Kind::Edits => self.read(operands, !only_reads),
            Kind::Opens => self.reads.extend(operands.next()),
            Kind::Converts => {
                self.reads.extend(operands.next());
                self.writes.extend(operands.next());
            }
            Kind::Packs => {
                self.writes.extend(operands.next());
                self.reads.extend(operands);
            }
            Kind::Searches => {
                let pattern = if has_pattern { None } else { operands.next() };
                let is_awk = program.ends_with("awk");
                self.runs_code |= is_awk && pattern.is_some_and(|it| awk_reaches_out(&it.text));
                self.read(
                    operands.filter(|it| !is_awk || !it.text.contains('=')),
                    edits,
                );
            }
            Kind::Changes => {
                // In `chmod -x file`, the mode looks like an option.
                let has_mode = !has_pattern && operands.len() > 1;
                self.writes.extend(operands.skip(usize::from(has_mode)));
            }
            Kind::Copies | Kind::Moves => self.copy(
                program,
                operands.collect(),
                given.into,
                edits || kind == Kind::Moves,
            ),
            Kind::Logs if !only_reads => {}
            Kind::Inspects | Kind::Logs | Kind::Restores => {
                let files = operands
                    .enumerate()
                    .filter_map(|(at, it)| match it.text.find(':') {
                        _ if at >= given.before_dashes => Some(it),
                        Some(colon) => Some(it.after(colon + 1)),
                        None => it.text.starts_with(['.', '/']).then_some(it),
                    });
                match kind {
                    Kind::Restores => self.writes.extend(files),
                    _ => self.reads.extend(files),
                }
            }
            Kind::Plain if only_reads => self.reads.append(&mut self.writes),
            Kind::Wraps(..) if edits => self.read(operands, true),
            _ => {}
        }
    }

    fn read(&mut self, files: impl Iterator<Item = Field>, and_write: bool) {
        for file in files {
            self.writes.extend(and_write.then(|| file.clone()));
            self.reads.push(file);
        }
    }

    fn copy(&mut self, program: &str, mut sources: Vec<Field>, into: Option<Field>, moves: bool) {
        let knows_hosts = matches!(program, "scp" | "rsync" | "docker" | "podman" | "kubectl");
        let is_local = |it: &Field| {
            !knows_hosts || !it.text.split('/').next().is_some_and(|it| it.contains(':'))
        };
        let names_folder = into.is_some() || sources.len() > 2;
        let target = into.or_else(|| {
            if sources.len() > 1 {
                sources.pop()
            } else {
                None
            }
        });
        if let Some(target) = target.filter(is_local) {
            let is_folder = names_folder
                || target.text.ends_with('/')
                || matches!(base_name(&target.text), "." | "..");
            if let Some(folder) = target
                .known()
                .filter(|it| is_folder && it.len() < limits::PATH)
            {
                // To rsync, `source/` is what is in that folder.
                let names = sources
                    .iter()
                    .flat_map(Field::names)
                    .filter(|it| program != "rsync" || !it.ends_with('/'));
                let names = names.map(|it| base_name(it.rsplit(':').next().unwrap_or(it)));
                let names = names.filter(|it| *it != "..").take(limits::BRACE_WORDS);
                self.writes
                    .extend(names.map(|name| Field::literal(format!("{folder}/{name}"))));
            }
            self.writes.push(target);
        }
        self.read(sources.into_iter().filter(is_local), moves);
    }

    fn language(&mut self, given: Given, has_input: bool) {
        let (edits, reads) = (given.has(Role::Edit), given.has(Role::Lines));
        let mut operands = given.operands.into_iter();
        if !self.runs_code {
            self.script = operands.next();
            self.runs_code = self.script.as_ref().map_or(has_input, is_input);
            // `bun install` names no file.
            self.reads.extend(
                self.script
                    .clone()
                    .filter(|it| it.text.contains(['.', '/'])),
            );
        } else if edits || reads {
            self.read(operands, edits);
        }
    }

    fn dd(&mut self, args: &[Field]) {
        let named = |key| {
            args.iter()
                .filter(move |it| it.text.starts_with(key))
                .map(|it| it.after(3))
        };
        self.reads.extend(named("if="));
        self.writes.extend(named("of="));
    }

    fn tar(&mut self, program: &str, args: &[Field]) {
        let mut args = args.to_vec();
        if let Some(first) = args
            .first_mut()
            .filter(|it| it.known().is_some_and(|it| !it.starts_with('-')))
        {
            // In the old form, `f` may stand anywhere among the letters.
            let file = if first.text.contains('f') { "f" } else { "" };
            first.text = format!("-{}{file}", first.text.replace('f', ""));
        }
        let has = |flags: &[&str]| has_flag(program, &args, flags);
        let given = self.sort(program, Kind::Tar, &args, 0);
        // The archive is found before `-C` applies, and the members after.
        let folder = self.folders.pop().unwrap_or_else(|| Field::literal("."));
        self.folders.clear();
        let removes = given.has(Role::Edit);
        let members = given.operands.into_iter().map(|member| {
            if member.text.starts_with('/') || member.names().is_empty() {
                return member;
            }
            let mut path = if folder.size() < limits::PATH {
                folder.clone()
            } else {
                Field::unknown("-C")
            };
            path.push_str("/");
            path.push(&member);
            path
        });
        if has(&["-c", "-r", "-u", "--create", "--append", "--update"]) {
            self.read(members, removes);
            self.writes.extend(given.into);
        } else {
            self.reads.extend(given.into);
            if has(&["-x", "--extract", "--get"]) && !has(&["-O", "--to-stdout"]) {
                self.writes.extend(members);
                self.writes.push(folder);
            }
        }
    }
}

/// Whether a file to run is really a pipe.
pub(crate) fn is_input(file: &Field) -> bool {
    let is_device = ["/dev/", "/proc/", "<("]
        .iter()
        .any(|it| file.text.starts_with(it));
    is_device || file.text == "-"
}

/// Whether an awk program may run a command or open a file.
fn awk_reaches_out(program: &str) -> bool {
    let tight = program.replace(' ', "");
    ["system(", "getline", "|\"", ">\""]
        .iter()
        .any(|it| tight.contains(it))
}
