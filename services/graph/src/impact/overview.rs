//! What can only be told from a whole revision.

use rustc_hash::{FxHashMap, FxHashSet};
use sightline_syntax::facts::{EdgeKind, Role};

use super::schema::Schema;
use crate::index::Index;
use crate::model::{Evidence, Node, NodeKey, Origin, Side, View};

pub struct Overview {
    pub schema: Schema,
    /// By a name's hash, the node that answers to it, or None if several do.
    bearers: FxHashMap<NodeKey, Option<NodeKey>>,
    /// The functions of test files that have a parameter of each name, which is how pytest asks for a fixture.
    pub fixture_users: FxHashMap<String, Vec<NodeKey>>,
    /// The classes that inherit from several, and their ancestors.
    pub mixed: FxHashSet<NodeKey>,
}

/// Its name, and `Class.member`; for a file, its name and its path.
fn names(node: &Node) -> impl Iterator<Item = String> {
    let (short, long) = match (&node.origin, node.role()) {
        (Origin::Source(file, _), Role::File) => {
            (file.path.rsplit('/').next(), Some(file.path.clone()).filter(|path| path.contains('/')))
        }
        (Origin::Source(file, def), Role::Class | Role::Function | Role::Variable) => {
            let parent = file.facts.def(file.facts.def(*def).parent);
            (
                Some(&*node.name),
                (parent.role == Role::Class).then(|| format!("{}.{}", file.facts.text(parent.name), node.name)),
            )
        }
        _ => (None, None),
    };
    short.map(str::to_owned).into_iter().chain(long)
}

fn mixed(index: &Index) -> FxHashSet<NodeKey> {
    let view = View { graph: &index.graph, evidence: &Evidence::default() };
    let bases =
        |class| view.sites(class, Side::Out).filter(|site| site.kind == EdgeKind::Inherits).map(|site| site.other);
    let classes = index.graph.nodes().filter(|node| node.role() == Role::Class).map(|node| node.key);
    let (mut pending, mut found): (Vec<NodeKey>, _) =
        (classes.filter(|class| bases(*class).count() > 1).collect(), FxHashSet::default());
    while let Some(class) = pending.pop() {
        if found.insert(class) {
            pending.extend(bases(class));
        }
    }
    found
}

impl Overview {
    pub fn new(index: &Index) -> Overview {
        let (mut bearers, mut fixture_users) = (FxHashMap::default(), FxHashMap::<String, Vec<NodeKey>>::default());
        let mut variables = FxHashMap::default();
        for node in index.graph.nodes() {
            for name in names(node) {
                let bearers = if node.role() == Role::Variable { &mut variables } else { &mut bearers };
                bearers.entry(NodeKey::of(&name)).and_modify(|bearer| *bearer = None).or_insert(Some(node.key));
            }
            if let Origin::Source(file, def) = &node.origin
                && file.semantics.follows_values
                && node.is_in_tests()
            {
                for parameter in &file.facts.def(*def).parameters {
                    fixture_users.entry(file.facts.text(parameter.name).to_owned()).or_default().push(node.key);
                }
            }
        }
        // A variable answers to a name only if no function or class does.
        variables.into_iter().for_each(|(name, variable)| _ = bearers.entry(name).or_insert(variable));
        Overview { schema: Schema::new(index), bearers, fixture_users, mixed: mixed(index) }
    }

    /// None if nothing bears the name, and `Some(None)` if several do.
    pub fn bearer(&self, name: &str) -> Option<Option<NodeKey>> {
        self.bearers.get(&NodeKey::of(name)).copied()
    }

    /// The ways in which a note can name `node` and mean nothing else.
    pub fn mentions(&self, node: &Node) -> Vec<String> {
        names(node).filter(|name| self.bearer(name).flatten() == Some(node.key)).chain([node.id.to_string()]).collect()
    }
}
