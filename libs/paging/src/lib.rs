//! Fits answers into a context window, with a cursor to the rest.
//!
//! An answer is some lists of rows. [`deal`] puts all rows in one order, so that one [`Cursor`] pages every list.
//! [`markdown`] and [`json`] write such pages.

mod budget;
mod cursor;
pub mod json;
pub mod markdown;

use std::ops::Range;

pub use budget::{Budget, MAX_TEXT_BYTES, first_that_fits};
pub use cursor::Cursor;

/// A list to be paged.
pub struct List {
    /// The bytes of each row.
    pub sizes: Vec<usize>,
    /// Its share of a page, beside the other lists that still have rows.
    pub weight: usize,
}

impl FromIterator<usize> for List {
    fn from_iter<T: IntoIterator<Item = usize>>(sizes: T) -> List {
        List { sizes: sizes.into_iter().collect(), weight: 1 }
    }
}

pub struct Page {
    /// The rows of each list that are on this page.
    pub spans: Vec<Range<usize>>,
    pub next: Option<Cursor>,
}

/// The page at `cursor`. Lists take turns, so the first page has the top of each, and short ones whole.
/// A page has at least one row, so that paging always ends.
pub fn deal(lists: &[List], cursor: Cursor, mut budget: Budget) -> Page {
    let mut order = Vec::new();
    for (number, list) in lists.iter().enumerate() {
        let mut before = 0;
        for size in &list.sizes {
            order.push((before / list.weight.max(1), number, *size));
            before += size;
        }
    }
    order.sort_by_key(|(turn, ..)| *turn);

    let (earlier, rest) = order.split_at(cursor.offset.min(order.len()));
    let mut spans = vec![0..0; lists.len()];
    for (_, number, _) in earlier {
        let passed = spans[*number].end + 1;
        spans[*number] = passed..passed;
    }
    let mut taken = 0;
    for (_, number, size) in rest {
        if !budget.admits_bytes(*size) && taken > 0 {
            break;
        }
        spans[*number].end += 1;
        taken += 1;
    }
    Page { spans, next: cursor.after(taken, order.len()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_hold_every_row_once_and_short_lists_come_whole() {
        let lists = [List { sizes: vec![10; 500], weight: 3 }, List::from_iter([10; 500]), List::from_iter([10, 10])];
        let first = deal(&lists, Cursor::default(), Budget::new(420));
        assert_eq!(first.spans, [0..30, 0..10, 0..2]);

        let (mut ends, mut next) = (vec![0; 3], Some(Cursor::default()));
        while let Some(cursor) = next {
            let page = deal(&lists, cursor, Budget::new(420));
            assert_eq!(page.spans.iter().map(|span| span.start).collect::<Vec<_>>(), ends);
            ends = page.spans.iter().map(|span| span.end).collect();
            next = page.next;
        }
        assert_eq!(ends, [500, 500, 2]);
    }

    #[test]
    fn a_row_over_the_budget_has_a_page_to_itself() {
        let page = deal(&[List::from_iter([900, 1])], Cursor::default(), Budget::new(10));
        assert_eq!((page.spans[0].clone(), page.next.unwrap().offset), (0..1, 1));
    }
}
