//! Collects facts as a language walks a file.

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

pub struct Builder {
    pub(super) facts: Facts,
    pub(crate) clues: crate::frameworks::Clues,
    texts: FxHashMap<Box<str>, Text>,
    /// How many definitions have claimed each id.
    ids: FxHashMap<Text, u32>,
    /// The offset of the code being read, which is the place of a site that has no identifier.
    pub at: u32,
}

impl Builder {
    /// Starts with the file's own definition and scope.
    pub fn new(source: &str) -> Builder {
        let mut builder = Builder {
            facts: Facts::default(),
            clues: Default::default(),
            texts: FxHashMap::default(),
            ids: FxHashMap::default(),
            at: u32::MAX,
        };
        builder.text("");
        builder.facts.passages = vec![Passage { span: Span { start: 0, end: u32::MAX }, kind: PassageKind::Text }];
        builder.facts.exprs = vec![Expr::Unknown, Expr::Plain, Expr::Nothing];
        builder.facts.scopes.push(Scope::default());
        let line_count = memchr::memchr_iter(b'\n', source.trim_end_matches('\n').as_bytes()).count() as u32 + 1;
        builder.facts.defs.push(Def {
            lines: (1, line_count),
            bytes: (0, source.len() as u32),
            extent: Span { start: 0, end: source.len() as u32 },
            complexity: 1,
            ..Def::default()
        });
        builder
    }

