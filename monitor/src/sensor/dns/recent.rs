//! A map that forgets what was touched longest ago, so that no workload can grow it without end.

use std::hash::Hash;

use foldhash::HashMap;

/// It holds between this many and twice as many.
const GENERATION: usize = 4096;

pub struct Recent<Key, Value> {
    new: HashMap<Key, Value>,
    old: HashMap<Key, Value>,
}

impl<Key, Value> Default for Recent<Key, Value> {
    fn default() -> Self {
        Self { new: HashMap::default(), old: HashMap::default() }
    }
}

impl<Key: Eq + Hash, Value: Default> Recent<Key, Value> {
    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.new.get(key).or_else(|| self.old.get(key))
    }

    pub fn touch(&mut self, key: Key) -> &mut Value {
        let kept = self.remove(&key).unwrap_or_default();
        if self.new.len() >= GENERATION {
            self.old = std::mem::take(&mut self.new);
        }
        self.new.entry(key).or_insert(kept)
    }

    pub fn remove(&mut self, key: &Key) -> Option<Value> {
        self.new.remove(key).or_else(|| self.old.remove(key))
    }
}
