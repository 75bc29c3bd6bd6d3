//! Lets the requests that queued together share one read, with none of them given a stale answer.
//!
//! A read that began after a request arrived shows all that its sender had done by then. So the busier a gateway is,
//! the fewer reads each call needs, and a call that did not wait always makes its own.

use std::hash::Hash;
use std::time::{Duration, Instant};

use sightline_proto::{Caller, Status};

use crate::Recent;

const CAPACITY: usize = 4096;

/// The key must hold all that the answer depends on, the workspace included.
#[derive(Clone)]
pub struct Fresh<K: Eq + Hash, V> {
    /// Each with the time when its read began.
    answers: Recent<K, (Instant, V)>,
    is_shared: fn(&V) -> bool,
}

impl<K: Eq + Hash, V: Clone> Default for Fresh<K, V> {
    fn default() -> Fresh<K, V> {
        Fresh::sharing(|_| true)
    }
}

impl<K: Eq + Hash, V: Clone> Fresh<K, V> {
    pub fn sharing(is_shared: fn(&V) -> bool) -> Fresh<K, V> {
        Fresh { answers: Recent::new(CAPACITY), is_shared }
    }

    pub async fn get(
        &self,
        caller: &Caller,
        key: K,
        read: impl Future<Output = Result<V, Status>>,
    ) -> Result<V, Status> {
        if caller.waited_ms == 0 {
            return read.await;
        }
        let waited = Duration::from_millis(caller.waited_ms.into());
        if let Some((_, answer)) = self.answers.get(&key).filter(|(began, _)| began.elapsed() < waited) {
            return Ok(answer);
        }
        let began = Instant::now();
        let answer = read.await?;
        if (self.is_shared)(&answer) {
            self.answers.put(key, (began, answer.clone()));
        }
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_read_serves_only_those_who_arrived_before_it_began() {
        let fresh = Fresh::sharing(|answer: &u32| *answer < 10);
        let get = async |waited_ms, key, answer| {
            fresh.get(&Caller { waited_ms, ..Caller::default() }, key, async { Ok(answer) }).await.unwrap()
        };
        let long = 600_000;
        assert_eq!([get(long, "a", 1).await, get(long, "a", 2).await, get(long, "b", 3).await], [1, 1, 3]);
        tokio::time::sleep(Duration::from_millis(5)).await;
        assert_eq!([get(0, "a", 4).await, get(2, "a", 5).await, get(long, "a", 6).await], [4, 5, 5]);
        assert_eq!([get(long, "own", 10).await, get(long, "own", 11).await], [10, 11]);
    }
}
