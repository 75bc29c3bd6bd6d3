//! Keeps the catalog's answers about tokens and workspaces for a moment, as every request needs one.

use std::collections::HashMap;
use std::time::Duration;

use futures::stream::select;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use sightline_bus::{Bus, Events};
use sightline_proto::common::Empty;
use sightline_proto::{Status, topics};
use tokio::sync::OnceCell;
use tokio::task::unconstrained;
use tokio::time::Instant;

/// How late an expiry can take hold, or a revocation whose event does not arrive.
const LIFETIME: Duration = Duration::from_secs(5);
const CAPACITY: usize = 10_000;

/// Refusals are not kept, so a new token works at once and a stranger cannot fill this.
pub struct Cache<V> {
    is_on: bool,
    state: OnceCell<Mutex<State<V>>>,
}

struct State<V> {
    /// By a hash, so that no secret stays in memory.
    entries: HashMap<blake3::Hash, (Instant, V)>,
    withdrawals: Events<Empty>,
    /// What was asked for before this may have been withdrawn since.
    cleared: Instant,
}

impl<V> State<V> {
    /// Reading the events here, not in a task, lets a revocation hold for the very next request.
    fn catch_up(&mut self) {
        while let Some(Some(_)) = unconstrained(self.withdrawals.next()).now_or_never() {
            self.entries.clear();
            self.cleared = Instant::now();
        }
    }
}

impl<V: Clone> Cache<V> {
    pub fn new(is_on: bool) -> Cache<V> {
        Cache { is_on, state: OnceCell::new() }
    }

    pub async fn get(&self, bus: &Bus, key: &str, ask: impl Future<Output = Result<V, Status>>) -> Result<V, Status> {
        if !self.is_on {
            return ask.await;
        }
        let state = self.state.get_or_try_init(|| subscribe(bus)).await?;
        let key = blake3::hash(key.as_bytes());
        {
            let mut state = state.lock();
            state.catch_up();
            if let Some((asked, value)) = state.entries.get(&key)
                && asked.elapsed() < LIFETIME
            {
                return Ok(value.clone());
            }
        }
        let asked = Instant::now();
        let value = ask.await?;
        let mut state = state.lock();
        if state.entries.len() >= CAPACITY {
            state.entries.clear();
        }
        if asked > state.cleared {
            state.entries.insert(key, (asked, value.clone()));
        }
        Ok(value)
    }
}

async fn subscribe<V>(bus: &Bus) -> Result<Mutex<State<V>>, Status> {
    let withdrawals = select(bus.subscribe(topics::REVOKED).await?, bus.subscribe(topics::REMOVED).await?).boxed();
    Ok(Mutex::new(State { entries: HashMap::new(), withdrawals, cleared: Instant::now() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_answer_lasts_until_a_revocation_or_for_a_moment() {
        let (bus, cache) = (Bus::in_process(), Cache::new(true));
        let get = async |key, answer: Result<u32, Status>| cache.get(&bus, key, async { answer }).await.ok();
        assert_eq!(get("a", Err(Status::unauthenticated(""))).await, None);
        assert_eq!(get("a", Ok(1)).await, Some(1));
        assert_eq!(get("a", Ok(2)).await, Some(1));
        assert_eq!(get("b", Ok(3)).await, Some(3));
        bus.publish(topics::REVOKED, &Empty {}).await;
        assert_eq!(get("a", Ok(4)).await, Some(4));
        tokio::time::sleep(LIFETIME).await;
        assert_eq!(get("a", Ok(5)).await, Some(5));
    }
}
