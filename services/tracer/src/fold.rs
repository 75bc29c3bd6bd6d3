//! Folds a sequence of calls: whenever a run of steps repeats the run just before it, the two become one.
//!
//! Runs are compared without their counts, so an outer loop folds even if its inner loop varies in length.

use std::collections::HashMap;

/// How many earlier steps of the same call are tried as the end of a loop's previous turn.
const MAX_TRIES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Folded {
    pub call: u32,
    pub count: u64,
    /// The length of the longest loop that starts here, or zero.
    pub loop_steps: u32,
}

pub fn fold(calls: impl IntoIterator<Item = u32>) -> Vec<Folded> {
    let mut steps: Vec<Folded> = Vec::new();
    let mut places: HashMap<u32, Vec<usize>> = HashMap::new();
    for call in calls {
        // The commonest loop, and all that the search below would find.
        if let Some(last) = steps.last_mut().filter(|last| last.call == call) {
            last.count += 1;
            continue;
        }
        places.entry(call).or_default().push(steps.len());
        steps.push(Folded { call, count: 1, loop_steps: 0 });
        // What is left after a fold was free of repeats before, so one fold is enough.
        let mut lengths = places[&call].iter().rev().skip(1).take(MAX_TRIES).map(|place| steps.len() - 1 - place);
        let Some(length) = lengths.find(|length| ends_in_repeat(&steps, *length)) else { continue };
        let first = steps.len() - 2 * length;
        for offset in (0..length).rev() {
            let Some(again) = steps.pop() else { break };
            places.entry(again.call).or_default().pop();
            let step = &mut steps[first + offset];
            step.count += again.count;
            step.loop_steps = step.loop_steps.max(again.loop_steps);
        }
        steps[first].loop_steps = steps[first].loop_steps.max(length as u32);
    }
    steps
}

fn ends_in_repeat(steps: &[Folded], length: usize) -> bool {
    let backwards = || steps.iter().rev().map(|step| step.call);
    2 * length <= steps.len() && backwards().take(length).eq(backwards().skip(length).take(length))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn folded(calls: &str) -> String {
        fold(calls.chars().map(u32::from))
            .iter()
            .map(|step| format!("{}{}", step.call as u8 as char, step.count))
            .collect()
    }

    #[test]
    fn loops_fold_and_other_repeats_keep_their_place() {
        assert_eq!(folded("xaaay"), "x1a3y1");
        assert_eq!(folded("abbbcabbcd"), "a2b5c2d1");
        assert_eq!(folded("abca"), "a1b1c1a1");
        assert_eq!(folded("ababa"), "a2b2a1");
        assert_eq!(fold([7, 8, 9, 7, 8, 9])[0].loop_steps, 3);
    }

    #[test]
    fn no_call_is_lost_and_no_succession_is_invented() {
        let mut random = rand::rngs::StdRng::seed_from_u64(7);
        for _ in 0..200 {
            let calls: Vec<u32> = (0..300).map(|_| random.random_range(0..4)).collect();
            let steps = fold(calls.iter().copied());
            for call in 0..4 {
                let counted: u64 = steps.iter().filter(|step| step.call == call).map(|step| step.count).sum();
                assert_eq!(counted, calls.iter().filter(|made| **made == call).count() as u64);
            }
            assert!(steps.windows(2).all(|pair| calls.windows(2).any(|made| made == [pair[0].call, pair[1].call])));
            assert_eq!((steps[0].call, steps[steps.len() - 1].call), (calls[0], calls[299]));
        }
    }
}
