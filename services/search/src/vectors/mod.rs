//! Where vectors are searched. SQL holds the truth (`stored`); a [`VectorStore`] holds a copy that can be lost.

mod embedded;
pub mod qdrant;
#[cfg(test)]
mod stand_in;
pub mod stored;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use sightline_proto::async_trait;
use sightline_settings::Settings;

use crate::Result;
use crate::chunking::Key;

/// The vectors that may be compared with each other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Space {
    pub workspace: String,
    pub corpus: String,
    pub model: String,
}

/// A space that was never written, or was lost, is empty.
#[async_trait]
pub trait VectorStore: Send + Sync {
    async fn put(&self, space: &Space, vectors: Vec<(Key, Vector)>) -> Result<()>;
    async fn remove(&self, space: &Space, keys: &[Key]) -> Result<()>;
    async fn keys(&self, space: &Space) -> Result<Vec<Key>>;
    /// Keys with their cosines, nearest first.
    async fn nearest(
        &self,
        space: &Space,
        query: &Vector,
        limit: usize,
        among: Option<&[Key]>,
    ) -> Result<Vec<(Key, f32)>>;
    /// Drops these workspaces and corpora, under every model.
    async fn forget(&self, workspaces: &[String], corpora: &[String]) -> Result<()>;
}

pub fn open(settings: &Settings) -> anyhow::Result<Arc<dyn VectorStore>> {
    Ok(match settings.get(qdrant::URL) {
        Some(url) => Arc::new(qdrant::Qdrant::new(url, settings.get(qdrant::KEY))?),
        None => Arc::new(embedded::Embedded::default()),
    })
}

/// A direction, in signed bytes: a quarter of the memory, for an error in the third decimal of a cosine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vector(Vec<i8>);

impl Vector {
    pub fn new(values: &[f32]) -> Vector {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Vector(values.iter().map(|value| (value / largest * 127.0).round() as i8).collect())
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Vector {
        Vector(bytes.into_iter().map(u8::cast_signed).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().map(|value| value.cast_unsigned()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn inverse_length(&self) -> f32 {
        1.0 / (self.0.iter().map(|value| i32::from(*value).pow(2)).sum::<i32>().max(1) as f32).sqrt()
    }

    fn unit(&self) -> Vec<f32> {
        let scale = self.inverse_length();
        self.0.iter().map(|value| f32::from(*value) * scale).collect()
    }

    /// None if there is nothing to blend.
    pub fn blend<'a>(parts: impl Iterator<Item = (&'a Vector, f32)>) -> Option<Vector> {
        let mut sum: Vec<f32> = Vec::new();
        for (vector, weight) in parts {
            let scale = vector.inverse_length() * weight;
            sum.resize(sum.len().max(vector.0.len()), 0.0);
            sum.iter_mut().zip(&vector.0).for_each(|(total, value)| *total += f32::from(*value) * scale);
        }
        (!sum.is_empty()).then(|| Vector::new(&sum))
    }

    pub fn mean<'a>(vectors: impl Iterator<Item = &'a Vector>) -> Option<Vector> {
        Vector::blend(vectors.map(|vector| (vector, 1.0)))
    }
}
