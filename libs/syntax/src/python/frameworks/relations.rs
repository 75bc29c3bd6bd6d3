//! The members that Django's and SQLAlchemy's relations and managers give to models.

use crate::facts::{Expr, ExprId, ExtensionKind, Strength};
use crate::python::rules::MODEL;
use crate::python::{annotations, in_class, last_name, literal};
use crate::tree::Node;
use crate::walk::{PLAIN, Walker};

fn keyword<'a>(call: Node<'a>, name: &str) -> Option<Node<'a>> {
    call.inside("arguments").find(|argument| argument.field_text("name") == name)?.field("value")
}

/// The name and the class of the model that a relation leads to.
fn target<'a>(walker: &mut Walker, call: Node<'a>) -> Option<(&'a str, ExprId)> {
    let written = keyword(call, "to").or(call.inside("arguments").next())?;
    match literal(written).map(last_name) {
        Some("self") => Some(("", walker.facts.expr(Expr::Def(walker.here.owner)))),
        Some(name) => {
            // The model need not be imported, or be in this file.
            let first = walker.facts.name(Default::default(), name);
            let second = walker.quietly(|walker| walker.import(&[MODEL, name].concat(), name));
            let class = walker.facts.expr(Expr::Otherwise { first, second });
            Some((name, walker.refer(class, name)))
        }
        None => Some((last_name(written.text()), annotations::dotted(walker, written.text(), written.start()))),
    }
}

fn manager_of(walker: &mut Walker, model: ExprId) -> ExprId {
    let manager = walker.import("django.db.models", "Manager");
    walker.instance(manager, vec![model])
}

/// What reading a class's attribute gives, if it is assigned a relation or a manager.
pub fn related(walker: &mut Walker, name: Node, call: Node) -> Option<ExprId> {
    let maker = last_name(call.field_text("function"));
    if !in_class(walker) || !name.is("identifier") {
        return None;
    }
    if maker.ends_with("Manager") && name.text().ends_with("objects") || maker == "as_manager" {
        let written = call.field_text("function").trim_end_matches(".as_manager");
        let (own, standard) =
            (annotations::dotted(walker, written, call.start()), manager_of(walker, walker.here.this));
        let own = walker.instance(own, Vec::new());
        return Some(walker.facts.union(&[own, standard]));
    }
    if !matches!(maker, "ForeignKey" | "OneToOneField" | "ManyToManyField" | "relationship") {
        return None;
    }
    let (_, class) = target(walker, call)?;
    let model = walker.instance(class, Vec::new());
    Some(match maker {
        "ManyToManyField" => manager_of(walker, model),
        // Whether it holds one or many depends on the tables' keys.
        "relationship" => {
            let many = walker.facts.expr(Expr::Many(model));
            walker.facts.union(&[model, many])
        }
        _ => model,
    })
}

/// Binds `project_id` beside a foreign key, and `check_set` on the model at its other end.
pub fn accessors(walker: &mut Walker, name: Node, call: Node) {
    let maker = last_name(call.field_text("function"));
    if !in_class(walker) || !matches!(maker, "ForeignKey" | "OneToOneField" | "ManyToManyField") {
        return;
    }
    let (scope, own) = (walker.here.scope, walker.facts.expr(Expr::Def(walker.here.owner)));
    if maker != "ManyToManyField" {
        let field = walker.bound_in(scope, name.text()).and_then(|local| local.declares);
        walker.bind_symbol(scope, &[name.text(), "_id"].concat(), PLAIN, Strength::Declared, field);
    }
    let own_name = walker.facts.facts().name(walker.here.owner).to_owned();
    let Some((other, class)) = target(walker, call) else { return };
    let (model, is_single) = (walker.instance(own, Vec::new()), maker == "OneToOneField");
    let usual = own_name.to_lowercase() + if is_single { "" } else { "_set" };
    let accessor = keyword(call, "related_name").and_then(literal).map_or(usual, str::to_owned);
    let (members, value) =
        (walker.facts.scope(None, walker.here.owner), if is_single { model } else { manager_of(walker, model) });
    walker.bind_in(members, &accessor, value, Strength::Declared);
    walker.extend(ExtensionKind::Members, if other.is_empty() { &own_name } else { other }, class, members, None);
}
