//! What a file states about contracts: the names that code agrees on without importing each other. A name is an
//! expression, which the linker evaluates to text.

use serde::{Deserialize, Serialize};

use super::{Argument, Builder, DefId, Expr, ExprId, Facts, Text};

/// In the text of a name, stands for a part that is not known.
pub const HOLE: &str = "{}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Term {
    pub owner: DefId,
    pub line: u32,
    /// The offset of the site that states it.
    pub at: u32,
    pub states: States,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum States {
    /// The owner is an endpoint of `router`. `name` is what templates and `reverse` call it.
    Route {
        router: ExprId,
        prefix: ExprId,
        path: ExprId,
        method: Text,
        name: Text,
    },
    /// `parent` serves the routes of `child` below `prefix`, which `replaces` the child's own or comes before it.
    Mount {
        parent: ExprId,
        prefix: ExprId,
        child: ExprId,
        replaces: bool,
    },
    /// `guard` runs before the routes of `router` below `prefix`. With no `router`, it runs before all routes.
    Guard {
        router: Option<ExprId>,
        prefix: ExprId,
        guard: ExprId,
    },
    Request {
        client: ExprId,
        method: ExprId,
        url: ExprId,
    },
    /// The owner is a party to the contract that has this name.
    Named {
        kind: ContractKind,
        party: Party,
        name: ExprId,
    },
    /// The owner renders the file that provides `key` followed by this name.
    View {
        key: Text,
        name: ExprId,
    },
    /// `class` is the model of a table. With a `naming`, each of its fields is a column unless it says otherwise.
    Table {
        class: ExprId,
        name: Text,
        naming: Option<Naming>,
    },
    /// The owner queries a Prisma model. Unless that `is_certain`, it counts only if a schema has the model.
    Query {
        model: Text,
        writes: bool,
        is_certain: bool,
    },
    /// The owner is a field with this column, or with none if the name is empty.
    Column {
        name: Text,
    },
}

