//! Pages of Markdown: a head, then sections of rows.

use std::fmt::Write;
use std::ops::Range;

use crate::{Budget, Cursor, List, Page, deal, sample_of};

/// For a section's `###`, and the line that counts its other rows.
const SECTION_FRAME_BYTES: usize = 28;

pub struct Section {
    title: String,
    rows: Vec<Row>,
    /// The rows, and any that follow them and were not given.
    total: usize,
    weight: usize,
    sample: Option<usize>,
}

struct Row {
    group: String,
    text: String,
}

impl Section {
    /// A bullet for each item. A section with none is not written.
    pub fn bullets(title: impl Into<String>, items: impl IntoIterator<Item = String>) -> Section {
        Section::grouped(title, items.into_iter().map(|item| (String::new(), format!("- {item}"))))
    }

    /// Rows as they are written, each after its group, such as a file's name. A group is written above its first row
    /// on each page. The title and a group may be empty.
    pub fn grouped(title: impl Into<String>, rows: impl IntoIterator<Item = (String, String)>) -> Section {
        let rows: Vec<Row> = rows.into_iter().map(|(group, text)| Row { group, text }).collect();
        Section { title: title.into(), total: rows.len(), rows, weight: 1, sample: None }
    }

    /// For a ranked list of `total` rows, of which more were given than this page and those before it can hold.
    /// A long one leads with a sample.
    pub fn out_of(self, total: usize) -> Section {
        Section { total, sample: sample_of(total), ..self }
    }

    /// Gives it `weight` times the room of another section.
    pub fn weighted(self, weight: usize) -> Section {
        Section { weight, ..self }
    }

    /// The most that it takes beside its rows.
    fn frame_bytes(&self) -> usize {
        let longest_group = self.rows.iter().map(|row| row.group.len()).max();
        longest_group.map_or(0, |group| self.title.len() + group + SECTION_FRAME_BYTES)
    }

    fn opens_group(&self, at: usize, first: usize) -> bool {
        !self.rows[at].group.is_empty() && (at == first || self.rows[at - 1].group != self.rows[at].group)
    }

    fn list(&self) -> List {
        let size = |(at, row): (usize, &Row)| {
            row.text.len() + 1 + if self.opens_group(at, 0) { row.group.len() + 1 } else { 0 }
        };
        List { sizes: self.rows.iter().enumerate().map(size).collect(), weight: self.weight, sample: self.sample }
    }

    fn write(&self, span: Range<usize>, text: &mut String) {
        if span.start < self.rows.len() && !self.title.is_empty() {
            let _ = writeln!(text, "\n### {}", self.title);
        }
        for at in span.clone() {
            if self.opens_group(at, span.start) {
                let _ = writeln!(text, "{}", self.rows[at].group);
            }
            let _ = writeln!(text, "{}", self.rows[at].text);
        }
        if span.end < self.total {
            let _ = writeln!(text, "- … {} more", self.total - span.end);
        }
    }

    /// As many of its rows as fit, and a count of the others, for an answer that has no further pages.
    pub fn within(&self, budget: Budget) -> String {
        let mut budget = budget.less(self.frame_bytes());
        let fitting = self.list().sizes.into_iter().take_while(|size| budget.admits_bytes(*size)).count();
        let mut text = String::new();
        self.write(0..fitting, &mut text);
        text
    }
}

/// The text of the page at `cursor`, which ends with the way to the next, and which rows of each section it holds.
pub fn page(head: &str, sections: &[Section], cursor: Cursor, budget: Budget) -> (String, Page) {
    let frames: usize = sections.iter().map(Section::frame_bytes).sum();
    let lists: Vec<List> = sections.iter().map(Section::list).collect();
    let page = deal(&lists, cursor, budget.less(head.len() + frames));
    let mut text = head.to_owned();
    for (section, span) in sections.iter().zip(&page.spans) {
        section.write(span.clone(), &mut text);
    }
    if let Some(next) = page.next {
        let _ = writeln!(text, "\n{}", Cursor::advice(next));
    }
    (text, page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_named_again_on_the_next_page() {
        let uses = Section::grouped("Uses", (1..=3).map(|line| ("a.py".to_owned(), format!("  {line} {:20}.", ""))));
        let sections = [uses, Section::bullets("Tests", ["t".to_owned()]), Section::bullets("Notes", [])];
        let (first, at) = page("Head\n", &sections, Cursor::default().at(7), Budget::new(140));
        let (second, end) = page("Head\n", &sections, at.next.unwrap(), Budget::new(140));
        let squeezed = |text: &str| text.replace(&" ".repeat(21), "");
        let advice = Cursor::advice("7:3");
        assert_eq!(
            squeezed(&first),
            format!("Head\n\n### Uses\na.py\n  1.\n  2.\n- … 1 more\n\n### Tests\n- t\n\n{advice}\n")
        );
        assert_eq!((squeezed(&second).as_str(), end.next), ("Head\n\n### Uses\na.py\n  3.\n", None));
    }
}
