//! A cache bounded by weight, in which equal requests in flight share one fetch. Failures are never kept.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};
use lru::LruCache;
use parking_lot::Mutex;

use crate::failure::Failure;

/// What an entry weighs besides its key and value.
const OVERHEAD: usize = 256;

#[derive(Clone)]
pub struct Fetched<V> {
    pub value: V,
    /// Zero for a value that is shared while in flight, but not kept.
    pub life: Duration,
    pub bytes: usize,
}

type Fetch<V> = BoxFuture<'static, Result<Fetched<V>, Failure>>;

pub struct Memo<V> {
    max_bytes: usize,
    state: Mutex<State<V>>,
}

struct State<V> {
    kept: LruCache<String, (Fetched<V>, Instant)>,
    bytes: usize,
    /// Weak, so that a fetch is dropped with its last waiter.
    in_flight: HashMap<String, WeakShared<Fetch<V>>>,
}

impl<V: Clone + Send + Sync + 'static> Memo<V> {
    pub fn new(max_bytes: usize) -> Memo<V> {
        Memo {
            max_bytes,
            state: Mutex::new(State { kept: LruCache::unbounded(), bytes: 0, in_flight: HashMap::new() }),
        }
    }

    pub async fn get(
        &self,
        key: String,
        fetch: impl Future<Output = Result<Fetched<V>, Failure>> + Send + 'static,
    ) -> Result<V, Failure> {
        let shared = {
            let mut state = self.state.lock();
            match state.kept.get(&key) {
                Some((kept, since)) if since.elapsed() < kept.life => return Ok(kept.value.clone()),
                _ => state.remove(&key),
            }
            state.in_flight.retain(|_, fetch| fetch.upgrade().is_some());
            let shared = state.in_flight.get(&key).and_then(WeakShared::upgrade);
            let shared = shared.unwrap_or_else(|| fetch.boxed().shared());
            state.in_flight.extend(shared.downgrade().map(|weak| (key.clone(), weak)));
            shared
        };
        let outcome = shared.clone().await;
        let mut state = self.state.lock();
        // Only the first waiter to return stores the value.
        if state.in_flight.get(&key).and_then(WeakShared::upgrade).is_some_and(|current| current.ptr_eq(&shared)) {
            state.in_flight.remove(&key);
            if let Some(fetched) = outcome.as_ref().ok().filter(|fetched| !fetched.life.is_zero()) {
                state.insert(key, fetched.clone(), self.max_bytes);
            }
        }
        outcome.map(|fetched| fetched.value)
    }

    /// Drops the entry, unless another caller has already replaced it.
    pub fn forget(&self, key: &str, stale: &V)
    where
        V: PartialEq,
    {
        let mut state = self.state.lock();
        if state.kept.peek(key).is_some_and(|(kept, _)| kept.value == *stale) {
            state.remove(key);
        }
    }
}

impl<V> State<V> {
    fn insert(&mut self, key: String, mut fetched: Fetched<V>, max_bytes: usize) {
        fetched.bytes += key.len() + OVERHEAD;
        if fetched.bytes > max_bytes {
            return;
        }
        self.bytes += fetched.bytes;
        self.kept.put(key, (fetched, Instant::now()));
        while self.bytes > max_bytes
            && let Some((_, (evicted, _))) = self.kept.pop_lru()
        {
            self.bytes -= evicted.bytes;
        }
    }

    fn remove(&mut self, key: &str) {
        self.bytes -= self.kept.pop(key).map_or(0, |(removed, _)| removed.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn fault_24_the_least_recently_used_entry_makes_room() {
        let memo = Memo::new(25_000);
        let get = async |key: &str, value: u32| {
            let fetch = async move { Ok(Fetched { value, life: Duration::from_secs(3600), bytes: 10_000 }) };
            memo.get(key.to_owned(), fetch).await.unwrap()
        };
        assert_eq!([get("a", 1).await, get("b", 2).await, get("a", 3).await, get("c", 4).await], [1, 2, 1, 4]);
        assert_eq!([get("a", 5).await, get("b", 6).await], [1, 6]);
    }
}
