//! Parses the outline of a script with `tree-sitter-bash`, and puts the words back in.

use std::cell::RefCell;
use std::mem::take;
use std::ops::ControlFlow;
use std::rc::Rc;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{Block, Chain, Kind, Pipeline, Redirect, Statement, Word, bare};
use crate::limits;

/// A script's operators and reserved words, with a `w` for each run of words and redirects.
#[derive(Default)]
pub(super) struct Outline {
    text: String,
    pub(super) runs: Vec<Run>,
    /// Where the commands start that follow a `!`, which the grammar allows before only some.
    negated: Vec<usize>,
    /// Some arm of a `case` goes on into the next.
    pub(super) falls_through: bool,
}

#[derive(Default)]
pub(super) struct Run {
    offset: usize,
    is_test: bool,
    words: Vec<Word>,
    pub(super) redirects: Vec<Redirect>,
}

impl Run {
    fn into_statement(self) -> Statement {
        let kind = if self.is_test {
            Kind::Test
        } else {
            Kind::Simple
        };
        Statement {
            kind: kind(self.words),
            redirects: self.redirects,
        }
    }
}

impl Outline {
    pub(super) fn mark(&mut self, token: &str) {
        self.text.extend([token, " "]);
    }

    /// Takes `token` back if it was the last.
    pub(super) fn unmark(&mut self, token: &str) {
        if let Some(before) = self.text.trim_end().strip_suffix(token) {
            self.text.truncate(before.len());
        }
    }

    pub(super) fn negate(&mut self) {
        let offset = self.text.len();
        if self.negated.pop_if(|it| *it == offset).is_none() {
            self.negated.push(offset);
        }
    }

    pub(super) fn start_run(&mut self, token: &str) {
        self.runs.push(Run {
            offset: self.text.len(),
            ..Run::default()
        });
        self.mark(token);
    }

    pub(super) fn add_test(&mut self, words: Vec<Word>) {
        self.runs.push(Run {
            offset: self.text.len(),
            is_test: true,
            words,
            ..Run::default()
        });
        self.mark("w");
    }

    pub(super) fn add_word(&mut self, word: Word) {
        if let Some(run) = self.runs.last_mut() {
            run.words.push(word);
        }
    }

    /// Adds to the run that has been started, and returns the indices of both.
    pub(super) fn add_redirect(&mut self, redirect: Redirect) -> (usize, usize) {
        let run = self.runs.len() - 1;
        self.runs[run].redirects.push(redirect);
        (run, self.runs[run].redirects.len() - 1)
    }
}

/// The tree, and whether the outline was understood. If not, each run counts as a command: Bash
/// runs the lines before a syntax error, and another shell may run them all.
pub(super) fn parse(outline: Outline) -> (Block, bool) {
    let tree = tree(&outline.text);
    let mut builder = Builder {
        outline,
        understood: true,
    };
    let mut block = match &tree {
        Some(tree) => builder
            .blocks(tree.root_node(), 0)
            .pop()
            .unwrap_or_default(),
        None => Block::new(),
    };
    for run in builder.outline.runs {
        if !run.words.is_empty() || !run.redirects.is_empty() {
            builder.understood = false;
            let pipeline = Pipeline {
                statements: vec![run.into_statement()],
                ..Pipeline::default()
            };
            block.push(Chain {
                pipelines: vec![pipeline],
                in_background: false,
            });
        }
    }
    (block, builder.understood && tree.is_some())
}

fn tree(outline: &str) -> Option<Tree> {
    thread_local! {
        static PARSER: RefCell<Option<Parser>> = RefCell::new({
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().map(|()| parser)
        });
    }
    // Recovering from errors is slow, and its result would not be used.
    let mut stop_at_error = |state: &ParseState| match state.has_error() {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let options = ParseOptions::new().progress_callback(&mut stop_at_error);
    let mut read = |offset: usize, _| outline.as_bytes().get(offset..).unwrap_or_default();
    let tree = PARSER.with_borrow_mut(|parser| {
        let parser = parser.as_mut()?;
        parser.reset();
        parser.parse_with_options(&mut read, None, Some(options))
    });
    tree.filter(|tree| !tree.root_node().has_error())
}

/// Pushes the children of `node` so that they are popped in order.
fn push_children<'t>(stack: &mut Vec<Node<'t>>, node: Node<'t>) {
    let start = stack.len();
    stack.extend(node.children(&mut node.walk()));
    stack[start..].reverse();
}

struct Builder {
    outline: Outline,
    understood: bool,
}

