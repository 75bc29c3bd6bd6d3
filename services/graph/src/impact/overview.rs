//! What can only be told from a whole revision.

use rustc_hash::FxHashMap;
use sightline_syntax::facts::Role;

use super::routes::Routes;
use super::schema::Schema;
use crate::index::Index;
use crate::model::{Node, NodeKey, Origin};

pub struct Overview {
    pub routes: Routes,
    pub schema: Schema,
    /// By a name's hash, the node that answers to it, or None if several do.
    bearers: FxHashMap<NodeKey, Option<NodeKey>>,
    /// The functions of test files that have a parameter of each name, which is how pytest asks for a fixture.
    pub fixture_users: FxHashMap<String, Vec<NodeKey>>,
}

/// Its name, and `Class.member`; for a file, its name and its path.
fn names(node: &Node) -> impl Iterator<Item = String> {
    let (short, long) = match (&node.origin, node.role()) {
        (Origin::Source(file, _), Role::File) => {
            (file.path.rsplit('/').next(), Some(file.path.clone()).filter(|path| path.contains('/')))
        }
        (Origin::Source(file, def), Role::Class | Role::Function) => {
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

impl Overview {
    pub fn new(index: &Index) -> Overview {
        let (mut bearers, mut fixture_users) = (FxHashMap::default(), FxHashMap::<String, Vec<NodeKey>>::default());
        for node in index.graph.nodes() {
            for name in names(node) {
                bearers.entry(NodeKey::of(&name)).and_modify(|bearer| *bearer = None).or_insert(Some(node.key));
            }
            if let Origin::Source(file, def) = &node.origin
                && file.path.ends_with(".py")
                && node.is_in_tests()
            {
                for parameter in &file.facts.def(*def).parameters {
                    fixture_users.entry(file.facts.text(parameter.name).to_owned()).or_default().push(node.key);
                }
            }
        }
        Overview { routes: Routes::new(index), schema: Schema::new(index), bearers, fixture_users }
    }

    /// None if nothing bears the name, and `Some(None)` if several do.
    pub fn bearer(&self, name: &str) -> Option<Option<NodeKey>> {
        self.bearers.get(&NodeKey::of(name)).copied()
    }

    /// The ways in which a note can name `node` and mean nothing else.
    pub fn mentions(&self, node: &Node) -> Vec<String> {
        names(node).filter(|name| self.bearer(name).flatten().is_some()).chain([node.id.to_string()]).collect()
    }
}
