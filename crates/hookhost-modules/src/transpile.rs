//! Parsing, and turning TypeScript, JSX and decorators into JavaScript that the engine runs.

use std::path::Path;
use std::sync::Arc;

use deno_ast::swc::parser::error::SyntaxError;
use deno_ast::{
    DecoratorsTranspileOption, EmitOptions, FoldProgramError, JsxAutomaticOptions,
    JsxClassicOptions, JsxRuntime, MediaType, ModuleKind, ParseDiagnostic, ParseParams,
    ParsedSource, SourceMapOption, SourceTextInfo, TranspileError, TranspileModuleOptions,
    TranspileOptions,
};
use deno_core::url::Url;
use serde::{Deserialize, Serialize};

use crate::tsconfig::CompilerOptions;
use crate::{ModuleError, recovery};

/// JavaScript, and the `mappings` of the source map that leads back from it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Transpiled {
    pub(crate) code: String,
    pub(crate) mappings: String,
}

pub(crate) fn parse(
    path: &Path,
    text: Arc<str>,
    media_type: MediaType,
) -> Result<ParsedSource, ModuleError> {
    let specifier = Url::from_file_path(path).map_err(|()| ModuleError::NotAbsolute {
        path: path.to_owned(),
    })?;
    let parsed = deno_ast::parse_program(ParseParams {
        specifier,
        text: text.clone(),
        media_type,
        capture_tokens: false,
        scope_analysis: false,
        maybe_syntax: None,
    })
    .map_err(|diagnostic| syntax_error(path, &text, &diagnostic))?;
    match parsed
        .diagnostics()
        .iter()
        .find(|found| is_obscure_to_the_engine(found))
    {
        Some(diagnostic) => Err(syntax_error(path, &text, diagnostic)),
        None => Ok(parsed),
    }
}

/// The engine finds the errors in plain JavaScript, but would explain these badly: it knows no
/// conflict markers, and reads on past an unfinished construct into code that the loader adds.
fn is_obscure_to_the_engine(diagnostic: &ParseDiagnostic) -> bool {
    matches!(
        diagnostic.kind(),
        SyntaxError::ConstDeclarationsRequireInitialization
            | SyntaxError::Eof
            | SyntaxError::Expected(..)
            | SyntaxError::TS1005
            | SyntaxError::TS1185
            | SyntaxError::UnterminatedBlockComment
    )
}

/// The first line of the result is left empty for the header that the loader adds.
pub(crate) fn transpile(
    path: &Path,
    parsed: ParsedSource,
    options: &CompilerOptions,
) -> Result<Transpiled, ModuleError> {
    #[derive(Deserialize)]
    struct SourceMap {
        mappings: String,
    }
    let failed = |reason: String| ModuleError::Compile {
        path: path.to_owned(),
        reason,
    };

    let text = parsed.text().clone();
    if let Some(error) = recovery::first_error(&parsed) {
        return Err(syntax_error(path, &text, &error));
    }
    let options = TranspileOptions {
        decorators: decorators(options),
        jsx: Some(jsx_runtime(options)),
        ..Default::default()
    };
    let as_module = TranspileModuleOptions {
        module_kind: Some(ModuleKind::Esm),
    };
    let emit = EmitOptions {
        source_map: SourceMapOption::Separate,
        inline_sources: false,
        remove_comments: true,
        ..Default::default()
    };
    let emitted = parsed
        .transpile(&options, &as_module, &emit)
        .map_err(|error| match &error {
            TranspileError::ParseErrors(found)
            | TranspileError::FoldProgram(FoldProgramError::ParseDiagnostics(found))
                if !found.0.is_empty() =>
            {
                syntax_error(path, &text, &found.0[0])
            }
            _ => failed(error.to_string()),
        })?
        .into_source();
    let map: SourceMap = serde_json::from_str(&emitted.source_map.unwrap_or_default())
        .map_err(|error| failed(error.to_string()))?;
    let shebang_as_comment = if emitted.text.starts_with("#!") {
        "//"
    } else {
        ""
    };
    Ok(Transpiled {
        code: format!("\n{shebang_as_comment}{}", emitted.text),
        mappings: format!(";{}", map.mappings),
    })
}

fn syntax_error(path: &Path, text: &Arc<str>, diagnostic: &ParseDiagnostic) -> ModuleError {
    let lines = SourceTextInfo::new(text.clone());
    let position = lines.line_and_column_display(diagnostic.range().start);
    // Among types the parser knows no markers, and blames something near them.
    let conflict = recovery::conflict_line(text);
    let (line, column) = conflict.map_or((position.line_number, position.column_number), |line| {
        (line, 1)
    });
    let message = match diagnostic.kind() {
        _ if conflict.is_some() => "Unresolved merge conflict".into(),
        // The parser has one code for both, and names only the first.
        SyntaxError::TS1005 => "Expected a semicolon, or `catch` or `finally` after `try`".into(),
        other => other.msg().into_owned(),
    };
    ModuleError::Syntax {
        message,
        place: format!("{}:{line}:{column}", path.display()),
    }
}

fn decorators(options: &CompilerOptions) -> DecoratorsTranspileOption {
    let emit_metadata = options.emit_decorator_metadata.unwrap_or(false);
    if emit_metadata || options.experimental_decorators.unwrap_or(false) {
        DecoratorsTranspileOption::LegacyTypeScript { emit_metadata }
    } else {
        DecoratorsTranspileOption::Ecma
    }
}

fn jsx_runtime(options: &CompilerOptions) -> JsxRuntime {
    if options.jsx.as_deref() == Some("react") {
        let react = JsxClassicOptions::default();
        JsxRuntime::Classic(JsxClassicOptions {
            factory: options.jsx_factory.clone().unwrap_or(react.factory),
            fragment_factory: options
                .jsx_fragment_factory
                .clone()
                .unwrap_or(react.fragment_factory),
        })
    } else {
        JsxRuntime::Automatic(JsxAutomaticOptions {
            development: false,
            import_source: options.jsx_import_source.clone(),
        })
    }
}
