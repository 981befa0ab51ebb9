//! What is known of a shell's state at one point of a script.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::field::Field;
use crate::syntax::Block;
use crate::{limits, resolve};

/// State that is kept with the variables, under names that no script can assign.
pub(super) const CWD: &str = "<cwd>";
pub(super) const FOLDER_STACK: &str = "<stack>";
pub(super) const ARGUMENTS: &str = "@";
pub(super) const DEFAULT_IFS: &str = " \t\n";

#[derive(Clone, PartialEq)]
struct Variable {
    /// One value, unless it is an array.
    values: Rc<[Field]>,
    is_exported: bool,
}

/// Cheap to copy, as each branch does. A variable that is absent is unknown, not unset.
#[derive(Clone, Default)]
pub(super) struct Shell {
    variables: Rc<BTreeMap<Rc<str>, Variable>>,
    /// `None` where branches define a function differently.
    functions: Rc<BTreeMap<Rc<str>, Option<Rc<Block>>>>,
    /// This point is not reached, as after `exit`.
    pub(super) has_ended: bool,
}

impl Shell {
    pub(super) fn new(cwd: Option<&str>, home: Option<&str>) -> Self {
        let mut shell = Self::default();
        shell.set_text(CWD, cwd);
        shell.set_text("HOME", home);
        shell.export("HOME");
        shell.start();
        shell
    }

    /// The shell that this one starts.
    pub(super) fn child(&self) -> Self {
        let mut child = self.clone();
        child.keep(|name, it| it.is_exported || name == CWD);
        child.start();
        child
    }

    fn start(&mut self) {
        let cwd = self.cwd().map(String::from);
        self.set_text("PWD", cwd.as_deref());
        self.set_text("IFS", Some(DEFAULT_IFS));
        self.set(FOLDER_STACK, Vec::new());
    }

    fn keep(&mut self, is_kept: impl Fn(&str, &Variable) -> bool) {
        Rc::make_mut(&mut self.variables).retain(|name, it| is_kept(name, it));
    }

    pub(super) fn clear_environment(&mut self) {
        self.keep(|name, _| name == CWD);
    }

    /// After code that was not seen, and is taken to set only variables of its own.
    pub(super) fn forget_own_variables(&mut self) {
        self.keep(|name, _| {
            matches!(
                name,
                CWD | FOLDER_STACK | ARGUMENTS | "HOME" | "PWD" | "IFS"
            )
        });
    }

    pub(super) fn get(&self, name: &str) -> Option<&[Field]> {
        self.variables.get(name).map(|it| &*it.values)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.first()?.known()
    }

    pub(super) fn set(&mut self, name: &str, values: Vec<Field>) {
        let variables = Rc::make_mut(&mut self.variables);
        if let Some(variable) = variables.get_mut(name) {
            variable.values = values.into();
        } else if variables.len() < limits::NAMES || matches!(name, CWD | "CDPATH") {
            variables.insert(
                name.into(),
                Variable {
                    values: values.into(),
                    is_exported: false,
                },
            );
        }
    }

    pub(super) fn set_text(&mut self, name: &str, text: Option<&str>) {
        match text {
            Some(text) => self.set(name, vec![Field::literal(text)]),
            None => self.forget(name),
        }
    }

    pub(super) fn forget(&mut self, name: &str) {
        if self.variables.contains_key(name) {
            Rc::make_mut(&mut self.variables).remove(name);
        }
    }

    pub(super) fn export(&mut self, name: &str) {
        if let Some(variable) = Rc::make_mut(&mut self.variables).get_mut(name) {
            variable.is_exported = true;
        }
    }

    /// Gives a variable the value that it has in `earlier`.
    pub(super) fn restore(&mut self, name: &str, earlier: &Self) {
        match earlier.variables.get_key_value(name) {
            Some((name, it)) => {
                _ = Rc::make_mut(&mut self.variables).insert(name.clone(), it.clone())
            }
            None => self.forget(name),
        }
    }

    pub(super) fn cwd(&self) -> Option<&str> {
        self.text(CWD)
    }

    pub(super) fn change_folder(&mut self, to: Option<&str>) {
        let old = self.cwd().map(String::from);
        let new = to
            .and_then(|to| resolve(old.as_deref(), to))
            .filter(|it| it.len() < limits::PATH);
        self.set_text("OLDPWD", old.as_deref());
        self.set_text("PWD", new.as_deref());
        self.set_text(CWD, new.as_deref());
    }

    pub(super) fn function(&self, name: &str) -> Option<Option<Rc<Block>>> {
        self.functions.get(name).cloned()
    }

    /// Returns whether there was room.
    pub(super) fn define(&mut self, name: &str, body: Option<Rc<Block>>) -> bool {
        let has_room = self.functions.len() < limits::NAMES;
        if has_room {
            Rc::make_mut(&mut self.functions).insert(name.into(), body);
        }
        has_room
    }

    /// Keeps what holds whether the script came this way or the `other`. Returns whether anything
    /// was lost.
    pub(super) fn merge(&mut self, other: &Self) -> bool {
        if self.has_ended != other.has_ended {
            if self.has_ended {
                self.clone_from(other);
            }
            return false;
        }
        let known = |it: &Self| {
            (
                it.variables.len(),
                it.functions.len(),
                it.functions.values().flatten().count(),
            )
        };
        let before = known(self);
        if !Rc::ptr_eq(&self.variables, &other.variables) {
            let is_same = |a: &Variable, b: &Variable| {
                a.is_exported == b.is_exported && Rc::ptr_eq(&a.values, &b.values) || a == b
            };
            self.keep(|name, it| {
                other
                    .variables
                    .get(name)
                    .is_some_and(|other| is_same(it, other))
            });
        }
        if !Rc::ptr_eq(&self.functions, &other.functions) {
            let functions = Rc::make_mut(&mut self.functions);
            for (name, theirs) in other.functions.iter() {
                let ours = functions
                    .entry(name.clone())
                    .or_insert_with(|| theirs.clone());
                ours.take_if(|ours| {
                    !theirs
                        .as_ref()
                        .is_some_and(|theirs| Rc::ptr_eq(ours, theirs))
                });
            }
        }
        known(self) != before
    }
}
