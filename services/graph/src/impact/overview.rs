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
    /// How many nodes answer to each name, by its hash.
    name_counts: FxHashMap<NodeKey, u32>,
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
        let (mut name_counts, mut fixture_users) = (FxHashMap::default(), FxHashMap::<String, Vec<NodeKey>>::default());
        for node in index.graph.nodes() {
            names(node).for_each(|name| *name_counts.entry(NodeKey::of(&name)).or_default() += 1);
            if let Origin::Source(file, def) = &node.origin
                && file.path.ends_with(".py")
                && node.is_in_tests()
            {
                for parameter in &file.facts.def(*def).parameters {
                    fixture_users.entry(file.facts.text(parameter.name).to_owned()).or_default().push(node.key);
                }
            }
        }
        Overview { routes: Routes::new(index), schema: Schema::new(index), name_counts, fixture_users }
    }

    /// The ways in which a note can name `node` and mean nothing else.
    pub fn mentions(&self, node: &Node) -> Vec<String> {
        names(node)
            .filter(|name| self.name_counts.get(&NodeKey::of(name)) == Some(&1))
            .chain([node.id.to_string()])
            .collect()
    }
}
