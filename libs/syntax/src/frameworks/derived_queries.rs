//! Spring Data's repository methods, whose names say which fields they query: `findByLastNameStartingWith`.

use super::rows::is_among;
use crate::facts::{Builder, DefId, Expr, ExprId, Facts, Role, SiteKind, Traits, snake_case};

const VERBS: &str = "count delete exists find get query read remove search stream";
const JOINERS: &str = "and by or order";
const OPERATORS: &str = "after all asc before between case containing contains desc empty ending ends equal equals false \
    greater ignore ignoring in is less like not null starting starts than true with";

/// The fields that a method's name queries.
fn fields(method: &str) -> Vec<String> {
    let name = snake_case(method);
    let words: Vec<&str> = name.split('_').collect();
    let Some(by) = words.iter().position(|word| *word == "by").filter(|_| is_among(VERBS, words[0])) else {
        return Vec::new();
    };
    let field = |condition: &[&str]| {
        let end = condition.iter().rposition(|word| !is_among(OPERATORS, word))?;
        Some([condition[0], &crate::facts::pascal_case(&condition[1..=end].join("_"))].concat())
    };
    words[by..].split(|word| is_among(JOINERS, word)).filter_map(field).collect()
}

/// The entity of `interface Owners extends JpaRepository<Owner, Integer>`.
fn entity(facts: &Facts, interface: DefId) -> Option<ExprId> {
    facts.def(interface).bases.iter().find_map(|base| match facts.expr(*base) {
        Expr::Applied { of, arguments } if facts.last_name(of)?.ends_with("Repository") => {
            Some(facts.list(arguments).first()?.value())
        }
        _ => None,
    })
}

pub fn apply(builder: &mut Builder) {
    for method in builder.facts().def_ids() {
        let (facts, def) = (builder.facts(), builder.facts().def(method));
        let is_derived = def.role == Role::Function
            && def.traits.contains(Traits::ABSTRACT)
            && !facts.text(def.decorators).contains("Query");
        let Some(entity) = is_derived.then(|| entity(facts, def.parent)).flatten() else { continue };
        let (names, line, start) = (fields(facts.name(method)), def.lines.0, def.extent.start);
        builder.at = start;
        for name in names {
            let field = builder.member(entity, &name);
            builder.site(method, SiteKind::Use, field, line);
        }
    }
}
