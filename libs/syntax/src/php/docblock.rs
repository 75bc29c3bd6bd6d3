//! The types in `/** … */`. Their names leave no site, as no code breaks with them.

use super::declarations::{class_named, members, named_type};
use crate::facts::{Expr, ExprId, NodeKind, Span, Strength};
use crate::frameworks::rows::is_among;
use crate::tree::Node;
use crate::walk::{NOTHING, PLAIN, UNKNOWN, Walker};

const MAX_NESTING: u32 = 8;
const SCALARS: &str = "int integer string bool boolean float double resource true scalar numeric";
const ARRAYS: &str = "array list iterable non-empty-array non-empty-list";

#[derive(Clone, Copy)]
pub struct Docblock<'a>(&'a str);

impl<'a> Docblock<'a> {
    pub fn above(node: Node<'a>) -> Docblock<'a> {
        let before = node.source().get(..node.start() as usize).unwrap_or_default().trim_end();
        let comment = before.strip_suffix("*/").and_then(|before| before.get(before.rfind("/*")? + 2..));
        Docblock(comment.unwrap_or_default())
    }

    /// What follows each `@name`. Those for PHPStan and Psalm are the more exact, and come first.
    pub fn tags(self, name: &'static str) -> impl Iterator<Item = &'a str> {
        ["phpstan-", "psalm-", ""].into_iter().flat_map(move |tool| {
            self.0.split('@').skip(1).filter_map(move |tag| {
                let rest = tag.strip_prefix(tool)?.strip_prefix(name)?;
                let rest =
                    ["-read", "-write", "-covariant"].iter().find_map(|it| rest.strip_prefix(it)).unwrap_or(rest);
                (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
            })
        })
    }

    /// The type that starts `text`, and the rest.
    pub fn read(walker: &mut Walker, text: &'a str) -> (ExprId, &'a str) {
        let mut reader = Reader { rest: text, depth: 0 };
        (walker.quietly(|walker| reader.union(walker)), reader.rest.trim_start())
    }

    /// The variable that starts `text`, without its `$`.
    pub fn variable(text: &str) -> Option<&str> {
        text.trim_start_matches(['&', '.']).strip_prefix('$')?.split(|it| !is_letter(it)).next()
    }

    /// The type under `tag` for `variable`, or for anything if that is empty. With none, it is `declared`.
    pub fn refine(
        self,
        walker: &mut Walker,
        tag: &'static str,
        variable: &str,
        declared: Option<ExprId>,
    ) -> Option<ExprId> {
        let found = self.tags(tag).filter(|text| text.contains(variable)).find_map(|text| {
            let (value, rest) = Docblock::read(walker, text);
            (variable.is_empty() || Docblock::variable(rest) == Some(variable)).then_some(value)
        });
        match (found.filter(|it| *it != UNKNOWN), declared) {
            // An alias that only a checker knows must not hide the declared class.
            (Some(found), Some(declared))
                if matches!(walker.expr(found), Expr::InstanceOf(_)) && !walker.is_inert(declared) =>
            {
                Some(walker.facts.union(&[found, declared]))
            }
            (Some(_), Some(PLAIN)) => declared,
            (found, _) => found.or(declared),
        }
    }

    /// Binds each `@template` as a type parameter of the current definition.
    pub fn bind_templates(self, walker: &mut Walker) {
        for text in self.tags("template") {
            let (name, rest) = text.split_at(text.find(|it| !is_letter(it)).unwrap_or(text.len()));
            let bound = rest.strip_prefix(" of ").map_or(UNKNOWN, |bound| Docblock::read(walker, bound).0);
            let (of, index) = (walker.facts.expr(Expr::Def(walker.here.owner)), walker.owner().generics);
            let value = walker.facts.expr(Expr::Generic { of, index, bound });
            walker.bind_in(walker.here.scope, name, value, Strength::Type);
            walker.owner().generics += 1;
        }
    }

    /// What `@extends Base<…>` or `@implements Base<…>` gives to `base`.
    pub fn base_arguments(self, walker: &mut Walker, base: &str) -> Vec<ExprId> {
        let mut tags = self.tags("extends").chain(self.tags("implements"));
        let rest = tags.find_map(|it| it.strip_prefix(base)?.strip_prefix('<'));
        rest.map(|rest| walker.quietly(|walker| Reader { rest, depth: 0 }.list(walker, '>'))).unwrap_or_default()
    }

    /// Declares each `@property` and `@method` of the class `node`.
    pub fn declare_members(self, walker: &mut Walker, node: Node) {
        let Some(scope) = members(walker) else { return };
        let line_of = |walker: &Walker, text: &str| walker.span_of(text.lines().next().unwrap_or_default());
        for text in self.tags("property") {
            let (value, rest) = Docblock::read(walker, text);
            let name = Docblock::variable(rest).filter(|name| walker.bound_in(scope, name).is_none());
            if let Some((name, span)) = name.zip(line_of(walker, text)) {
                walker.declaring_part(node, span, NodeKind::Field, |walker| walker.variable(name, value, 0));
            }
        }
        for text in self.tags("method") {
            let (result, rest) = Docblock::read(walker, text.strip_prefix("static ").unwrap_or(text));
            let name =
                rest.split_once('(').map(|(name, _)| name).filter(|it| !it.is_empty() && it.chars().all(is_letter));
            if let Some(name) = name.filter(|name| walker.bound_in(scope, name).is_none()) {
                let span: Span = line_of(walker, text).unwrap_or_default();
                let value = walker.facts.expr(Expr::Signature { parameters: Default::default(), result });
                walker.declaring_part(node, span, NodeKind::Field, |walker| walker.item_symbol(name, value));
            }
        }
    }
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

struct Reader<'a> {
    rest: &'a str,
    depth: u32,
}

impl Reader<'_> {
    fn eat(&mut self, mark: &str) -> bool {
        self.rest.trim_start_matches(' ').strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn union(&mut self, walker: &mut Walker) -> ExprId {
        if self.depth == MAX_NESTING {
            return UNKNOWN;
        }
        self.depth += 1;
        let mut branches = vec![self.one(walker)];
        while self.eat("|") || !self.rest.starts_with(" &$") && self.eat("&") {
            branches.push(self.one(walker));
        }
        self.depth -= 1;
        branches.retain(|branch| *branch != NOTHING);
        if branches.is_empty() { NOTHING } else { walker.facts.union(&branches) }
    }

    fn list(&mut self, walker: &mut Walker, end: char) -> Vec<ExprId> {
        let mut items = Vec::new();
        while !self.rest.starts_with(end) && (items.is_empty() || self.eat(",")) {
            items.push(self.union(walker));
            self.rest = self.rest.trim_start_matches(|it: char| is_letter(it) || " $.=*".contains(it));
        }
        self.rest = self.rest.strip_prefix(end).unwrap_or(self.rest);
        items
    }

    fn one(&mut self, walker: &mut Walker) -> ExprId {
        self.eat("?");
        let mut value =
            if self.eat("(") { self.list(walker, ')').pop().unwrap_or_default() } else { self.named(walker) };
        while let Some(rest) = self.rest.strip_prefix("[]") {
            (self.rest, value) = (rest, walker.array_of(value));
        }
        value
    }

    fn named(&mut self, walker: &mut Walker) -> ExprId {
        let text = self.rest.trim_start_matches(' ');
        let length =
            if text.starts_with("$this") { Some(5) } else { text.find(|it| !is_letter(it) && !"\\-".contains(it)) };
        let (name, rest) = text.split_at(length.unwrap_or(text.len()));
        self.rest = rest;
        if rest.starts_with('{') {
            let mut depth = 0;
            let end = rest.find(|letter| {
                depth += i32::from(letter == '{') - i32::from(letter == '}');
                depth == 0
            });
            self.rest = end.map_or("", |end| &rest[end + 1..]);
            return UNKNOWN;
        }
        if matches!(name, "callable" | "Closure" | "\\Closure") && rest.starts_with('(') && self.eat("(") {
            let parameters = self.list(walker, ')');
            let result = if self.eat(":") { self.union(walker) } else { UNKNOWN };
            let signature = Expr::Signature { parameters: walker.list(parameters), result };
            return walker.facts.expr(signature);
        }
        let mut arguments = if rest.starts_with('<') && self.eat("<") { self.list(walker, '>') } else { Vec::new() };
        // The keys of a collection are seldom of interest, and are often left out.
        let is_keyed = is_among(ARRAYS, name)
            || ["Collection", "Iterator", "Generator", "Traversable", "Paginator"].iter().any(|it| name.ends_with(it));
        match (name, arguments.last().copied()) {
            ("null" | "void" | "false" | "never", _) => NOTHING,
            ("class-string", Some(instance)) => walker.facts.expr(Expr::TypeOf(instance)),
            (_, Some(item)) if is_among(ARRAYS, name) => walker.array_of(item),
            _ if is_among(SCALARS, name) => PLAIN,
            ("self", _) => {
                let class = class_named(walker, name);
                walker.instance(class, arguments)
            }
            _ if !name.contains(char::is_uppercase) && !matches!(name, "static" | "$this") => UNKNOWN,
            (_, item) => {
                if is_keyed && arguments.len() == 1 {
                    arguments.extend(item);
                }
                named_type(walker, name, arguments)
            }
        }
    }
}
