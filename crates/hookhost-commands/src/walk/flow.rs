//! Lists, pipes, branches, loops and functions.

use std::borrow::Borrow;
use std::mem::{replace, swap, take};
use std::rc::Rc;

use super::call::Call;
use super::shell::{ARGUMENTS, Shell};
use super::{Deferred, Frame, Outcome, Walker};
use crate::field::{Field, Stream};
use crate::syntax::{Block, Chain, Kind, Pipeline, Statement, Word, bare};

/// A loop over more items is followed once, with its variable unknown.
const MOST_ROUNDS: usize = 256;

impl Walker {
    /// `is_tested` says that the script looks at whether the block fails. Where it does not, a
    /// `cd` is taken to succeed.
    pub(super) fn block(&mut self, shell: &mut Shell, block: &Block, is_tested: bool) -> Outcome {
        self.nested(|walker| {
            let mut outcome = Outcome::default();
            for (at, chain) in block.iter().enumerate() {
                take(&mut outcome).settle(shell);
                if chain.in_background {
                    walker.process(&mut shell.clone(), |walker, shell| {
                        walker.chain(shell, chain, false)
                    });
                } else {
                    outcome = walker.chain(shell, chain, is_tested && at + 1 == block.len());
                }
            }
            if block.len() > 1 {
                outcome.output = Stream::Unknown;
            }
            outcome
        })
    }

    fn chain(&mut self, shell: &mut Shell, chain: &Chain, is_tested: bool) -> Outcome {
        let last_or = chain
            .pipelines
            .iter()
            .rposition(|it| it.on_failure)
            .unwrap_or(0);
        let mut outcome = Outcome::default();
        for (at, pipeline) in chain.pipelines.iter().enumerate() {
            let is_tested = is_tested || at < last_or;
            if at == 0 {
                outcome = self.pipeline(shell, pipeline, is_tested);
                continue;
            }
            let mut failed = outcome.failed.unwrap_or_else(|| shell.clone());
            if pipeline.on_failure {
                let next = self.pipeline(&mut failed, pipeline, is_tested);
                shell.merge(&failed);
                failed = next.failed.unwrap_or(failed);
            } else {
                let next = self.pipeline(shell, pipeline, is_tested);
                failed.merge(next.failed.as_ref().unwrap_or(shell));
            }
            outcome = Outcome {
                output: Stream::Unknown,
                failed: Some(failed),
            };
        }
        outcome
    }

    fn pipeline(&mut self, shell: &mut Shell, pipeline: &Pipeline, is_tested: bool) -> Outcome {
        if let [statement] = pipeline.statements.as_slice() {
            let mut outcome = self.statement(shell, statement, None, is_tested || pipeline.negated);
            if let Some(failed) = outcome.failed.as_mut().filter(|_| pipeline.negated) {
                swap(shell, failed);
            }
            return outcome;
        }
        let mut pipe = None;
        for statement in &pipeline.statements {
            let run = |walker: &mut Self, shell: &mut Shell| {
                walker.statement(shell, statement, pipe.take(), false)
            };
            pipe = Some(self.process(&mut shell.clone(), run).output);
        }
        Outcome::printing(pipe.unwrap_or_default())
    }

    fn statement(
        &mut self,
        shell: &mut Shell,
        statement: &Statement,
        pipe: Option<Stream>,
        is_tested: bool,
    ) -> Outcome {
        self.statements += 1;
        if !self.spend(0) {
            return Outcome::default();
        }
        if let Kind::Simple(words) = &statement.kind {
            return self.simple(
                shell,
                words,
                &statement.redirects,
                Call::new(pipe, is_tested),
            );
        }
        let mut call = Call::new(None, false);
        self.redirect(shell, &statement.redirects, &mut call);
        self.list_redirects(shell, &mut call);
        match &statement.kind {
            Kind::Simple(words) | Kind::Test(words) => _ = self.fields(shell, words),
            Kind::Subshell(block) => return Outcome::printing(self.subshell(shell, block)),
            Kind::Group(block) => return self.block(shell, block, is_tested),
            Kind::If(blocks) => self.branches(shell, blocks),
            Kind::While(blocks) => {
                self.looping(shell, |walker, shell| walker.repeat(shell, blocks))
            }
            Kind::For {
                header,
                body,
                is_select,
            } => self.looping(shell, |walker, shell| {
                walker.each(shell, header, body, *is_select)
            }),
            Kind::Case {
                words,
                arms,
                falls_through,
            } => {
                self.fields(shell, words);
                let start = shell.clone();
                for arm in arms {
                    let mut inside = if *falls_through {
                        shell.clone()
                    } else {
                        start.clone()
                    };
                    self.block(&mut inside, arm, false).settle(&mut inside);
                    shell.merge(&inside);
                }
            }
            Kind::Function { name, body } => {
                self.is_incomplete |= !shell.define(name, Some(body.clone()));
                self.deferred
                    .push((Deferred::Function(body.clone()), shell.clone()));
            }
        }
        Outcome::default()
    }

