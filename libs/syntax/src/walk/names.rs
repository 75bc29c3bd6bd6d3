//! Identifiers. A name that is a slice of the file's text is written there, and leaves a site when it is first read.
//! Any other name, such as `"constructor"`, is only implied and leaves none.

use super::Walker;
use crate::facts::{EdgeKind, Expr, ExprId, Site, SiteKind, Space, Span};
use crate::tree::Node;

impl Walker {
    /// Where `text` is written.
    pub fn span_of(&self, text: &str) -> Option<Span> {
        let start = text.as_ptr().addr().checked_sub(self.text_address)?;
        (start + text.len() <= self.read.len()).then(|| Span { start: start as u32, end: (start + text.len()) as u32 })
    }

    pub fn line_at(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    pub(super) fn margin_at(&self, offset: u32) -> u32 {
        self.line_starts[self.line_at(offset) as usize - 1]
    }

    /// Records that `text` names nothing that another file could rename: it is a declaration, a label or a module's path.
    pub fn settle(&mut self, text: &str) {
        if let Some(span) = self.span_of(text).filter(|_| !self.is_quiet) {
            self.read[span.range()].fill(true);
        }
    }

    /// Settles `name` and gives its place, if it is one word of the text and has not been read.
    pub fn claim(&mut self, name: &str) -> Option<Span> {
        let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_$#@-?!".contains(&byte);
        let span = self.span_of(name).filter(|span| !span.is_empty() && !self.read[span.start as usize])?;
        if self.is_quiet || !name.bytes().all(is_letter) {
            return None;
        }
        self.read[span.range()].fill(true);
        Some(span)
    }

    /// Lets `name` leave another site, as the shorthand `{ name }` is both a key and a value.
    pub fn read_again(&mut self, name: &str) {
        self.span_of(name).into_iter().for_each(|span| self.read[span.range()].fill(false));
    }

    pub fn is_read(&self, node: Node) -> bool {
        self.read.get(node.start() as usize) == Some(&true)
    }

    /// Takes a string as a comment.
    pub fn docstring(&mut self, node: Node) {
        self.docstrings.push(node.span());
    }

    /// Reads names that have been walked or will be, without leaving their sites.
    pub fn quietly<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let was_quiet = std::mem::replace(&mut self.is_quiet, true);
        let result = read(self);
        self.is_quiet = was_quiet;
        result
    }

    /// Leaves a site at `written`, which is the identifier of `expr`.
    pub fn refer(&mut self, expr: ExprId, written: &str) -> ExprId {
        if let Some(span) = self.claim(written) {
            let site = Site { owner: self.here.owner, kind: SiteKind::Use, expr, line: self.line_at(span.start), span };
            self.facts.sites_mut().push(site);
        }
        expr
    }

    /// A value's name, as seen from offset `at`.
    pub fn name(&mut self, name: &str, at: u32) -> ExprId {
        self.name_in(Space::Value, name, at)
    }

    pub fn name_in(&mut self, space: Space, written: &str, at: u32) -> ExprId {
        let name = self.facts.text(written);
        let expr = self.facts.expr(Expr::Name { scope: self.here.scope, name, at, space });
        if space == Space::Value && self.is_local(name) {
            self.claim(written);
            return expr;
        }
        self.refer(expr, written)
    }

    pub fn member(&mut self, of: ExprId, name: &str) -> ExprId {
        self.member_in(Space::Value, of, name)
    }

    pub fn member_in(&mut self, space: Space, of: ExprId, written: &str) -> ExprId {
        let name = self.facts.text(written);
        let expr = self.facts.expr(Expr::Member { of, name, space });
        self.refer(expr, written)
    }

    /// The member `name` of `of` if it has one, and else the name in scope.
    pub fn member_or_name(&mut self, of: ExprId, name: Node) -> ExprId {
        let first = self.facts.member(of, name.text());
        let second = self.quietly(|walker| walker.name(name.text(), name.start()));
        let either = self.facts.expr(Expr::Otherwise { first, second });
        self.refer(either, name.text())
    }

    /// A dotted name as a name and its members.
    pub fn dotted(&mut self, space: Space, path: &str, at: u32) -> ExprId {
        let mut parts = path.split('.').map(|part| part.split('<').next().unwrap_or(part).trim());
        let first = self.name_in(space, parts.next().unwrap_or_default(), at);
        parts.fold(first, |of, name| self.member_in(space, of, name))
    }

    pub fn module(&mut self, specifier: &str) -> ExprId {
        self.settle(specifier);
        let specifier = self.facts.text(specifier);
        self.facts.expr(Expr::Module(specifier))
    }

    /// One name of a module.
    pub fn import(&mut self, specifier: &str, name: &str) -> ExprId {
        self.settle(specifier);
        let import = Expr::Import { module: self.facts.text(specifier), name: self.facts.text(name) };
        let import = self.facts.expr(import);
        self.refer(import, name)
    }

    /// Whether the expression can lead to no definition.
    pub fn is_inert(&self, expr: ExprId) -> bool {
        matches!(self.expr(expr), Expr::Unknown | Expr::Plain | Expr::Nothing | Expr::Str(_) | Expr::Int(_))
    }

    /// Leaves a site that has no identifier.
    pub fn site(&mut self, kind: SiteKind, expr: ExprId, node: Node) -> ExprId {
        if !self.is_inert(expr) {
            let site = Site { owner: self.here.owner, kind, expr, line: node.line(), span: Span::at(node.start()) };
            self.facts.sites_mut().push(site);
        }
        expr
    }

    /// Takes back the site that reading the name or member `expr` has just left.
    pub fn take_site(&mut self, expr: ExprId) -> Option<Site> {
        let sites = self.facts.sites_mut();
        let newer = sites.iter().rev().take(64).position(|site| site.expr == expr && !site.span.is_empty())?;
        let index = sites.len() - 1 - newer;
        (sites[index].kind == SiteKind::Use).then(|| sites.remove(index))
    }

    /// Says what is done with the name or member `expr` that has just been read.
    pub fn recast(&mut self, expr: ExprId, kind: SiteKind) -> bool {
        self.take_site(expr).map(|site| self.facts.sites_mut().push(Site { kind, ..site })).is_some()
    }

    /// `target` is given a value.
    pub fn written(&mut self, target: ExprId) -> ExprId {
        self.recast(target, SiteKind::Write);
        target
    }

    /// `target` is read and given a new value, as by `+=`.
    pub fn updated(&mut self, target: ExprId) -> ExprId {
        if let Some(site) = self.take_site(target) {
            self.facts.sites_mut().extend([site, Site { kind: SiteKind::Write, ..site }]);
        }
        target
    }

    /// `name: …` or `name = …` in a literal of the type `of`. Gives what is expected of its value.
    pub fn initialised(&mut self, of: ExprId, name: &str) -> ExprId {
        let member = self.member(of, name);
        self.written(member)
    }

    pub fn imported(&mut self, value: ExprId, node: Node) -> ExprId {
        let kind = SiteKind::To(EdgeKind::Imports);
        if self.recast(value, kind) { value } else { self.site(kind, value, node) }
    }

    /// Reads a function's result type, whose names are what it returns.
    pub fn returning(&mut self, read: impl FnOnce(&mut Self) -> ExprId) -> ExprId {
        let (first, owner) = (self.facts.sites_mut().len(), self.here.owner);
        let result = read(self);
        for site in self.facts.sites_mut().iter_mut().skip(first) {
            if (site.owner, site.kind) == (owner, SiteKind::Use) {
                site.kind = SiteKind::To(EdgeKind::Returns);
            }
        }
        result
    }
}
