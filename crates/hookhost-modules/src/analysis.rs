//! What a real parser finds in a file of JavaScript: its format, imports and needs.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use deno_ast::swc::ast::{
    ArrowExpr, AutoAccessor, AwaitExpr, CallExpr, ClassProp, Constructor, Decl, Decorator,
    DefaultDecl, ExportSpecifier, Expr, ForOfStmt, Function, GetterProp, Ident, ImportSpecifier,
    Lit, MemberExpr, MemberProp, MetaPropExpr, MetaPropKind, ModuleDecl, ObjectLit, SetterProp,
    Stmt, Str, UsingDecl,
};
use deno_ast::swc::atoms::Atom;
use deno_ast::swc::common::{Span, Spanned};
use deno_ast::swc::ecma_visit::{Visit, VisitWith};
use deno_ast::swc::utils::find_pat_ids;
use deno_ast::{ModuleItemRef, ParsedSource, ProgramRef, StartSourcePos};
use serde::{Deserialize, Serialize};

use crate::request::{self, Request};

/// What CommonJS provides and Bun gives to ES modules too, with its name on `import.meta`.
pub(crate) const COMMONJS_NAMES: [(&str, &str); 3] = [
    ("require", "require"),
    ("__dirname", "dirname"),
    ("__filename", "filename"),
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Analysis {
    pub(crate) is_module: bool,
    /// Starts with `"use strict"`.
    pub(crate) is_strict: bool,
    /// Static imports, in the order of their first appearance.
    pub(crate) requests: Vec<Request>,
    pub(crate) top_level_await: bool,
    pub(crate) uses_import_meta: bool,
    /// Has syntax that the engine cannot run until it is transpiled.
    pub(crate) needs_transpiling: bool,
    /// Which of [`COMMONJS_NAMES`] are used and not declared.
    pub(crate) free_names: BTreeSet<String>,
    /// The exports that the source of a CommonJS module shows.
    pub(crate) exports: Vec<String>,
    /// The specifiers whose exports a CommonJS module passes on.
    pub(crate) reexports: Vec<String>,
    /// Replacements to make in the text, none of which moves a line.
    pub(crate) edits: Vec<(Range<usize>, String)>,
}

impl Analysis {
    pub(crate) fn request(&self, specifier: &str) -> Option<&Request> {
        self.requests
            .iter()
            .find(|request| request.specifier == specifier)
    }
}

/// Syntax decides the format, as in Bun. `module_by_default` settles a file that shows neither.
pub(crate) fn analyse(parsed: &ParsedSource, module_by_default: bool) -> Analysis {
    let mut survey = Survey {
        text: parsed.text(),
        ..Survey::default()
    };
    let program = parsed.program_ref();
    for item in program.body() {
        match item {
            ModuleItemRef::ModuleDecl(declaration) => survey.module_declaration(declaration),
            ModuleItemRef::Stmt(Stmt::Decl(declaration)) => survey.declaration(declaration),
            ModuleItemRef::Stmt(_) => {}
        }
    }
    match program {
        ProgramRef::Module(module) => module.visit_with(&mut survey),
        ProgramRef::Script(script) => script.visit_with(&mut survey),
    }

    let Survey {
        mut found,
        declared,
        uses_exports,
        ..
    } = survey;
    found
        .free_names
        .retain(|name| !declared.iter().any(|own| own == name.as_str()));
    found.is_module |=
        found.uses_import_meta || found.top_level_await || (module_by_default && !uses_exports);
    if !found.is_module {
        let commonjs = parsed.analyze_cjs();
        (found.exports, found.reexports) = (commonjs.exports, commonjs.reexports);
        found.is_strict = matches!(
            program.body().next(),
            Some(ModuleItemRef::Stmt(Stmt::Expr(first)))
                if matches!(&*first.expr, Expr::Lit(Lit::Str(directive)) if directive.value == "use strict")
        );
    }
    if program.shebang().is_some() {
        found.edits.push((0..2, "//".to_owned()));
    }
    found
}

#[derive(Default)]
struct Survey<'a> {
    text: &'a str,
    found: Analysis,
    /// Names declared at the top level.
    declared: Vec<Atom>,
    /// The request behind each `import * as name`.
    namespaces: HashMap<Atom, usize>,
    uses_exports: bool,
    function_depth: usize,
}

