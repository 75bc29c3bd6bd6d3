//! A report as text and lists, cut into pages that fit the answer budget.
//!
//! The first page has all the text and the top of each list. Later pages go on with the lists that were cut.

use serde_json::{Value, json};
use sightline_proto::lineai::Report;

use crate::failure::{Failure, Kind};

pub const BUDGET: usize = 24_000;
/// Room for the line that says what a list left out, and for the one that gives the cursor.
const NOTE_BYTES: usize = 100;

pub struct Row {
    pub text: String,
    pub data: Value,
}

pub struct List {
    /// Where the rows go in the structured result, as a JSON pointer. With none they are text alone.
    pub pointer: String,
    /// Heads the list on later pages.
    pub title: String,
    pub opening: String,
    pub rows: Vec<Row>,
    pub closing: &'static str,
}

enum Block {
    Text(String),
    List(List),
}

pub struct Document {
    title: String,
    blocks: Vec<Block>,
    last_heading: String,
    /// The structured result, without the lists.
    pub facts: Value,
}

impl Document {
    pub fn new(title: String, facts: Value) -> Document {
        Document { title, blocks: Vec::new(), last_heading: String::new(), facts }
    }

    pub fn heading(&mut self, level: usize, heading: &str) {
        self.last_heading = heading.to_owned();
        self.text(format!("{} {heading}", "#".repeat(level)));
    }

    /// Names the next list on later pages, where its heading alone would not tell it from another.
    pub fn continue_as(&mut self, title: String) {
        self.last_heading = title;
    }

    pub fn text(&mut self, paragraph: impl Into<String>) {
        self.blocks.push(Block::Text(paragraph.into()));
    }

    pub fn bullets(&mut self, pointer: &str, rows: impl IntoIterator<Item = Row>) {
        self.rows(pointer, String::new(), rows.into_iter().map(|row| Row { text: format!("- {}", row.text), ..row }));
    }

    /// Each row's text comes from [`cells`](super::markdown::cells).
    pub fn table(&mut self, pointer: &str, columns: &[&str], rows: impl IntoIterator<Item = Row>) {
        self.rows(pointer, format!("| {} |\n|{}\n", columns.join(" | "), "---|".repeat(columns.len())), rows);
    }

    fn rows(&mut self, pointer: &str, opening: String, rows: impl IntoIterator<Item = Row>) {
        let title = self.last_heading.clone();
        self.list(List { pointer: pointer.to_owned(), title, opening, rows: rows.into_iter().collect(), closing: "" });
    }

    pub fn list(&mut self, list: List) {
        self.blocks.push(Block::List(list));
    }

    pub fn page(self, cursor: &str) -> Result<Report, Failure> {
        let edition = self.edition();
        let number = match cursor.split_once('.') {
            _ if cursor.is_empty() => Some(0),
            Some((number, of)) if of == edition => number.parse::<usize>().ok(),
            _ => None,
        };
        let stale = || Failure::new(Kind::StaleCursor, "the cursor is not from this report, or the data has changed");
        let mut starts = vec![0; self.lists().count()];
        let mut ends = self.fill(&starts, true);
        for _ in 0..number.ok_or_else(stale)? {
            if self.ends_at(&ends) {
                return Err(stale());
            }
            starts = ends;
            ends = self.fill(&starts, false);
        }
        let next_cursor = (!self.ends_at(&ends)).then(|| format!("{}.{edition}", number.unwrap_or(0) + 1));
        Ok(self.render(number == Some(0), starts.into_iter().zip(ends), next_cursor))
    }

    fn lists(&self) -> impl Iterator<Item = &List> {
        self.blocks.iter().filter_map(|block| if let Block::List(list) = block { Some(list) } else { None })
    }

    fn ends_at(&self, ends: &[usize]) -> bool {
        self.lists().zip(ends).all(|(list, end)| *end == list.rows.len())
    }

    fn edition(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        self.lists().flat_map(|list| &list.rows).for_each(|row| _ = hasher.update(row.text.as_bytes()));
        hasher.finalize().to_hex()[..8].to_owned()
    }

    /// Where each list ends on a page that starts at `starts`. Rows are dealt in turn, so short lists are whole.
    fn fill(&self, starts: &[usize], is_first: bool) -> Vec<usize> {
        let size = |block: &Block| match block {
            Block::Text(text) => usize::from(is_first) * (text.len() + 2),
            Block::List(list) if list.rows.is_empty() => 0,
            Block::List(list) => usize::from(!is_first) * list.title.len() + list.opening.len() + NOTE_BYTES,
        };
        let mut room =
            BUDGET.saturating_sub(self.title.len() + 2 * NOTE_BYTES + self.blocks.iter().map(size).sum::<usize>());
        let (lists, mut ends) = (self.lists().collect::<Vec<_>>(), starts.to_vec());
        // A later page takes at least one row, so that paging always ends.
        let mut must_advance = !is_first;
        loop {
            let mut dealt = false;
            for (list, end) in lists.iter().zip(&mut ends) {
                if let Some(row) = list.rows.get(*end).filter(|row| row.text.len() < room || must_advance) {
                    room = room.saturating_sub(row.text.len() + 1);
                    (*end, dealt, must_advance) = (*end + 1, true, false);
                }
            }
            if !dealt {
                return ends;
            }
        }
    }

    fn render(self, is_first: bool, mut spans: impl Iterator<Item = (usize, usize)>, next: Option<String>) -> Report {
        let (mut facts, mut markdown) = (self.facts, format!("# {}\n\n", self.title));
        for block in self.blocks {
            let mut list = match block {
                Block::Text(text) if is_first => {
                    markdown += &format!("{text}\n\n");
                    continue;
                }
                Block::Text(_) => continue,
                Block::List(list) => list,
            };
            let ((start, end), total) = (spans.next().unwrap_or_default(), list.rows.len());
            let (texts, data): (Vec<String>, Vec<Value>) =
                list.rows.drain(start..end).map(|row| (row.text, row.data)).unzip();
            if !is_first && start < end && !list.title.is_empty() {
                markdown += &format!("## {}\n\n", list.title);
            }
            if start < end {
                markdown += &format!("{}{}\n{}\n", list.opening, texts.join("\n"), list.closing);
            }
            if end - start < total && (is_first || start < end) {
                markdown +=
                    &format!("_{} of {total} rows are on this page; {} more follow._\n\n", end - start, total - end);
            }
            if let Some((parent, key)) = list.pointer.rsplit_once('/')
                && let Some(parent) = facts.pointer_mut(parent)
            {
                parent[key] = data.into();
                parent["totals"][key] = total.into();
            }
        }
        if let Some(cursor) = &next {
            markdown += &format!("For the rest, repeat the call with `cursor` set to `{cursor}`.");
        }
        facts["next_cursor"] = json!(next);
        Report { markdown: markdown.trim_end().to_owned(), json: facts.to_string(), is_error: false }
    }
}
