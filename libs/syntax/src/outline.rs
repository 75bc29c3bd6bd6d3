//! Builds the facts of a schema that is simple enough to read without a grammar.

use crate::facts::{
    Binding, Builder, Def, DefId, EdgeKind, Expr, ExprId, Facts, NodeKind, Role, ScopeId, Site, SiteKind, Span,
    Strength,
};
use crate::tree::one_line;

const SIGNATURE_BYTES: usize = 200;

/// Each name that it is given must be a slice of the source.
pub struct Outline<'a> {
    pub facts: Builder,
    source: &'a str,
    line_starts: Vec<u32>,
    accounted: Vec<Span>,
}

impl<'a> Outline<'a> {
    pub fn new(source: &'a str) -> Outline<'a> {
        let ends = memchr::memchr_iter(b'\n', source.as_bytes()).map(|end| end as u32 + 1);
        Outline {
            facts: Builder::new(source),
            source,
            line_starts: std::iter::once(0).chain(ends).collect(),
            accounted: Vec::new(),
        }
    }

    pub fn span(&self, text: &str) -> Span {
        let start = (text.as_ptr().addr() - self.source.as_ptr().addr()) as u32;
        Span { start, end: start + text.len() as u32 }
    }

    fn line_at(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    pub fn line(&self, text: &str) -> u32 {
        self.line_at(self.span(text).start)
    }

    fn scope_of(&self, def: DefId) -> ScopeId {
        self.facts.facts().def(def).scope
    }

    /// Defines a class or a function inside `parent`, and binds its name there.
    pub fn define(&mut self, parent: DefId, name: &str, extent: Span, def: Def) -> DefId {
        let def = self.add(parent, name, extent, def);
        let (outer, value) = (self.scope_of(parent), self.facts.expr(Expr::Def(def)));
        self.facts.def_mut(def).scope = self.facts.scope(Some(outer), def);
        let binding = Binding::new(outer, self.facts.text(name), value, Strength::Item);
        self.facts.bind(binding);
        def
    }

    pub fn field(&mut self, class: DefId, name: &str, extent: Span, kind: NodeKind) -> DefId {
        self.add(class, name, extent, Def { kind, role: Role::Variable, ..Def::default() })
    }

    pub fn bind_field(&mut self, field: DefId, value: ExprId) {
        let Def { parent, name, .. } = *self.facts.facts().def(field);
        self.facts.bind(Binding {
            declares: Some(field),
            ..Binding::new(self.scope_of(parent), name, value, Strength::Declared)
        });
    }

    /// Makes a definition end where its closing brace was found.
    pub fn end(&mut self, def: DefId, end: u32) {
        let line = self.line_at(end.saturating_sub(1));
        let def = self.facts.def_mut(def);
        (def.extent.end, def.bytes.1, def.lines.1) = (end, end, line);
    }

    fn add(&mut self, parent: DefId, name: &str, extent: Span, def: Def) -> DefId {
        let outer = self.facts.facts().text(self.facts.facts().def(parent).id).trim_start_matches("class::");
        let id = [
            if def.role == Role::Class { "class::" } else { "" },
            outer,
            if outer.is_empty() { "" } else { "::" },
            name,
        ]
        .concat();
        let header = self.source[extent.range()].split('{').next().unwrap_or_default();
        let def = Def {
            name: self.facts.text(name),
            signature: self.facts.text(&one_line(header, SIGNATURE_BYTES)),
            parent,
            lines: (self.line_at(extent.start), self.line_at(extent.end.saturating_sub(1))),
            bytes: (extent.start, extent.end),
            extent,
            body_at: extent.start + header.len() as u32,
            ..def
        };
        let (line, def) = (def.lines.0, self.facts.define(&id, def));
        if parent != DefId::default() {
            self.facts.edge(parent, EdgeKind::Contains, def, line);
        }
        self.accounted.push(self.span(name));
        def
    }

    /// Leaves a site of `owner` at `written`, which is the identifier of `expr`.
    pub fn refer(&mut self, owner: DefId, expr: ExprId, written: &str) {
        let site = Site { owner, kind: SiteKind::Use, expr, line: self.line(written), span: self.span(written) };
        self.facts.sites_mut().push(site);
        self.accounted.push(site.span);
    }

    pub fn finish(mut self) -> Facts {
        self.accounted.sort_unstable();
        self.facts.leave_all_but(&self.accounted);
        self.facts.finish()
    }
}