/// How a field's name becomes its column's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Naming {
    Same,
    SnakeCase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Party {
    /// A schema states it, as a `.proto` file does. Providers follow it too.
    Declares,
    Provides,
    Consumes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ContractKind {
    Route,
    Rpc,
    /// A field of a message that is sent between programs.
    Field,
    Topic,
    /// A background job, by its name.
    Task,
    /// A message inside one program, by its type.
    Event,
    Env,
    /// A route's name.
    Url,
    /// A template's filter or tag.
    Filter,
    Tag,
}

impl ContractKind {
    const NAMES: [(ContractKind, &str); 10] = [
        (ContractKind::Route, "route"),
        (ContractKind::Rpc, "rpc"),
        (ContractKind::Field, "field"),
        (ContractKind::Topic, "topic"),
        (ContractKind::Task, "task"),
        (ContractKind::Event, "event"),
        (ContractKind::Env, "env"),
        (ContractKind::Url, "url"),
        (ContractKind::Filter, "filter"),
        (ContractKind::Tag, "tag"),
    ];

    /// The id of the contract of this kind that has `name`.
    pub fn id(self, name: &str) -> String {
        [Self::NAMES[self as usize].1, ":", name].concat()
    }

    /// The kind and the name in a contract's id.
    pub fn parse(id: &str) -> Option<(ContractKind, &str)> {
        let (kind, name) = id.split_once(':').filter(|(_, name)| !name.is_empty() && !name.starts_with(':'))?;
        Self::NAMES.iter().find(|(_, known)| *known == kind).map(|(kind, _)| (*kind, name))
    }
}

impl Builder {
    pub fn state(&mut self, owner: DefId, line: u32, states: States) {
        self.facts.terms.push(Term { owner, line, at: self.at, states });
    }

    /// States middleware. A call stands for the function that makes it.
    pub fn guard(&mut self, router: Option<ExprId>, prefix: Option<ExprId>, guard: ExprId, line: u32) {
        let prefix = prefix.unwrap_or_else(|| self.literal(""));
        self.state(DefId::default(), line, States::Guard { router, prefix, guard });
    }

    pub fn literal(&mut self, text: &str) -> ExprId {
        let text = self.text(text);
        self.expr(Expr::Str(text))
    }

    /// States a contract whose name is written out.
    pub fn party(&mut self, owner: DefId, line: u32, kind: ContractKind, party: Party, name: &str) {
        let name = self.literal(name);
        self.state(owner, line, States::Named { kind, party, name });
    }

    /// `owner` renders the template that `name` evaluates to.
    pub fn renders(&mut self, owner: DefId, line: u32, key: &str, name: ExprId) {
        let key = self.text(key);
        self.state(owner, line, States::View { key, name });
    }

    pub fn maps_column(&mut self, field: DefId, name: &str) {
        let (name, line) = (self.text(name), self.facts.def(field).lines.0);
        self.state(field, line, States::Column { name });
    }

    /// `class` is the model of the table `name`.
    pub fn maps_table(&mut self, class: DefId, name: &str, naming: Option<Naming>) {
        let (name, line, model) = (self.text(name), self.facts.def(class).lines.0, self.expr(Expr::Def(class)));
        self.state(class, line, States::Table { class: model, name, naming });
    }
}

impl Facts {
    pub fn terms_of(&self, owner: DefId) -> &[Term] {
        let rest = &self.terms[self.terms.partition_point(|term| term.owner < owner)..];
        &rest[..rest.partition_point(|term| term.owner == owner)]
    }

    /// The text of a string as it is written, with a [`HOLE`] for each part that is code.
    pub fn spelling(&self, expr: ExprId) -> Option<&str> {
        match self.expr(expr) {
            Expr::Str(text) => Some(self.text(text)),
            Expr::Format { template, .. } => self.spelling(template),
            _ => None,
        }
    }

    /// The last name in a name, a member or a definition.
    pub fn last_name(&self, expr: ExprId) -> Option<&str> {
        match self.expr(expr) {
            Expr::Name { name, .. } | Expr::Member { name, .. } | Expr::Import { name, .. } => Some(self.text(name)),
            Expr::Def(def) => Some(self.name(def)),
            Expr::Otherwise { second, .. } => self.last_name(second),
            _ => None,
        }
    }

    /// What a call is given under one of `keys`: as a named argument, or in a literal of options.
    pub fn option(&self, arguments: &[Argument], keys: &str) -> Option<ExprId> {
        let is_key = |name: Text| keys.split(' ').any(|key| key == self.text(name));
        arguments.iter().find_map(|argument| match (*argument, self.expr(argument.value())) {
            (Argument::Named(name, value), _) => is_key(name).then_some(value),
            (_, Expr::Mapping(entries)) => {
                let entries = self.list(entries).as_chunks().0.iter();
                let mut found =
                    entries.filter(|[key, _]| matches!(self.expr(key.value()), Expr::Str(key) if is_key(key)));
                found.next().map(|[_, value]| value.value())
            }
            _ => None,
        })
    }
}

/// `firstName` gives `first_name`, and `UserID` gives `user_id`.
pub fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let starts_word = |at: usize| {
        let (last, next) = (at.checked_sub(1).map(|last| letters[last]), letters.get(at + 1));
        letters[at].is_uppercase()
            && last.is_some_and(|last| {
                last.is_lowercase()
                    || last.is_numeric()
                    || last.is_uppercase() && next.is_some_and(|it| it.is_lowercase())
            })
    };
    (0..letters.len())
        .flat_map(|at| starts_word(at).then_some('_').into_iter().chain(letters[at].to_lowercase()))
        .collect()
}

/// `user_id` and `userId` give `UserId`.
pub fn pascal_case(name: &str) -> String {
    let capitalise =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    name.split('_').map(capitalise).collect()
}
