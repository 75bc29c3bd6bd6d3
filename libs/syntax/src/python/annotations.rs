//! Type annotations. They are read from their text, so that quoted ones need no second parser.

use super::last_name;
use crate::facts::{Argument, Expr, ExprId, Space};
use crate::tree::Node;
use crate::walk::{UNKNOWN, Walker};

/// Longer annotations are taken as unknown, which bounds the recursion.
const MAX_BYTES: usize = 1000;

/// Names from `typing` and `builtins` that take type arguments, so that `Name[…]` outside an annotation is a type too.
const GENERIC: &str = "Annotated Callable Dict Iterable List Literal Mapping Optional Sequence Set Tuple Type Union dict \
    frozenset list set tuple type";

pub fn is_type(node: Node) -> bool {
    node.is("subscript") && GENERIC.split(' ').any(|name| name == last_name(node.field_text("value")))
}

/// The values of an annotation.
pub fn read(walker: &mut Walker, annotation: Node) -> ExprId {
    let values = values(walker, annotation.text(), annotation.start());
    remarks(walker, annotation);
    values
}

/// Walks what an annotation holds besides types, such as `Depends(user)` or `Literal[Kind.OPEN]`.
fn remarks(walker: &mut Walker, node: Node) {
    for child in node.children() {
        match child.kind() {
            "call" | "lambda" => _ = walker.walk(child),
            "identifier" | "attribute" if !walker.is_read(child) => _ = walker.walk(child),
            "identifier" | "attribute" | "string" => {}
            _ => remarks(walker, child),
        }
    }
}

/// What a variable annotated with `text` may hold.
pub fn values(walker: &mut Walker, text: &str, at: u32) -> ExprId {
    if let alternatives @ [_, _, ..] = &split(bare(text), '|')[..] {
        return either(walker, alternatives, at);
    }
    let (head, arguments) = head_and_arguments(text);
    let (class, name) = (dotted(walker, head, at), last_name(head));
    let types = match name {
        "" if arguments.len() > 1 => return either(walker, &arguments, at),
        "Optional" | "Union" => return either(walker, &arguments, at),
        "Literal" => &[][..],
        "Annotated" => &arguments[..arguments.len().min(1)],
        _ => &arguments[..],
    };
    let types: Vec<ExprId> = types.iter().map(|text| values(walker, text, at)).collect();
    let argument = |index: usize| types.get(index).copied().unwrap_or_default();
    let expr = match name {
        "Annotated" | "Final" | "ClassVar" | "Required" | "NotRequired" | "Awaitable" | "Mapped" | "InitVar"
        | "Unpack" => {
            return argument(0);
        }
        "Coroutine" => return argument(2),
        "Self" => return walker.own_type(walker.line_at(at)),
        "None" | "NoReturn" | "Never" => Expr::Nothing,
        "" | "Any" | "object" | "TypeAlias" => Expr::Unknown,
        "str" | "int" | "float" | "bool" | "bytes" | "complex" | "Literal" | "LiteralString" | "AnyStr" => Expr::Plain,
        "type" | "Type" => Expr::TypeOf(argument(0)),
        "Callable" => Expr::Returning(argument(1)),
        "tuple" | "Tuple" if arguments.len() > 1 && arguments[1] != "..." => {
            Expr::Sequence(walker.facts.list(types.into_iter().map(Argument::Positional)))
        }
        "list" | "List" | "set" | "Set" | "frozenset" | "FrozenSet" | "tuple" | "Tuple" | "deque" | "Deque"
        | "Sequence" | "MutableSequence" | "Collection" | "Iterable" | "Iterator" | "Generator" | "AsyncIterable"
        | "AsyncIterator" | "AsyncGenerator" => Expr::Many(argument(0)),
        "dict" | "Dict" | "defaultdict" | "DefaultDict" | "OrderedDict" | "Mapping" | "MutableMapping" => {
            Expr::ManyByKey { key: argument(0), value: argument(1) }
        }
        _ if class == UNKNOWN => Expr::Unknown,
        _ => return walker.instance(class, types),
    };
    walker.facts.expr(expr)
}

fn either(walker: &mut Walker, alternatives: &[&str], at: u32) -> ExprId {
    let branches: Vec<ExprId> = alternatives.iter().map(|text| values(walker, text, at)).collect();
    walker.facts.union(&branches)
}

/// What a dotted name means. Anything else is unknown.
pub fn dotted(walker: &mut Walker, text: &str, at: u32) -> ExprId {
    let is_dotted = text.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter));
    if is_dotted && !matches!(text, "" | "..." | "None") { walker.dotted(Space::Value, text, at) } else { UNKNOWN }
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
