//! A small cache that forgets what was used longest ago.

use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub struct Recent<K, V> {
    capacity: usize,
    /// A clock, and each entry with the time of its last use.
    state: Arc<Mutex<State<K, V>>>,
}

type State<K, V> = (u64, FxHashMap<K, (u64, V)>);

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    pub fn new(capacity: usize) -> Recent<K, V> {
        Recent { capacity, state: Arc::default() }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let (clock, entries) = &mut *self.state.lock();
        let (used, value) = entries.get_mut(key)?;
        *clock += 1;
        *used = *clock;
        Some(value.clone())
    }

    pub fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V {
        let (clock, entries) = &mut *self.state.lock();
        *clock += 1;
        let (used, value) = entries.entry(key).or_insert_with(|| (0, make()));
        *used = *clock;
        let value = value.clone();
        if entries.len() > self.capacity {
            let oldest = entries.values().map(|(used, _)| *used).min();
            entries.retain(|_, (used, _)| Some(*used) != oldest);
        }
        value
    }

    pub fn retain(&self, keep: impl Fn(&K) -> bool) {
        self.state.lock().1.retain(|key, _| keep(key));
    }
}
