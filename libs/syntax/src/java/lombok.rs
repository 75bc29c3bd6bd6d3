//! The accessors and builders that Lombok generates. Each stands for its field.

use crate::facts::{Expr, ExprId, ScopeId, Strength};
use crate::tree::Node;
use crate::walk::{NOTHING, Walker, last_name};

/// `getPhone` for `get` and `phone`.
pub fn accessor(verb: &str, field: &str) -> String {
    let mut letters = field.chars();
    verb.chars().chain(letters.next().into_iter().flat_map(char::to_uppercase)).chain(letters).collect()
}

fn is_annotated(node: Node, names: &[&str]) -> bool {
    let mut annotations = node.child("modifiers").into_iter().flat_map(Node::children);
    annotations.any(|annotation| names.contains(&last_name(annotation.field_text("name"))))
}

/// Call inside the class, after its body.
pub fn generate(walker: &mut Walker, class: Node) {
    let Some(members) = walker.here.members else { return };
    let builder = is_annotated(class, &["Builder", "SuperBuilder"]).then(|| builder(walker, members));
    let declared =
        class.inside("body").flat_map(|it| it.child("field_declaration").map_or(vec![it], |_| it.children().collect()));
    for field in
        declared.filter(|it| it.is("field_declaration") && !it.child("modifiers").is_some_and(|it| it.has("static")))
    {
        let asks = |names: &[&str]| is_annotated(class, names) || is_annotated(field, names);
        let (gets, sets) = (asks(&["Data", "Getter", "Value"]), asks(&["Data", "Setter"]));
        for name in field.fields("declarator").map(|declarator| declarator.field_text("name")) {
            if !gets && !sets && builder.is_none() {
                continue;
            }
            let value = walker.type_in(field.field("type"));
            let declares = walker.bound_in(members, name).and_then(|local| local.declares);
            let mut add = |scope: ScopeId, method: &str, parameters: Vec<ExprId>, result: ExprId| {
                if walker.bound_in(scope, method).is_none() {
                    let signature = Expr::Signature { parameters: walker.list(parameters), result };
                    let signature = walker.facts.expr(signature);
                    walker.bind_symbol(scope, method, signature, Strength::Item, declares);
                }
            };
            if gets {
                let verb = if field.field_text("type") == "boolean" { "is" } else { "get" };
                add(members, &accessor(verb, name), Vec::new(), value);
            }
            if sets {
                add(members, &accessor("set", name), vec![value], NOTHING);
            }
            builder.into_iter().for_each(|(scope, whole)| add(scope, name, vec![value], whole));
        }
    }
}

/// Binds `builder()`, and gives the builder's scope and value.
fn builder(walker: &mut Walker, members: ScopeId) -> (ScopeId, ExprId) {
    let scope = walker.facts.scope(None, walker.here.owner);
    let whole = walker.facts.expr(Expr::Record(scope));
    for (scope, name, result) in
        [(members, "builder", whole), (members, "toBuilder", whole), (scope, "build", walker.here.this)]
    {
        let signature = walker.facts.expr(Expr::Signature { parameters: Default::default(), result });
        walker.bind_in(scope, name, signature, Strength::Item);
    }
    (scope, whole)
}
