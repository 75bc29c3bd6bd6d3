//! A report as text and lists, cut into pages that fit the answer budget.
//!
//! The first page has all the text and the top of each list. Later pages go on with the lists that were cut.

use serde_json::{Value, json};
use sightline_paging::{Budget, Cursor, Page, deal};
use sightline_proto::lineai::Report;

use crate::failure::{Failure, Kind};

/// Room for the line that says what a list left out.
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
        let rows = self.lists().flat_map(|list| &list.rows).map(|row| &row.text);
        let stale = |_| Failure::new(Kind::StaleCursor, "the cursor is not from this report, or the data has changed");
        let cursor = Cursor::parse(cursor).and_then(|cursor| cursor.among(rows)).map_err(stale)?;
        let is_first = cursor.offset == 0;
        let sizes = |list: &List| list.rows.iter().map(|row| row.text.len() + 1).collect();
        let lists: Vec<_> = self.lists().map(sizes).collect();
        let page = deal(&lists, cursor, Budget::default().less(self.frame_bytes(is_first)));
        Ok(self.render(is_first, page))
    }

    fn lists(&self) -> impl Iterator<Item = &List> {
        self.blocks.iter().filter_map(|block| if let Block::List(list) = block { Some(list) } else { None })
    }

    /// What a page holds beside its rows.
    fn frame_bytes(&self, is_first: bool) -> usize {
        let size = |block: &Block| match block {
            Block::Text(text) => usize::from(is_first) * (text.len() + 2),
            Block::List(list) if list.rows.is_empty() => 0,
            Block::List(list) => usize::from(!is_first) * list.title.len() + list.opening.len() + NOTE_BYTES,
        };
        self.title.len() + self.blocks.iter().map(size).sum::<usize>()
    }

    fn render(self, is_first: bool, page: Page) -> Report {
        let mut spans = page.spans.into_iter().map(|span| (span.start, span.end));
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
        markdown.extend(page.next.map(Cursor::advice));
        facts["next_cursor"] = json!(page.next.map(|next| next.to_string()));
        Report { markdown: markdown.trim_end().to_owned(), json: facts.to_string(), is_error: false }
    }
}
