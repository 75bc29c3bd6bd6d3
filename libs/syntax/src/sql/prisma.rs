//! Prisma schemas. Each model is a table with its columns and, to the client's users, a class with its fields.

use crate::facts::{
    Argument, Binding, Builder, Datum, Def, DefId, EdgeKind, Expr, ExprId, Facts, NodeKind, Role, ScopeId, Span,
    Strength,
};
use crate::outline::Outline;
use crate::semantics::Semantics;
use crate::walk::PLAIN;
use crate::{ExtractError, FileId, Language, Manifest, Module, Rules};

/// The specifier, and the key, of every schema of the source.
pub const SCHEMAS: &str = "<prisma>";

pub struct Prisma;

impl Language for Prisma {
    fn name(&self) -> &'static str {
        "prisma"
    }

    fn version(&self) -> u32 {
        2
    }

    fn reads(&self, path: &str) -> bool {
        path.ends_with(".prisma")
    }

    fn extract(&self, bytes: &[u8]) -> Result<Facts, ExtractError> {
        let source = self.text(bytes);
        let mut outline = Outline::new(&source);
        let models: Vec<&str> = source.lines().filter_map(model_name).collect();
        let mut lines = source.lines();
        while let Some((header, name)) = lines.find_map(|line| Some((line, model_name(line)?))) {
            let mut last = header;
            let body: Vec<&str> =
                lines.by_ref().map(str::trim).inspect(|line| last = line).take_while(|line| *line != "}").collect();
            let extent = Span { start: outline.span(header).start, end: outline.span(last).end };
            model(&mut outline, name, extent, &body, &models);
        }
        Ok(outline.finish())
    }

    fn rules(&self) -> &'static dyn Rules {
        &Prisma
    }

    fn semantics(&self) -> &'static Semantics {
        crate::typescript::TYPESCRIPT.semantics
    }
}

impl Rules for Prisma {
    fn provides(&self, _: &str, _: &Facts) -> Vec<String> {
        vec![SCHEMAS.to_owned()]
    }

    fn import(&self, specifier: &str, _: FileId, manifest: &dyn Manifest) -> Module {
        if specifier == SCHEMAS {
            Module::Group(manifest.providers(SCHEMAS).into_owned())
        } else {
            Module::External(specifier.to_owned())
        }
    }
}

fn import(builder: &mut Builder, module: &str, name: &str) -> ExprId {
    let import = Expr::Import { module: builder.text(module), name: builder.text(name) };
    builder.expr(import)
}

fn applied(builder: &mut Builder, of: ExprId, argument: ExprId) -> ExprId {
    let arguments = builder.list([Argument::Positional(argument)]);
    builder.expr(Expr::Applied { of, arguments })
}

fn model(outline: &mut Outline<'_>, name: &str, extent: Span, body: &[&str], models: &[&str]) {
    let class = outline.define(
        DefId::default(),
        name,
        extent,
        Def { kind: NodeKind::Model, role: Role::Class, ..Def::default() },
    );
    let (builder, table) = (&mut outline.facts, body.iter().find_map(|line| mapped(line, "@@map(")).unwrap_or(name));
    let (lines, value) = (builder.facts().def(class).lines, builder.expr(Expr::Def(class)));
    let declaration = builder.table(table, lines);
    builder.edge(class, EdgeKind::MapsTo, declaration, lines.0);
    builder.maps_table(class, table, None);
    if !table.eq_ignore_ascii_case(name) {
        let alias = builder.resource(NodeKind::View, &format!("view::{name}"), name, lines, &[("view", name)]);
        builder.touch(alias, EdgeKind::Reads, &Datum::table(table), lines.0);
    }
    // The client has each model under its name with a small first letter. The dot keeps it apart from the class.
    let (delegate, row) = (import(builder, "@prisma/client", "Delegate"), builder.expr(Expr::InstanceOf(value)));
    let key: String =
        name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).chain(['.']).collect();
    let binding = Binding::new(ScopeId::default(), builder.text(&key), applied(builder, delegate, row), Strength::Item);
    builder.bind(binding);
    for line in body.iter().filter(|line| line.starts_with(char::is_alphabetic)) {
        let mut words = line.split_whitespace();
        let (Some(field), Some(written)) = (words.next(), words.next()) else { continue };
        let kind = written.trim_end_matches(['?', '[', ']']);
        let (def, mut value) = (outline.field(class, field, outline.span(line), NodeKind::Field), PLAIN);
        if models.contains(&kind) {
            let related = import(&mut outline.facts, SCHEMAS, kind);
            outline.refer(def, related, kind);
            value = outline.facts.expr(Expr::InstanceOf(related));
            if written.ends_with(']') {
                let many = import(&mut outline.facts, "@prisma/client", "Many");
                value = applied(&mut outline.facts, many, value);
            }
        } else {
            let column = mapped(line, "@map(").unwrap_or(field);
            let line = outline.line(line);
            outline.facts.column(table, column, line);
            outline.facts.maps_column(def, column);
        }
        outline.bind_field(def, value);
    }
}

fn model_name(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix("model ")?.strip_suffix('{')?.trim())
}

fn mapped<'a>(line: &'a str, attribute: &str) -> Option<&'a str> {
    line.split_once(attribute)?.1.split('"').nth(1)
}
