//! Builtins that change the folder, the flow or what later runs.

use super::call::Call;
use super::shell::{FOLDER_STACK, Shell};
use super::{Deferred, Outcome, Walker};
use crate::field::Field;
use crate::files::is_input;

impl Walker {
    /// Applies what `program` does to the shell that runs it.
    pub(super) fn builtin(&mut self, shell: &mut Shell, program: &str, call: &Call) -> Outcome {
        let args = &call.words[1..];
        match program {
            "cd" | "pushd" | "popd" => {
                let before = shell.clone();
                self.spend(
                    shell
                        .get(FOLDER_STACK)
                        .unwrap_or_default()
                        .iter()
                        .map(Field::size)
                        .sum(),
                );
                change_folder(shell, program, args);
                if call.is_tested {
                    return Outcome {
                        failed: Some(before),
                        ..Outcome::default()
                    };
                }
                return Outcome::success(shell);
            }
            "export" | "true" | ":" => return Outcome::success(shell),
            "dirs" => shell.forget(FOLDER_STACK),
            "exit" => shell.has_ended = true,
            "break" | "continue" | "return" if self.frame.exits > 0 => {
                self.record_jump(shell);
                shell.has_ended = true;
            }
            "trap" => {
                let mut operands = args.iter().filter(|it| !it.text.starts_with('-'));
                if let (Some(code), Some(_)) = (operands.next(), operands.next()) {
                    self.deferred
                        .push((Deferred::Trap(code.clone()), shell.clone()));
                }
            }
            "alias" => {
                for arg in args {
                    if let Some((name, _)) = arg.text.split_once('=') {
                        self.aliases.insert(name.into(), arg.after(name.len() + 1));
                    }
                }
            }
            "source" | "." => match args.first() {
                Some(file) if is_input(file) => self.run_input(shell, call),
                Some(file) if !self.run_written(shell, file) => shell.forget_own_variables(),
                _ => {}
            },
            // These give a name to other code.
            "enable" | "fc" => self.is_incomplete = true,
            "hash" => self.is_incomplete |= args.iter().any(|it| it.text == "-p"),
            _ => self.change_variables(shell, program, args),
        }
        Outcome::default()
    }

    /// Lists what the command would be if aliases are on, which depends on how the shell started.
    pub(super) fn alias(&mut self, shell: &mut Shell, words: &[Field]) {
        let name = &words[0].text;
        let Some(mut code) = self
            .aliases
            .get(name)
            .filter(|_| !self.active.contains(name))
            .cloned()
        else {
            return;
        };
        for word in &words[1..] {
            code.push_str(" ");
            match word.known() {
                Some(text) => code.push_str(&format!("'{}'", text.replace('\'', r"'\''"))),
                None => code.push(word),
            }
        }
        self.active.push(name.clone());
        let mut aliased = shell.clone();
        self.code_in(&mut aliased, &code);
        shell.merge(&aliased);
        self.active.pop();
    }
}

fn change_folder(shell: &mut Shell, builtin: &str, args: &[Field]) {
    let is_option = |it: &&Field| matches!(it.text.as_str(), "-L" | "-P" | "-e" | "--");
    let operands: Vec<&Field> = args.iter().skip_while(is_option).collect();
    let mut stack = shell.get(FOLDER_STACK).map(<[Field]>::to_vec);
    let here = shell
        .cwd()
        .map_or_else(|| Field::unknown("."), Field::literal);
    let to = match (builtin, operands.as_slice()) {
        ("cd", []) => shell.text("HOME").map(String::from),
        ("cd", [to]) if to.text == "-" => shell.text("OLDPWD").map(String::from),
        ("popd", []) => match stack.as_mut().map(Vec::pop) {
            Some(None) => return,
            top => top.flatten().and_then(|it| it.known().map(String::from)),
        },
        ("cd" | "pushd", [to]) if !to.text.starts_with(['-', '+']) => {
            stack
                .iter_mut()
                .filter(|_| builtin == "pushd")
                .for_each(|it| it.push(here.clone()));
            let is_searched = shell.get("CDPATH").is_some() && !to.text.starts_with(['/', '.']);
            to.known().filter(|_| !is_searched).map(String::from)
        }
        _ => {
            stack = None;
            None
        }
    };
    shell.change_folder(to.as_deref());
    match stack {
        Some(stack) => shell.set(FOLDER_STACK, stack),
        None => shell.forget(FOLDER_STACK),
    }
}
