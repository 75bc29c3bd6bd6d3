//! An LRU cache that requests share.

use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Recent<K: Eq + Hash, V>(Arc<Mutex<LruCache<K, V>>>);

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    pub fn new(capacity: usize) -> Recent<K, V> {
        Recent(Arc::new(Mutex::new(LruCache::sparse(NonZeroUsize::new(capacity).unwrap_or(NonZeroUsize::MIN)))))
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.0.lock().get(key).cloned()
    }

    pub fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.0.lock().get_or_insert(key, make).clone()
    }

    pub fn retain(&self, keep: impl Fn(&K) -> bool) {
        self.0.lock().retain(|key, _| keep(key));
    }
}