    /// What has been collected so far. Bindings and sites cannot be looked up until it is finished.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn text(&mut self, text: &str) -> Text {
        if let Some(known) = self.texts.get(text) {
            return *known;
        }
        let id = Text(self.facts.string_ends.len() as u32);
        self.facts.strings.push_str(text);
        self.facts.string_ends.push(self.facts.strings.len() as u32);
        self.texts.insert(text.into(), id);
        id
    }

    /// None if nothing has had this text yet.
    pub fn known_text(&self, text: &str) -> Option<Text> {
        self.texts.get(text).copied()
    }

    pub fn expr(&mut self, expr: Expr) -> ExprId {
        match expr {
            Expr::Unknown => ExprId(0),
            Expr::Plain => ExprId(1),
            Expr::Nothing => ExprId(2),
            _ => {
                self.facts.exprs.push(expr);
                ExprId(self.facts.exprs.len() as u32 - 1)
            }
        }
    }

    /// An expression that its own parts refer to. [`Builder::fill`] gives it its content.
    pub fn reserve(&mut self) -> ExprId {
        self.facts.exprs.push(Expr::Unknown);
        ExprId(self.facts.exprs.len() as u32 - 1)
    }

    pub fn fill(&mut self, reserved: ExprId, expr: Expr) {
        self.facts.exprs[reserved.0 as usize] = expr;
    }

    pub fn export_from(&mut self, scope: ScopeId) {
        self.facts.exports = scope;
    }

    pub fn package(&mut self, name: &str, scope: ScopeId) {
        let name = self.text(name);
        self.facts.packages.push(Package { name, scope });
    }

    pub fn extend(&mut self, extension: Extension) {
        self.facts.extensions.push(extension);
    }

    pub fn set(&mut self, key: &str, value: &str) {
        let setting = (self.text(key), self.text(value));
        self.facts.settings.push(setting);
    }

    pub fn member(&mut self, of: ExprId, name: &str) -> ExprId {
        let name = self.text(name);
        self.expr(Expr::Member { of, name, space: Space::Value })
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = Argument>) -> List {
        let start = self.facts.arguments.len() as u32;
        self.facts.arguments.extend(items);
        List { start, len: self.facts.arguments.len() as u32 - start }
    }

    pub fn union(&mut self, branches: &[ExprId]) -> ExprId {
        if let [only] = branches {
            return *only;
        }
        let branches = self.list(branches.iter().copied().map(Argument::Positional));
        self.expr(Expr::Union(branches))
    }

    pub fn scope(&mut self, parent: Option<ScopeId>, owner: DefId) -> ScopeId {
        self.facts.scopes.push(Scope { parent, owner, ..Scope::default() });
        ScopeId(self.facts.scopes.len() as u32 - 1)
    }

    pub fn wildcard(&mut self, scope: ScopeId, module: ExprId) {
        self.facts.scopes[scope.0 as usize].wildcards.push(module);
    }

    /// One that counts before those so far.
    pub fn wildcard_first(&mut self, scope: ScopeId, module: ExprId) {
        self.facts.scopes[scope.0 as usize].wildcards.insert(0, module);
    }

    /// Adds a definition. A repeated `id` gets `#2`, `#3` and so on, which line shifts do not change.
    pub fn define(&mut self, id: &str, def: Def) -> DefId {
        let id = if def.role == Role::Variable { self.text(id) } else { self.claim(id) };
        self.facts.defs.push(Def { id, ..def });
        DefId(self.facts.defs.len() as u32 - 1)
    }

    fn claim(&mut self, id: &str) -> Text {
        let plain = self.text(id);
        let claims = *self.ids.entry(plain).and_modify(|claims| *claims += 1).or_insert(1);
        if claims == 1 { plain } else { self.text(&format!("{id}#{claims}")) }
    }

    /// Variables claim their ids last, so that none takes a function's.
    fn name_variables(&mut self) {
        let taken: FxHashSet<Text> = self.ids.keys().copied().collect();
        for index in 0..self.facts.defs.len() {
            let Def { role: Role::Variable, id, .. } = self.facts.defs[index] else { continue };
            let id = [self.facts.text(id), if taken.contains(&id) { FIELD_MARK } else { "" }].concat();
            self.facts.defs[index].id = self.claim(&id);
        }
    }

    pub fn initialise(&mut self, initialiser: Initialiser) {
        self.facts.initialisers.push(initialiser);
    }

    pub fn frame(&mut self, span: Span) {
        self.facts.framing.push(span);
    }

    /// All else in the file is accounted for.
    pub fn leave_over(&mut self, passages: Vec<Passage>) {
        self.facts.passages = passages;
    }

    /// The one node for a table, queue or the like, however often the file mentions it.
    pub fn resource(
        &mut self,
        kind: NodeKind,
        id: &str,
        name: &str,
        lines: (u32, u32),
        details: &[(&str, &str)],
    ) -> DefId {
        let known = self.texts.get(id).filter(|id| self.ids.contains_key(id));
        if let Some(index) = known.and_then(|id| self.facts.defs.iter().rposition(|def| def.id == *id)) {
            return DefId(index as u32);
        }
        let details: Vec<String> = details.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let (name, signature) = (self.text(name), self.text(&details.join("\n")));
        self.define(id, Def { kind, role: Role::Resource, name, signature, lines, complexity: 1, ..Def::default() })
    }

    /// A name as seen from `scope` once all of it has run. It leaves no site.
    pub fn name(&mut self, scope: ScopeId, name: &str) -> ExprId {
        let name = self.text(name);
        self.expr(Expr::Name { scope, name, at: u32::MAX, space: Space::Value })
    }

    pub fn def_mut(&mut self, def: DefId) -> &mut Def {
        &mut self.facts.defs[def.0 as usize]
    }

    pub fn bind(&mut self, binding: Binding) {
        self.facts.bindings.push(binding);
    }

    pub fn site(&mut self, owner: DefId, kind: SiteKind, expr: ExprId, line: u32) {
        self.facts.sites.push(Site { owner, kind, expr, line, span: Span::at(self.at) });
    }

    /// In the order in which they were left.
    pub fn sites_mut(&mut self) -> &mut Vec<Site> {
        &mut self.facts.sites
    }

    /// An edge between two definitions of this file.
    pub fn edge(&mut self, from: DefId, kind: EdgeKind, to: DefId, line: u32) {
        let to = self.expr(Expr::Def(to));
        self.site(from, SiteKind::To(kind), to, line);
    }

    /// An edge to the file that provides `key`.
    pub fn edge_to_provider(&mut self, from: DefId, kind: EdgeKind, key: &str, line: u32) {
        let key = self.text(key);
        let provider = self.expr(Expr::Provider(key));
        self.site(from, SiteKind::To(kind), provider, line);
    }

    pub fn syntax_error(&mut self, line: u32) {
        self.facts.syntax_error.get_or_insert(line);
    }

    pub fn too_deep(&mut self, line: u32) {
        self.facts.too_deep.get_or_insert(line);
    }

    pub fn finish(mut self) -> Facts {
        self.at = u32::MAX;
        crate::frameworks::apply(&mut self);
        self.name_variables();
        self.close()
    }

    /// Goes on from finished facts, for what only the file's path tells.
    pub fn reopen(facts: Facts) -> Builder {
        let texts = (0..facts.string_ends.len() as u32).map(|id| (facts.text(Text(id)).into(), Text(id))).collect();
        let ids = facts.defs.iter().map(|def| (def.id, 1)).collect();
        Builder { facts, clues: Default::default(), texts, ids, at: u32::MAX }
    }

    /// For a file without a syntax tree: all its text is left over but `spans`, which are in order.
    pub fn leave_all_but(&mut self, spans: &[Span]) {
        let starts = std::iter::once(0).chain(spans.iter().map(|span| span.end));
        let ends = spans.iter().map(|span| span.start).chain([u32::MAX]);
        self.leave_over(
            starts
                .zip(ends)
                .map(|(start, end)| Passage { span: Span { start, end }, kind: PassageKind::Text })
                .collect(),
        );
    }

    pub fn close(self) -> Facts {
        let mut facts = self.facts;
        let mut bindings = std::mem::take(&mut facts.bindings);
        bindings.sort_by(|a, b| {
            a.scope.cmp(&b.scope).then_with(|| facts.text(a.name).cmp(facts.text(b.name))).then(a.at.cmp(&b.at))
        });
        let mut start = 0;
        for run in bindings.chunk_by(|a, b| a.scope == b.scope) {
            let end = start + run.len() as u32;
            facts.scopes[run[0].scope.0 as usize].bindings = (start, end);
            start = end;
        }
        facts.bindings = bindings;
        facts.sites.sort_by_key(|site| site.owner);
        facts.initialisers.sort_by_key(|it| (it.owner, it.span));
        facts.initialisers.dedup();
        facts.terms.sort_by_key(|term| term.owner);
        facts
    }
}
