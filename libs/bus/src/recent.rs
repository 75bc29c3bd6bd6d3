//! An LRU cache that requests share.

use std::hash::Hash;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Recent<K: Eq + Hash, V> {
    held: Arc<Mutex<Held<K, V>>>,
    capacity: usize,
    weigh: fn(&V) -> usize,
}

struct Held<K, V> {
    entries: LruCache<K, V>,
    weight: usize,
}

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    /// Holds so many entries.
    pub fn new(capacity: usize) -> Recent<K, V> {
        Recent::weighing(capacity, |_| 1)
    }

    /// Holds entries whose weights add up to `capacity`.
    pub fn weighing(capacity: usize, weigh: fn(&V) -> usize) -> Recent<K, V> {
        Recent { held: Arc::new(Mutex::new(Held { entries: LruCache::unbounded(), weight: 0 })), capacity, weigh }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.held.lock().entries.get(key).cloned()
    }

    pub fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V {
        let mut held = self.held.lock();
        if let Some(value) = held.entries.get(&key) {
            return value.clone();
        }
        let value = make();
        self.put_in(&mut held, key, value.clone());
        value
    }

    pub fn put(&self, key: K, value: V) {
        self.put_in(&mut self.held.lock(), key, value);
    }

    fn put_in(&self, held: &mut Held<K, V>, key: K, value: V) {
        held.weight += (self.weigh)(&value);
        held.weight -= held.entries.put(key, value).as_ref().map_or(0, self.weigh);
        while held.weight > self.capacity
            && let Some((_, oldest)) = held.entries.pop_lru()
        {
            held.weight -= (self.weigh)(&oldest);
        }
    }

    pub fn retain(&self, keep: impl Fn(&K) -> bool) {
        let mut held = self.held.lock();
        held.entries.retain(|key, _| keep(key));
        held.weight = held.entries.iter().map(|(_, value)| (self.weigh)(value)).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_until_the_rest_fit() {
        let cache = Recent::weighing(10, |weight: &usize| *weight);
        [("a", 4), ("b", 3), ("b", 4)].into_iter().for_each(|(key, weight)| cache.put(key, weight));
        assert_eq!(cache.get(&"a"), Some(4));
        cache.put("c", 5);
        assert_eq!(["a", "b", "c"].map(|key| cache.get(&key)), [Some(4), None, Some(5)]);
    }
}
