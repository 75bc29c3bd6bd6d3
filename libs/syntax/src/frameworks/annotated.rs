//! Routes and entities declared by annotation: Spring, NestJS, ASP.NET, JPA, TypeORM and Entity Framework.

use super::snake_case;
use crate::facts::{Builder, DefId, EdgeKind, Expr, NodeKind, Role, Route, SiteKind};

const METHODS: [&str; 7] = ["Get", "Post", "Put", "Delete", "Patch", "Head", "Options"];
const GUARDS: [&str; 5] = ["PreAuthorize", "Secured", "RolesAllowed", "UseGuards", "Authorize"];

pub struct Annotation {
    pub def: DefId,
    pub field: String,
    pub text: String,
    pub line: u32,
}

impl Annotation {
    fn name(&self) -> &str {
        let path = self.text.split('(').next().unwrap_or_default().trim();
        path.rsplit('.').next().unwrap_or(path)
    }

    /// The strings given first, or under one of `keys`.
    fn strings(&self, keys: &[&str]) -> Vec<&str> {
        let (mut strings, mut key) = (Vec::new(), "");
        let mut parts = self.text.split_once('(').map_or("", |(_, arguments)| arguments).split(['"', '\'', '`']);
        while let Some((before, string)) = parts.next().zip(parts.next()) {
            if let Some(end) = before.rfind(['=', ':']) {
                key = before[..end]
                    .trim_end()
                    .rsplit(|letter: char| !letter.is_alphanumeric())
                    .next()
                    .unwrap_or_default();
            }
            strings.extend((key.is_empty() || keys.contains(&key)).then_some(string));
        }
        strings
    }

    fn paths(&self) -> Vec<&str> {
        Some(self.strings(&["value", "path", "template"])).filter(|paths| !paths.is_empty()).unwrap_or(vec![""])
    }

    /// The framework and the HTTP methods, if this declares a route.
    fn route(&self) -> Option<(&'static str, Vec<&'static str>)> {
        let name = self.name();
        let method =
            |name: Option<&str>| METHODS.into_iter().find(|method| Some(*method) == name).map(|method| vec![method]);
        if name == "RequestMapping" {
            let listed: Vec<&str> =
                METHODS.into_iter().filter(|method| self.text.contains(&method.to_uppercase())).collect();
            return Some(("spring", if listed.is_empty() { vec!["ANY"] } else { listed }));
        }
        let by_name =
            [("spring", name.strip_suffix("Mapping")), ("aspnet", name.strip_prefix("Http")), ("nestjs", Some(name))];
        by_name.into_iter().find_map(|(framework, name)| Some((framework, method(name)?)))
    }
}

/// `annotations` is sorted by definition.
pub fn apply(builder: &mut Builder, annotations: &[Annotation]) {
    let on = |def: DefId| {
        &annotations[annotations.partition_point(|other| other.def < def)
            ..annotations.partition_point(|other| other.def <= def)]
    };
    for group in annotations.chunk_by(|a, b| a.def == b.def) {
        let def = builder.facts().def(group[0].def);
        match def.role {
            Role::Function => routes(builder, group, on(def.parent)),
            Role::Class => {
                let class = group[0].def;
                let on_members = annotations
                    .iter()
                    .filter(|other| other.def == class || builder.facts().def(other.def).parent == class);
                entity(builder, class, &on_members.collect::<Vec<_>>());
            }
            Role::File | Role::Resource => {}
        }
    }
    database_sets(builder);
}

