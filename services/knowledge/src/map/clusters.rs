//! Louvain clustering, visiting nodes in order so that the result is always the same.

use std::collections::BTreeMap;

const MAX_SWEEPS: usize = 20;

/// For each node, its neighbours with the weight of the edge. Every edge is listed at both ends.
pub type Graph = Vec<BTreeMap<usize, f32>>;

/// Each node's cluster, numbered from 0. A higher `resolution` gives smaller clusters.
pub fn louvain(graph: &Graph, resolution: f32) -> Vec<usize> {
    let clusters = move_nodes(graph, resolution);
    let count = clusters.iter().max().map_or(0, |last| last + 1);
    if count == graph.len() {
        return clusters;
    }
    let mut merged: Graph = vec![BTreeMap::new(); count];
    for (node, edges) in graph.iter().enumerate() {
        edges.iter().for_each(|(other, weight)| *merged[clusters[node]].entry(clusters[*other]).or_default() += weight);
    }
    let outer = louvain(&merged, resolution);
    clusters.into_iter().map(|cluster| outer[cluster]).collect()
}

/// Moves each node to the neighbouring cluster that raises modularity most, until none moves.
fn move_nodes(graph: &Graph, resolution: f32) -> Vec<usize> {
    let degrees: Vec<f32> = graph.iter().map(|edges| edges.values().sum()).collect();
    let total = degrees.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    let (mut clusters, mut volumes): (Vec<usize>, _) = ((0..graph.len()).collect(), degrees.clone());
    for _ in 0..MAX_SWEEPS {
        let mut has_moved = false;
        for (node, edges) in graph.iter().enumerate() {
            let own = clusters[node];
            volumes[own] -= degrees[node];
            let mut ties = BTreeMap::from([(own, 0.0)]);
            edges
                .iter()
                .filter(|(other, _)| **other != node)
                .for_each(|(other, weight)| *ties.entry(clusters[*other]).or_default() += weight);
            let gain = |cluster: usize| ties[&cluster] - resolution * volumes[cluster] * degrees[node] / total;
            let best =
                ties.keys().fold(own, |best, cluster| if gain(*cluster) > gain(best) + 1e-6 { *cluster } else { best });
            volumes[best] += degrees[node];
            clusters[node] = best;
            has_moved |= best != own;
        }
        if !has_moved {
            break;
        }
    }
    let mut numbers = BTreeMap::new();
    let number = |cluster| {
        let next = numbers.len();
        *numbers.entry(cluster).or_insert(next)
    };
    clusters.into_iter().map(number).collect()
}
