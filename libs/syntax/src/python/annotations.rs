//! Type annotations. They are read from their text, so that quoted ones need no second parser.

use super::walker::{Walker, last_name};
use crate::facts::{Argument, Expr, ExprId, SiteKind, Traits};
use crate::tree::Node;

/// Longer annotations are taken as unknown, which bounds the recursion.
const MAX_BYTES: usize = 1000;

impl<'a> Walker<'a> {
    /// The values of an annotation, on whose classes the owner is recorded to depend.
    pub fn mentioned_type(&mut self, annotation: Node<'a>) -> ExprId {
        let values = self.annotation(annotation.text(), u32::MAX);
        self.site(SiteKind::Mention, values, annotation);
        values
    }

    /// What a variable annotated with `text` may hold.
    pub fn annotation(&mut self, text: &str, at: u32) -> ExprId {
        if let [_, _, ..] = split(bare(text), '|')[..] {
            return self.either(&split(bare(text), '|'), at);
        }
        let (head, arguments) = head_and_arguments(text);
        let mut argument =
            |index: usize| arguments.get(index).map(|text| self.annotation(text, at)).unwrap_or_default();
        let expr = match last_name(head) {
            "" if arguments.len() > 1 => return self.either(&arguments, at),
            "Optional" | "Union" => return self.either(&arguments, at),
            "Annotated" | "Final" | "ClassVar" | "Required" | "NotRequired" | "Awaitable" | "Mapped" | "InitVar" => {
                return argument(0);
            }
            "Coroutine" => return argument(2),
            "None" | "NoReturn" | "Never" => Expr::Nothing,
            "" | "Any" | "object" | "TypeAlias" => Expr::Unknown,
            "str" | "int" | "float" | "bool" | "bytes" | "complex" | "Literal" | "LiteralString" | "AnyStr" => {
                Expr::Plain
            }
            "type" | "Type" => Expr::TypeOf(argument(0)),
            "Callable" => Expr::Returning(argument(1)),
            "tuple" | "Tuple" if arguments.len() > 1 && arguments[1] != "..." => {
                let items: Vec<Argument> =
                    (0..arguments.len()).map(|index| Argument::Positional(argument(index))).collect();
                Expr::Sequence(self.facts.list(items))
            }
            "list" | "List" | "set" | "Set" | "frozenset" | "FrozenSet" | "tuple" | "Tuple" | "deque" | "Deque"
            | "Sequence" | "MutableSequence" | "Collection" | "Iterable" | "Iterator" | "Generator"
            | "AsyncIterable" | "AsyncIterator" | "AsyncGenerator" => Expr::Many(argument(0)),
            "dict" | "Dict" | "defaultdict" | "DefaultDict" | "OrderedDict" | "Mapping" | "MutableMapping" => {
                Expr::ManyByKey { key: argument(0), value: argument(1) }
            }
            "Self" => {
                let method = self
                    .places()
                    .map(|place| place.owner)
                    .find(|owner| self.facts.facts().def(*owner).traits.has(Traits::METHOD));
                method.map_or(Expr::Unknown, |method| Expr::InstanceOf(self.facts.expr(Expr::Receiver(method))))
            }
            _ => Expr::InstanceOf(self.dotted(head, at)),
        };
        self.facts.expr(expr)
    }

    /// The type itself, as an alias for it would hold.
    pub fn type_expression(&mut self, text: &str, at: u32) -> ExprId {
        let values = self.annotation(text, at);
        match self.facts.facts().expr(values) {
            Expr::InstanceOf(class) => class,
            _ => self.facts.expr(Expr::TypeOf(values)),
        }
    }

    fn either(&mut self, alternatives: &[&str], at: u32) -> ExprId {
        let branches: Vec<ExprId> = alternatives.iter().map(|text| self.annotation(text, at)).collect();
        self.facts.union(&branches)
    }

    fn dotted(&mut self, text: &str, at: u32) -> ExprId {
        if !text.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter)) {
            return ExprId::default();
        }
        let mut names = text.split('.');
        let first = self.name(names.next().unwrap_or_default(), at);
        names.fold(first, |of, name| self.facts.member(of, name))
    }
}

fn bare(text: &str) -> &str {
    let text = text.trim();
    let unquoted = ['"', '\'']
        .iter()
        .find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote).filter(|inner| !inner.contains(*quote)));
    if text.len() > MAX_BYTES { "" } else { unquoted.map_or(text, str::trim) }
}

/// `a.B[x, y]` gives `a.B` with `x` and `y`. Brackets alone give an empty head, unless they only group.
fn head_and_arguments(text: &str) -> (&str, Vec<&str>) {
    let text = bare(text);
    if let Some(inner) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        let parts = split(inner, ',');
        return if parts.len() > 1 { ("", parts) } else { ("Union", parts) };
    }
    match text.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
        Some((head, arguments)) => (head.trim(), split(arguments, ',')),
        None => (text, Vec::new()),
    }
}

/// Splits at each `separator` outside brackets and quotes.
fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let at_top_level = |letter: char| {
        match letter {
            '"' | '\'' => quoted = !quoted,
            '[' | '(' => depth += 1,
            ']' | ')' => depth -= 1,
            _ => {}
        }
        letter == separator && depth == 0 && !quoted
    };
    text.split(at_top_level).map(str::trim).filter(|part| !part.is_empty()).collect()
}
