//! The tables and columns of Django's and SQLAlchemy's models.

use crate::facts::{APPLICATION, Datum, EdgeKind, NodeKind};
use crate::python::walker::{Walker, last_name, literal};
use crate::tree::Node;

impl<'a> Walker<'a> {
    /// A class attribute that names its table or template.
    pub(super) fn table_mapping(&mut self, target: Node<'a>, value: Node<'a>) {
        let Some(name) = literal(value).filter(|_| self.here.is_class) else { return };
        let (here, line) = (self.here.owner, target.line());
        let model = match target.text() {
            "template_name" => return self.renders(name, line),
            "__tablename__" => here,
            "db_table" if self.here.prefix.ends_with("::Meta::") => self.owner().parent,
            "db_table" => here,
            _ => return,
        };
        self.frameworks.tables.insert(model, name);
        let table = self.facts.table(name, target.lines());
        self.facts.def_mut(model).kind = NodeKind::Model;
        self.facts.edge(model, EdgeKind::MapsTo, table, line);
        if target.text() == "__tablename__" {
            let (class, lines) = (self.owner().name, self.owner().lines);
            let class = self.facts.facts().text(class).to_owned();
            let twin =
                self.facts.resource(NodeKind::Model, &format!("model::{class}"), &class, lines, &[("table", name)]);
            self.facts.edge(twin, EdgeKind::MapsTo, table, line);
        }
    }

    pub(super) fn model_field(&mut self, target: Node<'a>, value: Node<'a>) {
        let (maker, name) = (value.field_text("function"), target.text());
        let arguments = || value.field("arguments").into_iter().flat_map(Node::children);
        let renamed = || {
            arguments()
                .find(|argument| argument.field_text("name") == "db_column")
                .and_then(|argument| literal(argument.field("value")?))
        };
        let column = match maker.strip_prefix("models.") {
            _ if !self.here.is_class => return,
            _ if matches!(last_name(maker), "Column" | "mapped_column") => {
                arguments().next().and_then(literal).unwrap_or(name).to_owned()
            }
            Some("ForeignKey" | "OneToOneField") => renamed().map_or_else(|| format!("{name}_id"), str::to_owned),
            Some(field) if field.ends_with("Field") && field != "ManyToManyField" => {
                renamed().unwrap_or(name).to_owned()
            }
            _ => return,
        };
        if maker.starts_with("models.") {
            self.owner().kind = NodeKind::Model;
        }
        self.frameworks.columns.entry(self.here.owner).or_default().push((column, target.line()));
    }

    /// Call inside the class, after its body.
    pub(super) fn finish_model(&mut self, class: &str) {
        let model = self.here.owner;
        let columns = self.frameworks.columns.remove(&model).unwrap_or_default();
        if let Some(table) = self.frameworks.tables.get(&model) {
            columns.iter().for_each(|(column, line)| _ = self.facts.column(table, column, *line));
        } else if let Some((_, line)) = columns.first().filter(|_| self.owner().kind == NodeKind::Model) {
            let table = format!("{APPLICATION}_{class}");
            self.facts.touch(model, EdgeKind::MapsTo, &Datum::table(&table), *line);
            columns.iter().for_each(|(column, line)| {
                self.facts.touch(model, EdgeKind::MapsTo, &Datum::column(&table, column), *line)
            });
        }
    }
}
