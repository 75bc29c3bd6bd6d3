//! Puts things that depend on each other in columns, with each user left of what it uses.

use std::cmp::Reverse;

use maud::Markup;

use crate::pages::view::diagram::{Diagram, Node};

const MAX_COLUMNS: usize = 6;

/// By the indexes of its two ends.
#[derive(Clone, Copy)]
pub struct Dependency {
    pub user: usize,
    pub used: usize,
    pub weight: u32,
}

/// Each node's column, or None if there is a cycle or too long a chain.
fn columns(nodes: usize, dependencies: &[Dependency]) -> Option<Vec<usize>> {
    let mut columns = vec![0; nodes];
    while let Some(it) = dependencies.iter().find(|it| columns[it.used] <= columns[it.user]) {
        columns[it.used] = Some(columns[it.user] + 1).filter(|column| *column < MAX_COLUMNS)?;
    }
    Some(columns)
}

/// The heaviest dependencies that fit the columns.
fn drawable(nodes: usize, mut dependencies: Vec<Dependency>) -> Vec<Dependency> {
    dependencies.sort_by_key(|it| Reverse(it.weight));
    let mut kept = Vec::new();
    for dependency in dependencies {
        kept.push(dependency);
        if columns(nodes, &kept).is_none() {
            kept.pop();
        }
    }
    kept
}

pub fn draw(nodes: Vec<Node>, dependencies: Vec<Dependency>, description: &str) -> Markup {
    let dependencies = drawable(nodes.len(), dependencies);
    let columns = columns(nodes.len(), &dependencies).unwrap_or_default();
    let mut diagram = Diagram::default();
    for _ in 0..=columns.iter().copied().max().unwrap_or(0) {
        diagram.add_column("");
    }
    let places: Vec<_> = nodes.into_iter().zip(columns).map(|(node, column)| diagram.add(column, node)).collect();
    for it in dependencies {
        diagram.join(places[it.user], places[it.used]);
    }
    diagram.draw(description)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_loses_its_lightest_dependency() {
        let cycle = [(0, 1, 5), (2, 0, 1), (1, 2, 9)].map(|(user, used, weight)| Dependency { user, used, weight });
        assert_eq!(columns(4, &cycle), None);
        assert_eq!(columns(4, &drawable(4, cycle.to_vec())), Some(vec![0, 1, 2, 0]));
    }
}
