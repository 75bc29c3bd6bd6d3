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

/// Of a list with more than `FLOOD` rows, a reader wants the count and the best `SAMPLE` before all else is pushed out.
const FLOOD: usize = 100;
const SAMPLE: usize = 30;
/// After its sample, such a list sits out until another of weight 1 has had so many more bytes.
const PAUSE: usize = MAX_TEXT_BYTES / 4;

/// If a ranked list of `total` rows is too long to lead with, how many of them do lead.
pub fn sample_of(total: usize) -> Option<usize> {
    (total > FLOOD).then_some(SAMPLE)
}

/// A list to be paged.
pub struct List {
    /// The bytes of each row.
    pub sizes: Vec<usize>,
    /// Its share of a page, beside the other lists that still have rows.
    pub weight: usize,
    /// If set, the first page has at most so many of its rows.
    pub sample: Option<usize>,
}

impl FromIterator<usize> for List {
    fn from_iter<T: IntoIterator<Item = usize>>(sizes: T) -> List {
        List { sizes: sizes.into_iter().collect(), weight: 1, sample: None }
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
        for (row, size) in list.sizes.iter().enumerate() {
            let waits = list.sample.is_some_and(|sample| row >= sample);
            order.push((before / list.weight.max(1) + if waits { PAUSE } else { 0 }, number, *size, waits));
            before += size;
        }
    }
    order.sort_by_key(|(turn, ..)| *turn);

    let (earlier, rest) = order.split_at(cursor.offset.min(order.len()));
    let mut spans = vec![0..0; lists.len()];
    for (_, number, ..) in earlier {
        let passed = spans[*number].end + 1;
        spans[*number] = passed..passed;
    }
    let mut taken = 0;
    for (_, number, size, waits) in rest {
        if (!budget.admits_bytes(*size) || *waits && earlier.is_empty()) && taken > 0 {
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
        let lists =
            [List { weight: 3, ..List::from_iter([10; 500]) }, List::from_iter([10; 500]), List::from_iter([10, 10])];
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
    fn the_rest_of_a_sampled_list_comes_on_later_pages() {
        let lists = [List { sample: Some(2), ..List::from_iter([10; 50]) }, List::from_iter([10; 5])];
        let first = deal(&lists, Cursor::default(), Budget::new(1000));
        let second = deal(&lists, first.next.unwrap(), Budget::new(1000));
        assert_eq!((first.spans, second.spans, second.next), (vec![0..2, 0..5], vec![2..50, 5..5], None));
    }

    #[test]
    fn a_sampled_list_does_not_wait_for_the_end_of_a_long_one() {
        let lists = [List { sample: Some(2), ..List::from_iter([100; 500]) }, List::from_iter([100; 500])];
        let first = deal(&lists, Cursor::default(), Budget::default());
        let second = deal(&lists, first.next.unwrap(), Budget::default());
        assert!(first.spans[0] == (0..2) && second.spans.iter().all(|span| span.len() > 100), "{:?}", second.spans);
    }

    #[test]
    fn a_row_over_the_budget_has_a_page_to_itself() {
        let page = deal(&[List::from_iter([900, 1])], Cursor::default(), Budget::new(10));
        assert_eq!((page.spans[0].clone(), page.next.unwrap().offset), (0..1, 1));
    }
}