impl Survey<'_> {
    fn module_declaration(&mut self, declaration: &ModuleDecl) {
        match declaration {
            ModuleDecl::Import(import) => {
                let index = self.request(&import.src, import.with.as_deref());
                let request = &mut self.found.requests[index];
                for specifier in &import.specifiers {
                    self.declared.push(specifier.local().sym.clone());
                    match specifier {
                        ImportSpecifier::Default(_) => {
                            request.names.insert("default".to_owned());
                        }
                        ImportSpecifier::Named(named) => {
                            let imported =
                                named.imported.as_ref().map(|name| name.atom().to_string());
                            request
                                .names
                                .insert(imported.unwrap_or_else(|| named.local.sym.to_string()));
                        }
                        ImportSpecifier::Namespace(namespace) => {
                            request.whole = true;
                            self.namespaces.insert(namespace.local.sym.clone(), index);
                        }
                    }
                }
            }
            ModuleDecl::ExportNamed(export) => {
                if let Some(source) = &export.src {
                    let index = self.request(source, export.with.as_deref());
                    let request = &mut self.found.requests[index];
                    for specifier in &export.specifiers {
                        match specifier {
                            ExportSpecifier::Named(named) => {
                                request.names.insert(named.orig.atom().to_string());
                            }
                            _ => request.whole = true,
                        }
                    }
                }
            }
            ModuleDecl::ExportAll(export) => {
                let index = self.request(&export.src, export.with.as_deref());
                self.found.requests[index].whole = true;
            }
            ModuleDecl::ExportDecl(export) => self.declaration(&export.decl),
            ModuleDecl::ExportDefaultDecl(export) => {
                let name = match &export.decl {
                    DefaultDecl::Class(class) => class.ident.as_ref(),
                    DefaultDecl::Fn(function) => function.ident.as_ref(),
                    DefaultDecl::TsInterfaceDecl(_) => None,
                };
                self.declared.extend(name.map(|name| name.sym.clone()));
            }
            ModuleDecl::ExportDefaultExpr(_) | ModuleDecl::TsNamespaceExport(_) => {}
            // The transpiler leaves `import a = require("a")` and `export = a` as they are.
            ModuleDecl::TsImportEquals(import) => {
                let keywords = if import.is_export {
                    "export const "
                } else {
                    "const "
                };
                self.replace(import.span.with_hi(import.id.span.lo), keywords.to_owned());
                if !import.is_export {
                    self.found.free_names.insert("require".to_owned());
                    return;
                }
            }
            ModuleDecl::TsExportAssignment(export) => {
                self.replace(
                    export.span.with_hi(export.expr.span_lo()),
                    "module.exports = ".to_owned(),
                );
                self.uses_exports = true;
                return;
            }
        }
        self.found.is_module = true;
    }

    fn declaration(&mut self, declaration: &Decl) {
        match declaration {
            Decl::Class(class) => self.declared.push(class.ident.sym.clone()),
            Decl::Fn(function) => self.declared.push(function.ident.sym.clone()),
            Decl::Var(variables) => {
                let names: Vec<Ident> = find_pat_ids(&variables.decls);
                self.declared.extend(names.into_iter().map(|name| name.sym));
            }
            _ => {}
        }
    }

    /// Notes an import and returns its index in `requests`.
    fn request(&mut self, source: &Str, attributes: Option<&ObjectLit>) -> usize {
        let written = source.value.to_string_lossy();
        let attribute = attributes
            .and_then(ObjectLit::as_import_with)
            .and_then(|with| Some(with.get("type")?.value.to_string_lossy().into_owned()));
        let specifier = request::encode(&written, attribute.as_deref());
        // The engine places a missing export by looking for the specifier, in single quotes first,
        // so these must differ from the double quotes in the header.
        let end = attributes.map_or(source.span.hi, |attributes| attributes.span.hi);
        self.replace(source.span.with_hi(end), format!("'{specifier}'"));
        let requests = &mut self.found.requests;
        requests
            .iter()
            .position(|known| known.specifier == specifier)
            .unwrap_or_else(|| {
                requests.push(Request {
                    specifier,
                    ..Request::default()
                });
                requests.len() - 1
            })
    }

    fn replace(&mut self, span: Span, replacement: String) {
        let start = StartSourcePos::START_SOURCE_POS.as_byte_pos();
        let range = (span.lo - start).0 as usize..(span.hi - start).0 as usize;
        let line_breaks = "\n".repeat(self.text[range.clone()].matches('\n').count());
        self.found
            .edits
            .push((range, line_breaks + replacement.as_str()));
    }

    fn note_await(&mut self, awaits: bool) {
        self.found.top_level_await |= awaits && self.function_depth == 0;
    }
}

