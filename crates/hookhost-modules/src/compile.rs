//! From the content of a file to JavaScript and its analysis, through the cache.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use deno_ast::{MediaType, TextChange};
use serde::{Deserialize, Serialize};

use crate::ModuleError;
use crate::analysis::{Analysis, analyse};
use crate::cache::Cache;
use crate::content::Content;
use crate::nesting;
use crate::transpile::{Transpiled, parse, transpile};
use crate::tsconfig::CompilerOptions;

/// The parser recurses, and a stack overflow cannot be caught. Its thread gets a stack in
/// proportion to the source (address space, not memory), and deeper nesting than this is refused.
const MAX_NESTING: usize = 5_000;
const STACK_PER_SOURCE_BYTE: usize = 32 << 10;
const MIN_STACK: usize = 16 << 20;
const MAX_STACK: usize = 512 << 20;
/// A script nests without brackets too. The stack grows past `MAX_STACK` for such a chain.
const MAX_CHAIN: usize = 50_000;
const STACK_PER_LINK: usize = 32 << 10;

/// A file as JavaScript.
pub(crate) struct CompiledFile {
    pub(crate) code: String,
    pub(crate) analysis: Rc<Analysis>,
    /// The source map's `mappings`, if the file was transpiled.
    pub(crate) mappings: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Language {
    typed: bool,
    jsx: bool,
    /// Whether a file with neither ES module nor CommonJS syntax is an ES module.
    module_by_default: bool,
}

impl Language {
    pub(crate) fn of(path: &Path) -> Self {
        let extension = path
            .extension()
            .and_then(|extension| extension.to_str())
            .unwrap_or_default();
        Self {
            typed: matches!(extension, "ts" | "tsx" | "mts" | "cts"),
            jsx: matches!(extension, "tsx" | "jsx"),
            module_by_default: matches!(extension, "mjs" | "mts" | "ts" | "tsx" | "jsx"),
        }
    }

    fn media_type(self) -> MediaType {
        match (self.typed, self.jsx) {
            (true, true) => MediaType::Tsx,
            (true, false) => MediaType::TypeScript,
            (false, true) => MediaType::Jsx,
            (false, false) => MediaType::JavaScript,
        }
    }
}

/// What the cache holds. It names no path, so equal files share an entry.
#[derive(Serialize, Deserialize)]
struct CacheEntry {
    analysis: Analysis,
    /// `None` for plain JavaScript, which runs as it was written.
    transpiled: Option<Transpiled>,
}

pub(crate) fn compile(
    path: &Path,
    content: &Content,
    language: Language,
    options: &CompilerOptions,
    cache: &Cache,
) -> Result<CompiledFile, ModuleError> {
    let text = content.text();
    let CacheEntry {
        analysis,
        transpiled,
    } = cache.get_or_insert(&(content.digest, language, options), || {
        let chain = nesting::of_operators(&text);
        on_parser_thread(path, &text, chain, || {
            compile_text(path, &text, language, options)
        })
    })?;
    let (mut code, mappings) = match transpiled {
        Some(Transpiled { code, mappings }) => (code, Some(mappings)),
        None => (text.into_owned(), None),
    };
    if !analysis.edits.is_empty() {
        let changes = analysis
            .edits
            .iter()
            .map(|(range, new)| TextChange::new(range.start, range.end, new.clone()));
        code = deno_ast::apply_text_changes(&code, changes.collect());
    }
    Ok(CompiledFile {
        code,
        analysis: Rc::new(analysis),
        mappings,
    })
}

fn compile_text(
    path: &Path,
    text: &str,
    language: Language,
    options: &CompilerOptions,
) -> Result<CacheEntry, ModuleError> {
    let parsed = parse(path, Arc::from(text), language.media_type())?;
    if !language.typed && !language.jsx {
        let analysis = analyse(&parsed, language.module_by_default);
        if !analysis.needs_transpiling {
            return Ok(CacheEntry {
                analysis,
                transpiled: None,
            });
        }
    }
    let transpiled = transpile(path, parsed, options)?;
    let output = parse(
        path,
        Arc::from(&*transpiled.code),
        Language {
            jsx: false,
            ..language
        }
        .media_type(),
    )?;
    Ok(CacheEntry {
        analysis: analyse(&output, language.module_by_default),
        transpiled: Some(transpiled),
    })
}

/// Runs `work` where neither deep input nor a panic in the compiler can reach the engine.
/// `chain` is how deeply the text nests without brackets.
pub(crate) fn on_parser_thread<T: Send>(
    path: &Path,
    text: &str,
    chain: usize,
    work: impl FnOnce() -> Result<T, ModuleError> + Send,
) -> Result<T, ModuleError> {
    let failed = |reason: String| ModuleError::Compile {
        path: path.to_owned(),
        reason,
    };
    if nesting::of_brackets(text) > MAX_NESTING {
        return Err(failed(format!(
            "its brackets nest more than {MAX_NESTING} deep"
        )));
    }
    if chain > MAX_CHAIN {
        return Err(failed(format!(
            "it chains more than {MAX_CHAIN} operators or {} arrow functions; split the expression",
            MAX_CHAIN / nesting::ARROW
        )));
    }
    let stack = text
        .len()
        .saturating_mul(STACK_PER_SOURCE_BYTE)
        .clamp(MIN_STACK, MAX_STACK)
        .max(chain * STACK_PER_LINK);
    thread::scope(|scope| {
        thread::Builder::new()
            .name("hookhost-compile".to_owned())
            .stack_size(stack)
            .spawn_scoped(scope, work)
            .map_err(|error| failed(error.to_string()))?
            .join()
            .map_err(|_| failed("the compiler crashed on it".to_owned()))?
    })
}
