//! Expressions, and the statements that declare variables.

use crate::facts::{Argument, Expr, ExprId, NodeKind, Space, Strength};
use crate::tree::Node;
use crate::walk::{Function, NOTHING, UNKNOWN, Walker};

pub fn visit(walker: &mut Walker, node: Node, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "selector_expression" => {
            let operand = walker.field(node, "operand");
            walker.member(operand, node.field_text("field"))
        }
        "call_expression" => call(walker, node, node.field("function")?),
        "composite_literal" => {
            let written = node.field("type")?;
            let declared = walker.read_type(written);
            let contents = |walker: &mut Walker| walker.optional(node.field("body"), declared);
            match (written.kind(), walker.expr(declared)) {
                (
                    "type_identifier" | "qualified_type" | "generic_type",
                    Expr::InstanceOf(of) | Expr::Applied { of, .. },
                ) => walker.call_with(node, node, of, |walker, _| vec![Argument::Positional(contents(walker))]),
                _ => contents(walker),
            };
            declared
        }
        "expression_list" if node.children().count() == 1 => walker.expecting(node.first()?, expected),
        "literal_value" => literal(walker, node, expected),
        "assignment_statement" => {
            for target in node.inside("left") {
                let target = walker.walk(target);
                if node.field_text("operator") == "=" {
                    walker.written(target)
                } else {
                    walker.updated(target)
                };
            }
            walker.field(node, "right");
            NOTHING
        }
        "inc_statement" | "dec_statement" => walker.increment(node),
        "func_literal" => walker.lambda(Function::new(node), UNKNOWN),
        "index_expression" => {
            let (of, key) = (walker.field(node, "operand"), walker.field(node, "index"));
            walker.facts.expr(Expr::Index { of, key })
        }
        "slice_expression" => {
            ["start", "end", "capacity"].into_iter().for_each(|bound| _ = walker.field(node, bound));
            walker.field(node, "operand")
        }
        "unary_expression" => {
            let operand = walker.field(node, "operand");
            if node.field_text("operator") == "<-" { walker.element(operand) } else { operand }
        }
        "type_conversion_expression" if let Some(generic) = node.field("type").filter(|it| it.is("generic_type")) => {
            // The grammar cannot tell `f[T](x)` from a conversion.
            let callee = walker.dotted(Space::Value, generic.field_text("type"), node.start());
            walker.call_with(node, node, callee, |walker, _| vec![Argument::Positional(walker.field(node, "operand"))])
        }
        "type_assertion_expression" | "type_conversion_expression" => {
            walker.field(node, "operand");
            walker.declared(node.field("type"))?
        }
        "short_var_declaration" | "receive_statement" => {
            declare(walker, node, node.inside("left").collect(), node.field("right"))
        }
        "var_spec" | "const_spec" => declare(walker, node, node.fields("name").collect(), node.field("value")),
        "range_clause" => {
            let whole = walker.field(node, "right");
            let parts = [walker.member(whole, "__key"), walker.element(whole)];
            node.inside("left").zip(parts).for_each(|(name, part)| _ = walker.variable(name.text(), part, node.end()));
            NOTHING
        }
        "type_switch_statement" => type_switch(walker, node),
        _ => return None,
    })
}

/// The entries of a composite literal of the type `whole`. A key is a struct's field, or else a value.
fn literal(walker: &mut Walker, node: Node, whole: ExprId) -> ExprId {
    let mut entries = Vec::new();
    for entry in node.children() {
        let key = entry.field("key").and_then(Node::first);
        entries.push(match key {
            Some(key) if key.is("identifier") => {
                let field = walker.member_or_name(whole, key);
                walker.written(field);
                walker.key(key.text())
            }
            _ => walker.optional(key, UNKNOWN),
        });
        let value = entry.field("value").unwrap_or(entry).first();
        let expected = if value.is_some_and(|it| it.is("literal_value")) { walker.element(whole) } else { UNKNOWN };
        entries.push(walker.optional(value, expected));
    }
    walker.mapping(entries)
}