/// The arguments of `import("./file", { with: { type } })` for JSON or text, and the same as one.
fn data_import(call: &CallExpr) -> Option<(Span, String)> {
    let ([path, options], true) = (&*call.args, call.callee.is_import()) else {
        return None;
    };
    let written = path.expr.as_lit()?.as_str()?.value.to_string_lossy();
    let [with] = &*options.expr.as_object()?.props else {
        return None;
    };
    let with = with.as_prop()?.as_key_value()?;
    let attributes = with.value.as_object()?.as_import_with()?;
    let kind = attributes.get("type")?.value.to_string_lossy();
    let is_data = with.key.as_ident()?.sym == "with" && matches!(&*kind, "json" | "text");
    let arguments = path.span().with_hi(options.span_hi());
    (is_data && !written.contains(':')).then(|| (arguments, request::encode(&written, Some(&kind))))
}

/// Visits nodes in which `await` is not at the top level.
macro_rules! function_like {
    ($($method:ident($node:ty)),*) => {$(
        fn $method(&mut self, node: &$node) {
            self.function_depth += 1;
            node.visit_children_with(self);
            self.function_depth -= 1;
        }
    )*};
}

impl Visit for Survey<'_> {
    function_like!(
        visit_function(Function),
        visit_arrow_expr(ArrowExpr),
        visit_constructor(Constructor),
        visit_class_prop(ClassProp),
        visit_getter_prop(GetterProp),
        visit_setter_prop(SetterProp)
    );

    fn visit_await_expr(&mut self, node: &AwaitExpr) {
        self.note_await(true);
        node.visit_children_with(self);
    }

    fn visit_for_of_stmt(&mut self, node: &ForOfStmt) {
        self.note_await(node.is_await);
        node.visit_children_with(self);
    }

    fn visit_using_decl(&mut self, node: &UsingDecl) {
        self.note_await(node.is_await);
        node.visit_children_with(self);
    }

    /// The engine can never free a module that it makes for an attribute, so it is not shown one.
    fn visit_call_expr(&mut self, node: &CallExpr) {
        match data_import(node) {
            Some((arguments, specifier)) => self.replace(arguments, format!("'{specifier}'")),
            None => node.visit_children_with(self),
        }
    }

    fn visit_meta_prop_expr(&mut self, node: &MetaPropExpr) {
        self.found.uses_import_meta |= node.kind == MetaPropKind::ImportMeta;
    }

    fn visit_decorator(&mut self, _: &Decorator) {
        self.found.needs_transpiling = true;
    }

    fn visit_auto_accessor(&mut self, _: &AutoAccessor) {
        self.found.needs_transpiling = true;
    }

    fn visit_ident(&mut self, node: &Ident) {
        match node.sym.as_str() {
            "module" | "exports" => self.uses_exports = true,
            name @ ("require" | "__dirname" | "__filename")
                if !self.found.free_names.contains(name) =>
            {
                self.found.free_names.insert(name.to_owned());
            }
            _ => {}
        }
    }

    /// `ns.name` asks for `name` as surely as `import { name }` does.
    fn visit_member_expr(&mut self, node: &MemberExpr) {
        if let (Expr::Ident(object), MemberProp::Ident(property)) = (&*node.obj, &node.prop)
            && let Some(&index) = self.namespaces.get(&object.sym)
        {
            self.found.requests[index]
                .names
                .insert(property.sym.to_string());
        }
        node.visit_children_with(self);
    }
}
