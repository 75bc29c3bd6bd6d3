//! Edges to tables and columns. Each is one node for the whole source.

use sightline_syntax::PRISMA_SCHEMAS;
use sightline_syntax::facts::{
    ANY, Datum, EdgeKind, Expr, ExprId, Naming, Role, Site, Space, States, Term, Text, Traits, snake_case,
};
use sightline_syntax::frameworks::{USES_DRIZZLE, drizzle_member};

use super::{Linker, Origin};
use crate::link::lookup::Source;
use crate::link::source_file::is_prelude;
use crate::link::value::*;
use crate::model::NodeKey;

impl<'p> Linker<'p> {
    pub(super) fn tables(&mut self) {
        for (site, kind, datum) in self.facts.touches() {
            self.touch(self.origin(site), kind, datum);
        }
        if !self.evaluator.manifest.offering(USES_DRIZZLE).is_empty() {
            self.facts.sites.iter().for_each(|site| _ = self.drizzle_column(site));
        }
    }

    fn touch(&mut self, origin: Origin, kind: EdgeKind, datum: Datum) {
        if let Some(id) = datum.in_file(self.evaluator.manifest.path_of(self.here.file)).map(|datum| datum.to_string())
        {
            self.push(origin, kind, NodeKey::of(&id), true);
            self.links.externals.push(id);
        }
    }

    fn table_of(&self, class: DefRef) -> Option<&'p str> {
        let facts = self.evaluator.facts(class.file);
        facts
            .terms_of(class.def)
            .iter()
            .find_map(|term| if let States::Table { name, .. } = term.states { Some(facts.text(name)) } else { None })
    }

    /// Maps the fields of a model to their columns, with those that it inherits from classes that have no table.
    pub(super) fn model(&mut self, class: ExprId, table: Text, naming: Option<Naming>) {
        let Some(model) = self.values(class).iter().find_map(|value| value.callable()) else { return };
        let ancestry = self.evaluator.ancestry(model);
        let holders: Vec<&DefRef> = ancestry
            .classes
            .iter()
            .filter(|it| **it == model || !is_prelude(it.file) && self.table_of(**it).is_none())
            .collect();
        for class in holders {
            for field in self.evaluator.members_in(class.file, self.evaluator.def(*class).scope) {
                if let Some(column) = self.column_of(*class, field, naming).filter(|column| !column.is_empty()) {
                    let origin = Origin::new(field, self.evaluator.def(field).lines.0);
                    self.touch(origin, EdgeKind::MapsTo, Datum::column(self.facts.text(table), &column));
                }
            }
        }
    }

    fn column_of(&mut self, class: DefRef, field: DefRef, naming: Option<Naming>) -> Option<String> {
        let (facts, def, name) =
            (self.evaluator.facts(field.file), self.evaluator.def(field), self.evaluator.name_of(field));
        let stated = facts
            .terms_of(field.def)
            .iter()
            .rev()
            .find_map(|term| if let States::Column { name } = term.states { Some(name) } else { None });
        if let Some(name) = stated {
            return Some(facts.text(name).to_owned());
        }
        let is_stored = def.role == Role::Variable || def.traits.contains(Traits::PROPERTY) && def.returns.is_empty();
        let is_constant =
            facts.text(def.signature).contains("static ") || name.starts_with('_') || name == "model_config";
        let naming = naming.filter(|_| is_stored && !is_constant)?;
        self.evaluator.refuel();
        let values =
            self.evaluator.member_value(class.file, Value::Instance(class, FrameId::default()), name, Space::Value);
        let is_relation = |value: &Value| match *value {
            Value::Instance(other, _) => {
                self.table_of(other).is_some() || is_prelude(other.file) && self.evaluator.def(other).generics > 0
            }
            other => matches!(other, Value::Collection(_)),
        };
        (!values.unwrap_or_default().iter().any(is_relation))
            .then(|| if naming == Naming::Same { name.to_owned() } else { snake_case(name) })
    }

    pub(super) fn query(&mut self, term: &Term, model: Text, writes: bool, is_certain: bool) {
        let (model, kind) = (self.facts.text(model), if writes { EdgeKind::Writes } else { EdgeKind::Reads });
        let origin = Origin { offset: Some(term.at), ..Origin::new(self.here.def(term.owner), term.line) };
        let schemas = self.evaluator.manifest.offering(PRISMA_SCHEMAS);
        let classes = schemas
            .iter()
            .flat_map(|file| self.evaluator.facts(*file).def_ids().map(|def| DefRef { file: *file, def }));
        let mut named = classes.filter(|class| self.evaluator.name_of(*class).eq_ignore_ascii_case(model));
        match named.find_map(|class| Some((class, self.table_of(class)?))) {
            Some((class, table)) => {
                self.edge(origin, kind, class);
                self.touch(origin, kind, Datum::table(table));
            }
            None if is_certain && schemas.is_empty() => {
                [Datum::table(model), Datum::column(model, ANY)]
                    .into_iter()
                    .for_each(|datum| self.touch(origin, kind, datum));
            }
            None => {}
        }
    }

    /// `users.fullName`, where `users` holds a Drizzle table.
    fn drizzle_column(&mut self, site: &Site) -> Option<()> {
        let Expr::Member { of, name, .. } = self.facts.expr(site.expr) else { return None };
        self.evaluator.refuel();
        let datum = self.evaluator.sources(self.here, of).into_iter().find_map(|source| match source {
            Source::Written(context, table) => {
                drizzle_member(self.evaluator.facts(context.file), table, self.facts.text(name))
            }
            _ => None,
        })?;
        self.touch(self.origin(site), EdgeKind::Reads, datum);
        Some(())
    }
}