/// Whether `text` starts with a call of `new` that is given a value, as Go allows from 1.26.
fn is_new_of_value(text: &str) -> bool {
    let Some(given) = text.strip_prefix("new(") else { return false };
    let rest = given.trim_start_matches(|letter: char| letter.is_alphanumeric() || "_.".contains(letter));
    let is_type = ["chan", "func", "interface", "struct"].contains(&&given[..given.len() - rest.len()]);
    given.starts_with(|letter: char| letter.is_ascii_digit() || "\"`'!-".contains(letter))
        || !is_type && rest.starts_with(['(', '{', ' '])
}

/// The grammar takes only a type after `new`, so it must see another name.
pub fn mask(source: &str) -> Option<Vec<u8>> {
    let mut masked = None;
    for (start, _) in source.match_indices("new(").filter(|(start, _)| is_new_of_value(&source[*start..])) {
        masked.get_or_insert_with(|| source.as_bytes().to_vec())[start] = b'N';
    }
    masked
}

fn call(walker: &mut Walker, node: Node, function: Node) -> ExprId {
    let mut arguments = node.inside("arguments");
    match function.text() {
        "new" if is_new_of_value(node.text()) => walker.optional(arguments.next(), UNKNOWN),
        "make" | "new" => {
            let made = walker.declared(arguments.next());
            arguments.for_each(|size| _ = walker.walk(size));
            made.unwrap_or_default()
        }
        "append" => arguments.map(|argument| walker.walk(argument)).reduce(|slice, _| slice).unwrap_or_default(),
        // It gives a function with the result of the one that it is given.
        "sync.OnceValue" | "sync.OnceValues" => walker.optional(arguments.next(), UNKNOWN),
        // `(*T)(value)` converts a pointer, and makes no `T`.
        _ if let Some(pointer) = function
            .first()
            .filter(|it| function.is("parenthesized_expression") && it.field_text("operator") == "*") =>
        {
            walker.field(node, "arguments");
            walker.declared(pointer.field("operand")).unwrap_or_default()
        }
        _ => {
            let callee = walker.walk(function);
            walker.call(
                node,
                function.field("field").unwrap_or(node),
                callee,
                node.field("arguments"),
                node.field("type_arguments"),
            )
        }
    }
}

fn declare(walker: &mut Walker, node: Node, names: Vec<Node>, right: Option<Node>) -> ExprId {
    let declared = walker.declared(node.field("type"));
    let written: Vec<Node> = right
        .into_iter()
        .flat_map(|it| if it.is("expression_list") { it.children().collect() } else { vec![it] })
        .collect();
    if let ([name], [function]) = (&names[..], &written[..])
        && function.is("func_literal")
    {
        let value = walker.function(Function { outer: node, name: name.text(), ..Function::new(*function) }, |_| {});
        match walker.here.is_public {
            true => walker.bind(name.text(), value, Strength::Item),
            false => _ = walker.variable(name.text(), value, node.end()),
        }
        return NOTHING;
    }
    let values: Vec<ExprId> = written.iter().map(|value| walker.walk(*value)).collect();
    let is_unpacked = names.len() > 1 && matches!(written[..], [only] if only.is("call_expression"));
    for (position, name) in names.iter().enumerate().filter(|(_, name)| name.text() != "_") {
        let value = if is_unpacked {
            walker.item(values[0], position)
        } else {
            values.get(position).copied().unwrap_or_default()
        };
        let value = walker.typed(declared, node.field("type"), value);
        let kind = if node.is("const_spec") { NodeKind::Constant } else { NodeKind::Variable };
        walker.declaring(node, kind, |walker| walker.variable(name.text(), value, node.end()));
    }
    NOTHING
}

fn type_switch(walker: &mut Walker, node: Node) -> ExprId {
    walker.field(node, "initializer");
    let value = walker.field(node, "value");
    for case in node.children().filter(|case| case.kind().ends_with("_case")) {
        let types: Vec<ExprId> = case.fields("type").filter_map(|written| walker.declared(Some(written))).collect();
        walker.block(|walker| {
            walker.pattern(node.inside("alias").next(), if let [only] = types[..] { only } else { value });
            walker.walk(case);
        });
    }
    NOTHING
}
