//! Links in SQL, so that a restart relinks only what changed while it was down. They are a cache: when they cannot be
//! used, everything is linked again.

use rustc_hash::FxHashMap;
use sightline_proto::OrInternal;
use sightline_store::{Value, params};

use crate::index::{Linked, Relinked, in_parallel};
use crate::live::Live;
use crate::{GraphService, Result};

/// Names the linker and every extractor, as links follow from both.
fn linker() -> String {
    let languages =
        sightline_syntax::LANGUAGES.iter().map(|language| format!(" {}/{}", language.name(), language.version()));
    crate::link::VERSION.to_string() + &languages.collect::<String>()
}

impl GraphService {
    /// The stored links with their revision, or revision zero.
    pub async fn stored_links(&self, source: &str) -> Result<(u64, FxHashMap<String, Linked>)> {
        // One statement, so that the rows are of one revision even while another process writes.
        let query =
            "SELECT path, data, revision FROM links JOIN link_states USING (source) WHERE source = $1 AND linker = $2";
        let rows = self.db.all(query, params![source, linker()]).await?;
        let revision = rows.first().map_or(Ok(0), |row| row.unsigned(2))?;
        let decoding = tokio::task::spawn_blocking(move || {
            let decoded = in_parallel(rows, |row| {
                Some((row.get(0).ok()?, postcard::from_bytes(&row.get::<Vec<u8>>(1).ok()?).ok()?))
            });
            decoded.into_iter().collect::<Option<_>>()
        });
        Ok(decoding.await.or_internal("decode links")?.map(|links| (revision, links)).unwrap_or_default())
    }

    /// `relinked` is what changed since revision `base`.
    pub async fn keep_links(&self, source: &str, base: u64, live: &Live, relinked: Relinked) {
        if let Err(error) = self.store_links(source, base, live, relinked).await {
            tracing::warn!(error = error.message(), "the links were not stored, so the next start will be slower");
        }
    }

    async fn store_links(&self, source: &str, base: u64, live: &Live, mut relinked: Relinked) -> Result<()> {
        if base == live.revision {
            return Ok(());
        }
        let mut tx = self.db.begin().await?;
        // Writing the row first makes other replicas wait here.
        let claim = "INSERT INTO link_states VALUES ($1, 0, $2) ON CONFLICT (source) DO UPDATE SET source = $1 RETURNING revision, linker";
        let stored = match tx.first(claim, params![source, linker()]).await? {
            Some(row) if row.get::<String>(1)? == linker() => row.unsigned(0)?,
            _ => 0,
        };
        if stored >= live.revision {
            return Ok(());
        }
        if stored != base || base == 0 {
            tx.execute("DELETE FROM links WHERE source = $1", params![source]).await?;
            relinked.written = live.index.linked.keys().cloned().collect();
        } else {
            let paths = relinked.written.iter().chain(&relinked.removed).map(Value::from).collect();
            tx.execute_in("DELETE FROM links WHERE source = $1 AND path IN ({})", params![source], paths).await?;
        }
        for paths in relinked.written.chunks(512) {
            let row = |path: &String| {
                Ok(params![source, path, postcard::to_stdvec(&live.index.linked[path]).or_internal("encode links")?])
            };
            tx.insert_all("INSERT INTO links VALUES {}", paths.iter().map(row).collect::<Result<_>>()?).await?;
        }
        tx.execute(
            "UPDATE link_states SET revision = $2, linker = $3 WHERE source = $1",
            params![source, live.revision, linker()],
        )
        .await?;
        Ok(tx.commit().await?)
    }
}