impl Builder {
    fn run(&mut self, node: Option<Node>) -> Run {
        let runs = &mut self.outline.runs;
        let find = |node: Node| {
            runs.binary_search_by_key(&node.start_byte(), |it| it.offset)
                .ok()
        };
        let Some(at) = node.and_then(find) else {
            self.understood = false;
            return Run::default();
        };
        let run = &mut runs[at];
        Run {
            words: take(&mut run.words),
            redirects: take(&mut run.redirects),
            ..*run
        }
    }

    /// The lists of commands in `node`, one for each reserved word that starts one.
    ///
    /// Lists and pipelines are read as one row of commands and operators. The grammar nests them as
    /// deep as they are long, and gives a redirect to the whole row before it.
    fn blocks(&mut self, node: Node, depth: usize) -> Vec<Block> {
        let mut blocks = vec![Block::new()];
        let mut operator = ";";
        let mut stack = Vec::new();
        push_children(&mut stack, node);
        while let Some(node) = stack.pop() {
            let last = blocks.len() - 1;
            let block = &mut blocks[last];
            match node.kind() {
                "list"
                | "pipeline"
                | "redirected_statement"
                | "elif_clause"
                | "else_clause"
                | "do_group" => push_children(&mut stack, node),
                "then" | "elif" | "else" | "do" => blocks.push(Block::new()),
                "&&" => operator = "&&",
                "||" => operator = "||",
                "|" | "|&" => operator = "|",

                "&" => block
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.in_background = true),
                "file_redirect" => {
                    let run = self.run(Some(node));
                    let pipeline = block.last_mut().and_then(|it| it.pipelines.last_mut());
                    match pipeline.and_then(|it| it.statements.last_mut()) {
                        Some(statement) if run.words.is_empty() => {
                            statement.redirects.extend(run.redirects)
                        }
                        _ => self.understood = false,
                    }
                }
                "word" | "variable_name" | "extglob_pattern" => {}
                _ if !node.is_named() => {}
                _ => {
                    let statement = self.statement(node, depth + 1);
                    let negated = self
                        .outline
                        .negated
                        .binary_search(&node.start_byte())
                        .is_ok();
                    append(block, operator, negated, statement);
                    operator = ";";
                }
            }
        }
        blocks
    }

    fn block(&mut self, node: Node, depth: usize) -> Block {
        self.blocks(node, depth).pop().unwrap_or_default()
    }

    fn statement(&mut self, node: Node, depth: usize) -> Statement {
        let kind = match if depth > limits::DEPTH {
            ""
        } else {
            node.kind()
        } {
            "command" => return self.run(Some(node)).into_statement(),
            "subshell" => Kind::Subshell(self.block(node, depth)),
            "compound_statement" => Kind::Group(self.block(node, depth)),
            "if_statement" => Kind::If(self.blocks(node, depth)),
            "while_statement" => Kind::While(self.blocks(node, depth)),
            "for_statement" => Kind::For {
                header: self.run(node.named_child(0)).words,
                body: self.block(node, depth),
                is_select: node.child(0).is_some_and(|it| it.kind() == "select"),
            },
            "case_statement" => self.case(node, depth),
            "function_definition" => {
                let words = self.run(node.named_child(0)).words;
                let name = words
                    .first()
                    .and_then(|it| bare(it))
                    .filter(|_| words.len() == 1);
                self.understood &= name.is_some();
                Kind::Function {
                    name: name.unwrap_or_default().into(),
                    body: Rc::new(self.block(node, depth)),
                }
            }
            _ => {
                self.understood = false;
                Kind::Group(Block::new())
            }
        };
        Statement {
            kind,
            redirects: Vec::new(),
        }
    }

    fn case(&mut self, node: Node, depth: usize) -> Kind {
        let (mut words, mut arms) = (Vec::new(), Vec::new());
        for child in node.named_children(&mut node.walk()) {
            words.extend(self.run(Some(child)).words);
            if child.kind() == "case_item" {
                arms.push(self.block(child, depth));
            }
        }
        Kind::Case {
            words,
            arms,
            falls_through: self.outline.falls_through,
        }
    }
}

/// Adds a statement that follows `operator`.
fn append(block: &mut Block, operator: &str, negated: bool, statement: Statement) {
    let chain = block.last_mut().filter(|_| operator != ";");
    let pipeline = |statement| Pipeline {
        on_failure: operator == "||",
        negated,
        statements: vec![statement],
    };
    match chain {
        None => block.push(Chain {
            pipelines: vec![pipeline(statement)],
            in_background: false,
        }),
        Some(chain) => match chain.pipelines.last_mut().filter(|_| operator == "|") {
            Some(last) => last.statements.push(statement),
            None => chain.pipelines.push(pipeline(statement)),
        },
    }
}
