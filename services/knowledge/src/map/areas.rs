//! Areas: clusters in the graph of near notes and links.

use std::collections::BTreeMap;

use super::clusters::{Graph, louvain};
use super::{Neighbour, Space, naming};
use crate::vault::Vault;

/// Below this, two notes share no more than chance would give them.
const LEAST_LIKENESS: f32 = 0.06;
const LINK_WEIGHT: f32 = 0.5;
const SAME_FOLDER_BOOST: f32 = 2.0;
/// The share of a note's ties that must stay in its area for it to be a core member.
const CORE_SHARE: f32 = 0.5;

pub struct Area {
    pub name: String,
    /// Distinctive words, as the notes write them.
    pub terms: Vec<String>,
    /// The most central first.
    pub members: Vec<usize>,
    /// The members that clearly belong, in path order. Only these are proposed.
    pub core: Vec<usize>,
    /// The share of its members' ties that stay inside.
    pub cohesion: f32,
    /// The share of its core that the name describes; half that for a name of two parts.
    pub fit: f32,
}

impl Area {
    pub fn confidence(&self) -> &'static str {
        match self.cohesion * self.fit {
            0.6.. => "high",
            0.35.. => "medium",
            _ => "low",
        }
    }
}

fn graph(vault: &Vault, neighbours: &[Vec<Neighbour>]) -> Graph {
    let mut graph: Graph = vec![BTreeMap::new(); vault.notes.len()];
    let mut tie = |a: usize, b: usize, weight: f32| {
        let boost = if vault.notes[a].folder() == vault.notes[b].folder() { SAME_FOLDER_BOOST } else { 1.0 };
        *graph[a].entry(b).or_default() += weight * boost;
        *graph[b].entry(a).or_default() += weight * boost;
    };
    for (note, near) in neighbours.iter().enumerate() {
        let close = near.iter().enumerate().filter(|(_, other)| other.score >= LEAST_LIKENESS);
        close.for_each(|(rank, other)| tie(note, other.note, other.score / (1.0 + rank as f32 / 4.0)));
        // A link from or to a hub says little about either end.
        for edge in &vault.outgoing[note] {
            tie(
                note,
                edge.to,
                LINK_WEIGHT / ((vault.outgoing[note].len() * vault.incoming[edge.to].len()) as f32).sqrt(),
            );
        }
    }
    graph
}

pub fn find(vault: &Vault, space: &Space, neighbours: &[Vec<Neighbour>]) -> Vec<Area> {
    let graph = graph(vault, neighbours);
    // Plain modularity would merge the topics of a larger vault into a handful.
    let clusters = louvain(&graph, (vault.notes.len() as f32 / 40.0).sqrt().clamp(1.0, 3.0));
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    clusters.iter().enumerate().for_each(|(note, cluster)| groups.entry(*cluster).or_default().push(note));
    let inside = |note: usize| {
        graph[note]
            .iter()
            .filter(|(other, _)| clusters[**other] == clusters[note])
            .map(|(_, weight)| weight)
            .sum::<f32>()
    };
    let degree = |note: usize| graph[note].values().sum::<f32>();
    let namer = naming::Namer::new(vault, space);
    let area = |mut members: Vec<usize>| {
        let cohesion = members.iter().map(|note| inside(*note)).sum::<f32>()
            / members.iter().map(|note| degree(*note)).sum::<f32>();
        let mut core: Vec<usize> =
            members.iter().copied().filter(|note| inside(*note) >= CORE_SHARE * degree(*note)).collect();
        let name = namer.name(&members)?;
        let before = core.len().max(1);
        core.retain(|note| name.described.contains(note));
        let fit = core.len() as f32 / before as f32 * if name.is_compound { 0.5 } else { 1.0 };
        members.sort_by(|a, b| inside(*b).total_cmp(&inside(*a)));
        Some(Area { name: name.text, terms: name.terms, fit, members, core, cohesion })
    };
    let mut areas: Vec<Area> = groups.into_values().filter(|members| members.len() >= 2).filter_map(area).collect();
    let weight = |area: &Area| area.core.len() as f32 * area.cohesion * area.fit;
    areas.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    naming::make_distinct(vault, &mut areas);
    areas
}
