//! Bounded queues of calls, each of which lasts while a call is in it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Queues<K> {
    at_once: usize,
    length: usize,
    queues: Mutex<HashMap<K, Weak<Queue>>>,
}

/// Each call holds a reference, so their count is the queue's length.
pub struct Queue(Arc<Semaphore>);

impl<K: Eq + Hash> Queues<K> {
    /// Each holds `length` calls, of which `at_once` may be under way.
    pub fn new(at_once: usize, length: usize) -> Queues<K> {
        Queues { at_once, length, queues: Mutex::default() }
    }

    /// None if that queue is full.
    pub fn join(&self, key: K) -> Option<Arc<Queue>> {
        let mut queues = self.queues.lock();
        if let Some(queue) = queues.get(&key).and_then(Weak::upgrade) {
            return (Arc::strong_count(&queue) <= self.length).then_some(queue);
        }
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = Arc::new(Queue(Arc::new(Semaphore::new(self.at_once))));
        queues.insert(key, Arc::downgrade(&queue));
        Some(queue)
    }
}

impl Queue {
    /// Waits for those who asked before. The turn ends when it is dropped.
    pub async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        self.0.clone().acquire_owned().await.ok()
    }
}