    fn branches(&mut self, shell: &mut Shell, blocks: &[Block]) {
        let mut ends = Vec::new();
        for branch in blocks.chunks(2) {
            let [condition, body] = branch else {
                self.block(shell, &branch[0], false).settle(shell);
                break;
            };
            let failed = self
                .block(shell, condition, true)
                .failed
                .unwrap_or_else(|| shell.clone());
            self.block(shell, body, false).settle(shell);
            ends.push(replace(shell, failed));
        }
        for end in &ends {
            shell.merge(end);
        }
    }

    /// Lets `break` and `continue` leave `walk`. They may leave outer loops too.
    fn looping(&mut self, shell: &mut Shell, walk: impl FnOnce(&mut Self, &mut Shell)) {
        let outer = self.frame.jumped.take();
        self.frame.exits += 1;
        walk(self, shell);
        self.frame.exits -= 1;
        let inner = replace(&mut self.frame.jumped, outer);
        if let Some(inner) = inner.filter(|_| self.frame.exits > 0) {
            self.record_jump(&inner);
        }
    }

    pub(super) fn record_jump(&mut self, from: &Shell) {
        self.frame
            .jumped
            .get_or_insert_with(|| from.clone())
            .merge(from);
    }

    fn land_jumps(&self, shell: &mut Shell) {
        if let Some(jumped) = &self.frame.jumped {
            shell.merge(jumped);
        }
    }

    /// Follows blocks that run any number of times. What a round changes is unknown in the next, so
    /// they are followed again until nothing more is lost.
    fn repeat(&mut self, shell: &mut Shell, blocks: &[impl Borrow<Block>]) {
        let listed = self.commands.len();
        loop {
            let (mut round, mut changed) = (shell.clone(), false);
            for block in blocks {
                self.block(&mut round, block.borrow(), false)
                    .settle(&mut round);
                self.land_jumps(&mut round);
                changed |= shell.merge(&round);
            }
            if !changed || !self.spend(0) {
                return;
            }
            self.commands.truncate(listed);
        }
    }

    fn each(&mut self, shell: &mut Shell, header: &[Word], body: &Block, is_select: bool) {
        let name = header.first().and_then(|it| bare(it)).unwrap_or_default();
        let items = match header.get(2..) {
            Some(words) => Some(self.fields(shell, words)),
            None => shell.get(ARGUMENTS).map(<[Field]>::to_vec),
        };
        let items = items.filter(|it| !is_select && (1..=MOST_ROUNDS).contains(&it.len()));
        for item in items.unwrap_or_else(|| vec![Field::unknown(name)]) {
            let is_dynamic = item.is_dynamic();
            shell.set(name, vec![item]);
            if is_dynamic {
                self.repeat(shell, &[body]);
            } else {
                self.block(shell, body, false).settle(shell);
                self.land_jumps(shell);
            }
        }
    }

    pub(super) fn function(
        &mut self,
        shell: &mut Shell,
        name: &str,
        body: &Rc<Block>,
        args: Vec<Field>,
    ) {
        if self.active.iter().any(|it| it == name) {
            self.is_incomplete = true;
            return;
        }
        self.called.insert(Rc::as_ptr(body));
        self.active.push(name.into());
        let caller = shell.clone();
        let outer = replace(
            &mut self.frame,
            Frame {
                exits: 1,
                ..Frame::default()
            },
        );
        shell.set(ARGUMENTS, args);
        self.block(shell, body, false).settle(shell);
        self.land_jumps(shell);
        for local in replace(&mut self.frame, outer).locals {
            // The `local` may have been in a branch that was not taken.
            if shell.get(&local) != caller.get(&local) {
                shell.forget(&local);
            }
        }
        shell.restore(ARGUMENTS, &caller);
        self.active.pop();
    }
}
