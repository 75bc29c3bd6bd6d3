//! Pydantic's settings classes, each of whose fields is read from the environment.

use crate::facts::{ContractKind, NodeKind, Party};
use crate::python::literal;
use crate::tree::Node;
use crate::walk::Walker;

/// Call inside the class, after its body.
pub fn class(walker: &mut Walker, bases: &[&str], node: Node) {
    if !bases.contains(&"BaseSettings") {
        return;
    }
    let given = node.descendants().find(|it| it.first().is_some_and(|name| name.text() == "env_prefix"));
    let prefix = given.and_then(|it| literal(it.last()?)).unwrap_or_default();
    let class = walker.here.owner;
    for field in walker.facts.facts().def_ids().skip(class.0 as usize) {
        let (def, name) = (walker.def(field), walker.facts.facts().name(field));
        if (def.parent, def.kind) == (class, NodeKind::Field) && name != "model_config" {
            let (line, name) = (def.lines.0, [prefix, name].concat().to_uppercase());
            walker.facts.party(field, line, ContractKind::Env, Party::Consumes, &name);
        }
    }
}
