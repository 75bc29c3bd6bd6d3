//! Boxes in columns, joined from left to right.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::parts::{clip_end, clip_middle, clip_start};

/// The width that the picture tries to fill. Narrower windows scale it down.
const FULL_WIDTH: usize = 1240;
const LEAST_GAP: usize = 52;
const BOX_HEIGHT: usize = 46;
const BOX_PITCH: usize = 56;
/// The room for a line that passes through a column.
const LANE_PITCH: usize = 16;
const TITLE_HEIGHT: usize = 34;

pub struct Node {
    pub label: String,
    pub detail: String,
    /// Said in full when it is pointed at.
    pub about: String,
    /// None for code that the index does not hold.
    pub url: Option<String>,
    /// A class of the style sheet.
    pub tone: &'static str,
}

impl Node {
    /// Stands for those that are not drawn, and leads to the element `list`.
    pub fn rest(label: String, list: &str) -> Node {
        Node { about: label.clone(), label, detail: String::new(), url: Some(format!("#{list}")), tone: "rest" }
    }
}

/// A node's column, and its place in the order in which they were added.
pub type Place = (usize, usize);

enum Slot {
    Node(Node),
    /// Carries the lines of the node at this place past the column.
    Lane(Place),
}

#[derive(Default)]
pub struct Diagram {
    columns: Vec<(String, Vec<Slot>)>,
    /// Each joins neighbouring columns.
    segments: BTreeSet<(Place, Place)>,
}

impl Diagram {
    pub fn add_column(&mut self, title: &str) -> usize {
        self.columns.push((title.to_owned(), Vec::new()));
        self.columns.len() - 1
    }

    pub fn add(&mut self, column: usize, node: Node) -> Place {
        self.push(column, Slot::Node(node))
    }

    fn push(&mut self, column: usize, slot: Slot) -> Place {
        self.columns[column].1.push(slot);
        (column, self.columns[column].1.len() - 1)
    }

    /// Does nothing unless `from` is left of `to`.
    pub fn join(&mut self, from: Place, to: Place) {
        let mut last = from;
        for column in from.0 + 1..to.0 {
            let known = self.columns[column].1.iter().position(|slot| matches!(slot, Slot::Lane(of) if *of == from));
            let lane = known.map_or_else(|| self.push(column, Slot::Lane(from)), |index| (column, index));
            self.segments.insert((last, lane));
            last = lane;
        }
        self.segments.extend((from.0 < to.0).then_some((last, to)));
    }

    /// The middle of each slot, and the height of all. Slots sit in the order of what leads to them, so few lines cross.
    fn arrange(&self) -> (Vec<Vec<usize>>, usize) {
        let pitch = |slot: &Slot| if matches!(slot, Slot::Lane(_)) { LANE_PITCH } else { BOX_PITCH };
        let height_of = |slots: &[Slot]| slots.iter().map(pitch).sum::<usize>();
        let height = self.columns.iter().map(|(_, slots)| height_of(slots)).max().unwrap_or(0);
        let mut middles: Vec<Vec<usize>> = Vec::new();
        for (column, (_, slots)) in self.columns.iter().enumerate() {
            let pull = |index: usize| {
                let sources = self.segments.iter().filter(|(_, to)| *to == (column, index));
                let heights: Vec<usize> = sources.map(|(from, _)| middles[from.0][from.1]).collect();
                heights.iter().sum::<usize>().checked_div(heights.len()).unwrap_or(usize::MAX)
            };
            let is_rest = |index: usize| matches!(&slots[index], Slot::Node(node) if node.tone == "rest");
            let mut order: Vec<usize> = (0..slots.len()).collect();
            order.sort_by_cached_key(|index| (is_rest(*index), pull(*index)));
            let (mut placed, mut top) = (vec![0; slots.len()], TITLE_HEIGHT + (height - height_of(slots)) / 2);
            for index in order {
                placed[index] = top + pitch(&slots[index]) / 2;
                top += pitch(&slots[index]);
            }
            middles.push(placed);
        }
        (middles, TITLE_HEIGHT + height)
    }

    pub fn draw(&self, description: &str) -> Markup {
        let ((middles, height), gaps) = (self.arrange(), self.columns.len().saturating_sub(1));
        let width = (FULL_WIDTH.saturating_sub(gaps * LEAST_GAP) / (gaps + 1)).clamp(160, 320);
        let gap = (FULL_WIDTH.saturating_sub((gaps + 1) * width) / gaps.max(1)).clamp(LEAST_GAP, 140);
        let left = |column: usize| 2 + column * (width + gap);
        let key = |(column, index): Place| format!("{column}-{index}");
        let curve = |from: Place, to: Place| {
            let (start, end) = (left(from.0) + width, left(to.0));
            let (bend, y1, y2) = (start + gap / 2, middles[from.0][from.1], middles[to.0][to.1]);
            let ending = match self.columns[to.0].1[to.1] {
                Slot::Lane(_) => format!("H{}", end + width),
                Slot::Node(_) => format!("H{}m-5 -4l5 4l-5 4", end - 2),
            };
            format!("M{start} {y1}C{bend} {y1} {} {y2} {} {y2}{ending}", bend - 6, end - 8)
        };
        let full = left(gaps) + width + 2;
        html! {
            div.diagram {
                svg viewBox={ "0 0 " (full) " " (height) } width=(full) role="group" aria-label=(description) {
                    @for (from, to) in &self.segments {
                        path.edge d=(curve(*from, *to)) data-from=(key(*from)) data-to=(key(*to)) {}
                    }
                    @for (column, (title, slots)) in self.columns.iter().enumerate() {
                        text.title x=(left(column)) y="14" { (title) }
                        @for (index, slot) in slots.iter().enumerate() {
                            @if let Slot::Node(node) = slot {
                                (draw_node(node, &key((column, index)), left(column), middles[column][index], width))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn draw_node(node: &Node, key: &str, left: usize, middle: usize, width: usize) -> Markup {
    // The font is monospaced: 0.6 em to a letter, at 13 and 11 pixels.
    let letters = |tenths_of_a_pixel: usize| (width - 24) * 10 / tenths_of_a_pixel;
    // A long member's name stands alone, and its class takes the place of the detail.
    let is_too_long = node.label.chars().count() > letters(78) && !node.label.contains(' ');
    let (label, detail) = match node.label.rsplit_once('.').filter(|_| is_too_long) {
        Some((class, member)) => (member, clip_end(&format!("in {class}"), letters(66))),
        None => (node.label.as_str(), clip_start(&node.detail, letters(66))),
    };
    // Routes differ at their start and at their end.
    let clip = if label.contains(" /") { clip_middle } else { clip_end };
    html! {
        a class={ "node " (node.tone) } href=[&node.url] data-node=(key) {
            title { (node.about) }
            g transform={ "translate(" (left) " " (middle - BOX_HEIGHT / 2) ")" } {
                rect width=(width) height=(BOX_HEIGHT) rx="8" {}
                text.label x="12" y=(if detail.is_empty() { 28 } else { 20 }) { (clip(label, letters(78))) }
                text.detail x="12" y="36" { (detail) }
            }
        }
    }
}

/// The tone of a kind of graph node.
pub fn tone_of(kind: &str) -> &'static str {
    match kind {
        "API_ENDPOINT" | "HTTP_REQUEST" | "CONTRACT" => "route",
        "TABLE" | "COLUMN" | "COLLECTION" | "DATABASE" => "table",
        "EXTERNAL_LIBRARY" => "outside",
        _ => "plain",
    }
}