fn routes(builder: &mut Builder, on_method: &[Annotation], on_class: &[Annotation]) {
    let (handler, facts) = (on_method[0].def, builder.facts());
    let (def, class) = (facts.def(handler), facts.def(facts.def(handler).parent));
    let (name, last_line) = (facts.text(def.name).to_owned(), def.lines.1);
    let controller = facts.text(class.name).trim_end_matches("Controller").to_lowercase();
    let base = on_class.iter().find(|annotation| {
        annotation.field.is_empty()
            && ["RequestMapping", "Controller", "Route"].contains(&annotation.name())
            && annotation.paths() != [""]
    });
    let expand = |path: &str| path.replace("[controller]", &controller).replace("[action]", &name.to_lowercase());
    let prefix = expand(base.map_or("", |base| base.paths()[0]));
    let auth_required = on_method.iter().chain(on_class).any(|annotation| GUARDS.contains(&annotation.name()));
    let own_route = on_method.iter().find(|annotation| annotation.name() == "Route");
    for (annotation, (framework, methods)) in
        on_method.iter().filter_map(|annotation| Some((annotation, annotation.route()?)))
    {
        for (method, path) in methods
            .iter()
            .flat_map(|method| own_route.unwrap_or(annotation).paths().into_iter().map(move |path| (method, path)))
        {
            // In ASP.NET a path that starts at the root ignores its controller's.
            let prefix = if framework == "aspnet" && path.starts_with(['/', '~']) { "" } else { &prefix };
            let route = Route {
                framework,
                method,
                prefix,
                path: &expand(path.trim_start_matches('~')),
                handler: &name,
                auth_required,
            };
            let endpoint = builder.endpoint(&route, (annotation.line, last_line));
            builder.edge(handler, EdgeKind::Handles, endpoint, annotation.line);
        }
    }
}

fn entity(builder: &mut Builder, class: DefId, annotations: &[&Annotation]) {
    let named = |name: &str| {
        annotations
            .iter()
            .find(|annotation| annotation.def == class && annotation.field.is_empty() && annotation.name() == name)
    };
    let Some(mark) = named("Table").or(named("Entity")) else { return };
    let facts = builder.facts();
    let table = mark
        .strings(&["name"])
        .first()
        .map_or_else(|| snake_case(facts.text(facts.def(class).name)), |name| (*name).to_owned());
    let member = |annotation: &Annotation| {
        if annotation.def == class {
            annotation.field.clone()
        } else {
            facts.text(facts.def(annotation.def).name).to_owned()
        }
    };
    let mut columns: Vec<(String, u32)> = Vec::new();
    for annotation in
        annotations.iter().filter(|annotation| annotation.name().ends_with("Column") || annotation.name() == "Id")
    {
        // TypeORM's first string is the column's type; JPA's and Entity Framework's is its name.
        let explicit = annotation.strings(&["name"]).last().copied().filter(|_| {
            annotation.text.contains("name")
                || annotation.text.contains('"') && member(annotation).starts_with(char::is_uppercase)
        });
        columns.push((explicit.map_or_else(|| snake_case(&member(annotation)), str::to_owned), annotation.line));
    }
    builder.def_mut(class).kind = NodeKind::Model;
    let node = builder.table(&table, (mark.line, mark.line));
    builder.edge(class, EdgeKind::MapsTo, node, mark.line);
    for (column, line) in columns.iter().filter(|(column, _)| !column.is_empty()) {
        builder.column(&table, column, *line);
    }
}

/// Entity Framework's `DbSet<Order> Orders` names the table of `Order`.
fn database_sets(builder: &mut Builder) {
    for member in builder.facts().def_ids() {
        let (facts, def) = (builder.facts(), builder.facts().def(member));
        let Some((class, _)) = facts
            .text(def.signature)
            .split_once("DbSet<")
            .and_then(|(_, rest)| rest.split_once('>'))
            .filter(|_| def.parameters.is_empty())
        else {
            continue;
        };
        let (class, table, lines, scope) =
            (class.to_owned(), facts.text(def.name).to_owned(), def.lines, facts.def(def.parent).scope);
        let (node, name) = (builder.table(&table, lines), builder.text(&class));
        let class = builder.expr(Expr::Name { scope, name, at: u32::MAX });
        builder.site(node, SiteKind::From(EdgeKind::MapsTo), class, lines.0);
        builder.edge(member, EdgeKind::MapsTo, node, lines.0);
    }
}
