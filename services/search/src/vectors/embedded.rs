//! Vectors in this process's memory, searched exactly by a SIMD scan.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use sightline_proto::{Status, async_trait};

use super::{Space, Vector, VectorStore};
use crate::chunking::Key;
use crate::{Result, blocking, rank};

#[derive(Default)]
pub struct Embedded(Mutex<HashMap<Space, Arc<RwLock<Table>>>>);

#[derive(Default)]
struct Table {
    dimensions: usize,
    /// Row after row.
    values: Vec<i8>,
    /// Each row's key, and the inverse of its length.
    rows: Vec<(Key, f32)>,
    row_of: FxHashMap<Key, usize>,
}

impl Table {
    fn remove(&mut self, key: Key) {
        let Some(row) = self.row_of.remove(&key) else { return };
        self.rows.swap_remove(row);
        let last = self.rows.len() * self.dimensions;
        self.values.copy_within(last.., row * self.dimensions);
        self.values.truncate(last);
        self.row_of.extend(self.rows.get(row).map(|(moved, _)| (*moved, row)));
    }

    /// Inlined into each caller, so that it is vectorised for that caller's instruction set.
    #[inline(always)]
    fn cosines(&self, query: &Vector, rows: &[usize]) -> Vec<(usize, f32)> {
        let (scale, query): (f32, Vec<i16>) =
            (query.inverse_length(), query.0.iter().map(|value| i16::from(*value)).collect());
        let mut cosines = Vec::with_capacity(rows.len());
        for row in rows {
            let mut dot = 0_i32;
            for (a, b) in self.values[row * self.dimensions..][..self.dimensions].iter().zip(&query) {
                dot = dot.wrapping_add(i32::from(*a) * i32::from(*b));
            }
            cosines.push((*row, dot as f32 * scale * self.rows[*row].1));
        }
        cosines
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn cosines_avx2(&self, query: &Vector, rows: &[usize]) -> Vec<(usize, f32)> {
        self.cosines(query, rows)
    }

    fn scan(&self, query: &Vector, rows: &[usize]) -> Vec<(usize, f32)> {
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has just been seen to support AVX2.
            return unsafe { self.cosines_avx2(query, rows) };
        }
        self.cosines(query, rows)
    }
}

impl Embedded {
    fn table(&self, space: &Space) -> Arc<RwLock<Table>> {
        self.0.lock().entry(space.clone()).or_default().clone()
    }
}

#[async_trait]
impl VectorStore for Embedded {
    async fn put(&self, space: &Space, vectors: Vec<(Key, Vector)>) -> Result<()> {
        let table = self.table(space);
        let table = &mut *table.write();
        for (key, vector) in vectors {
            if !table.rows.is_empty() && vector.0.len() != table.dimensions {
                return Err(Status::failed_precondition(format!("{} gave vectors of two sizes", space.model)));
            }
            table.remove(key);
            table.dimensions = vector.0.len();
            table.row_of.insert(key, table.rows.len());
            table.rows.push((key, vector.inverse_length()));
            table.values.extend(vector.0);
        }
        Ok(())
    }

    async fn remove(&self, space: &Space, keys: &[Key]) -> Result<()> {
        let table = self.table(space);
        let mut table = table.write();
        keys.iter().for_each(|key| table.remove(*key));
        Ok(())
    }

    async fn keys(&self, space: &Space) -> Result<Vec<Key>> {
        Ok(self.table(space).read().row_of.keys().copied().collect())
    }

    async fn nearest(
        &self,
        space: &Space,
        query: &Vector,
        limit: usize,
        among: Option<&[Key]>,
    ) -> Result<Vec<(Key, f32)>> {
        let (table, query, among) = (self.table(space), query.clone(), among.map(<[Key]>::to_vec));
        let search = move || {
            let table = table.read();
            let mut rows: Vec<usize> = match among {
                Some(keys) => keys.iter().filter_map(|key| table.row_of.get(key).copied()).collect(),
                None => (0..table.rows.len()).collect(),
            };
            rows.sort_unstable();
            rows.dedup();
            rank::best(table.scan(&query, &rows), limit)
                .into_iter()
                .map(|(row, cosine)| (table.rows[row].0, cosine))
                .collect()
        };
        blocking(search).await
    }

    async fn forget(&self, workspaces: &[String], corpora: &[String]) -> Result<()> {
        self.0.lock().retain(|space, _| !workspaces.contains(&space.workspace) && !corpora.contains(&space.corpus));
        Ok(())
    }
}
