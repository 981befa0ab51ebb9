//! The errors that the parser reads on past.
//!
//! What it makes of broken code is a guess, such as both sides of a merge conflict. Transpiling
//! would print that guess as valid JavaScript, and the engine would have no reason to refuse it.

use std::ops::Range;

use deno_ast::swc::ast::{ArrowExpr, Decl, ExportDecl, TsTypeParamInstantiation};
use deno_ast::swc::common::Span;
use deno_ast::swc::ecma_visit::{Visit, VisitWith};
use deno_ast::swc::parser::error::SyntaxError;
use deno_ast::{ParseDiagnostic, ParseParams, ParsedSource, ProgramRef, StartSourcePos};

const CONFLICT_START: &str = "<<<<<<< ";

/// The first error of a file that is about to be transpiled. Its range holds for `parsed`'s text,
/// but its line may not.
pub(crate) fn first_error(parsed: &ParsedSource) -> Option<ParseDiagnostic> {
    let errors_of = |parsed: &ParsedSource| {
        let all = parsed.diagnostics().iter();
        let errors = all.filter(|found| !is_harmless(found.kind()));
        errors.min_by_key(|found| found.range().start).cloned()
    };
    let hidden = without_ambiguities(parsed).and_then(|text| {
        let again = deno_ast::parse_program(ParseParams {
            specifier: parsed.specifier().clone(),
            text: text.into(),
            media_type: parsed.media_type(),
            capture_tokens: false,
            scope_analysis: false,
            maybe_syntax: None,
        });
        match again {
            Ok(again) => errors_of(&again),
            // Without a conflict, it was the blanking that broke the text.
            Err(fatal) => conflict_line(parsed.text()).and(Some(fatal)),
        }
    });
    let errors = errors_of(parsed).into_iter().chain(hidden);
    errors.min_by_key(|found| found.range().start)
}

/// The first line that looks like the start of a merge conflict, counted from one.
pub(crate) fn conflict_line(text: &str) -> Option<usize> {
    Some(
        text.lines()
            .position(|line| line.starts_with(CONFLICT_START))?
            + 1,
    )
}

/// Whether the tree still says all that the source does, and Bun runs such code.
fn is_harmless(error: &SyntaxError) -> bool {
    use SyntaxError as E;
    // These depend on the file's format, which is not settled yet. The engine judges them.
    let is_contextual = matches!(
        error,
        E::ArgumentsInClassField
            | E::AwaitInFunction
            | E::AwaitParamInAsync
            | E::DeclNotAllowed
            | E::EvalAndArgumentsInStrict
            | E::ImportMetaInScript
            | E::InvalidIdentInAsync
            | E::InvalidIdentInStrict(_)
            | E::InvalidNewTarget
            | E::LabelledFunctionInStrict
            | E::ReturnNotAllowed
            | E::TopLevelAwaitInScript
            | E::TS1100
            | E::TS1102
            | E::TS2410
            | E::UsingDeclNotAllowed
            | E::VarInitializerInForInHead
            | E::WithInStrict
    );
    // Rules of the type checker, about modifiers, annotations and declarations that are erased.
    let is_about_types = matches!(
        error,
        E::GetterSetterCannotBeReadonly
            | E::PrivateNameModifier(_)
            | E::ReadOnlyMethod
            | E::TS1015
            | E::TS1029(..)
            | E::TS1030(_)
            | E::TS1031
            | E::TS1038
            | E::TS1047
            | E::TS1089(_)
            | E::TS1092
            | E::TS1093
            | E::TS1183
            | E::TS1196
            | E::TS1243(..)
            | E::TS1244
            | E::TS1245
            | E::TS1267
            | E::TS2206
            | E::TS2207
            | E::TS2369
            | E::TS2371
            | E::TS2414
            | E::TS2427
            | E::TS2483
            | E::TS2491
            | E::TS4112
            | E::TS18010
    );
    let is_bracket_in_jsx_text = matches!(error, E::UnexpectedTokenWithSuggestions { .. });
    is_contextual || is_about_types || is_bracket_in_jsx_text
}

/// The text with spaces in place of all that the parser must guess at, if there is any.
///
/// It records no error while it tries a guess, even one that holds, and a guess can span a whole
/// function: `<T>() => {…}`, `call<T>(…)`, `export namespace N {…}`.
fn without_ambiguities(parsed: &ParsedSource) -> Option<String> {
    let mut ambiguities = Ambiguities::default();
    match parsed.program_ref() {
        ProgramRef::Module(module) => module.visit_with(&mut ambiguities),
        ProgramRef::Script(script) => script.visit_with(&mut ambiguities),
    }
    if ambiguities.0.is_empty() {
        return None;
    }
    let mut text = parsed.text().as_bytes().to_vec();
    for range in ambiguities.0 {
        text.get_mut(range)?.fill(b' ');
    }
    // A conflict is one even where both sides are only types.
    if let Some(start) = parsed.text().find(&format!("\n{CONFLICT_START}")) {
        let marker = parsed.text()[start + 1..].split_inclusive('\n').next()?;
        let marker = start..=start + marker.len();
        text[marker.clone()].copy_from_slice(parsed.text()[marker].as_bytes());
    }
    String::from_utf8(text).ok()
}

#[derive(Default)]
struct Ambiguities(Vec<Range<usize>>);

fn offsets(span: Span) -> Range<usize> {
    let origin = StartSourcePos::START_SOURCE_POS.as_byte_pos();
    (span.lo - origin).0 as usize..(span.hi - origin).0 as usize
}

impl Visit for Ambiguities {
    fn visit_ts_type_param_instantiation(&mut self, arguments: &TsTypeParamInstantiation) {
        self.0.push(offsets(arguments.span));
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        let parameters = arrow.type_params.as_ref().map(|it| it.span);
        let result = arrow.return_type.as_ref().map(|it| it.span);
        self.0
            .extend(parameters.into_iter().chain(result).map(offsets));
        arrow.visit_children_with(self);
    }

    fn visit_export_decl(&mut self, export: &ExportDecl) {
        let is_typescripts = match &export.decl {
            Decl::Class(class) => class.class.is_abstract && class.class.decorators.is_empty(),
            Decl::Fn(_) | Decl::Var(_) | Decl::Using(_) => false,
            _ => true,
        };
        if is_typescripts {
            let start = offsets(export.span).start;
            self.0.push(start..start + "export".len());
        }
        export.visit_children_with(self);
    }
}
