//! Texts that are too long for an address, kept so that every gateway can answer for one.

use sightline_proto::catalog::{Paste, PasteId};
use sightline_proto::{Caller, OrInternal, Status};
use sightline_store::{now_ms, params};

use crate::{Catalog, Result};

/// Any reader may paste, so a workspace's room is bounded.
const KEPT_PASTES: u64 = 100;
const MAX_BYTES: usize = 2 << 20;

impl Catalog {
    pub async fn save_paste(&self, caller: &Caller, Paste { text }: Paste) -> Result<PasteId> {
        if text.len() > MAX_BYTES {
            return Err(Status::invalid_argument(format!("at most {} MiB can be pasted", MAX_BYTES >> 20)));
        }
        let id = format!("{:.32}", blake3::hash(text.as_bytes()).to_string());
        let insert = "INSERT INTO pastes VALUES ($1, $2, $3, $4)
                      ON CONFLICT (workspace, id) DO UPDATE SET stored_at = excluded.stored_at";
        self.db.execute(insert, params![&caller.workspace, &id, now_ms(), text.into_bytes()]).await?;
        let trim = "DELETE FROM pastes WHERE workspace = $1 AND id NOT IN
                    (SELECT id FROM pastes WHERE workspace = $1 ORDER BY stored_at DESC LIMIT $2)";
        self.db.execute(trim, params![&caller.workspace, KEPT_PASTES]).await?;
        Ok(PasteId { id })
    }

    pub async fn get_paste(&self, caller: &Caller, PasteId { id }: PasteId) -> Result<Paste> {
        let select = "SELECT data FROM pastes WHERE workspace = $1 AND id = $2";
        let row = self.db.first(select, params![&caller.workspace, id]).await?.ok_or_else(|| {
            Status::not_found(format!(
                "what was pasted is not here, as a workspace keeps only its last {KEPT_PASTES} pastes"
            ))
        })?;
        Ok(Paste { text: String::from_utf8(row.get(0)?).or_internal("read a pasted text")? })
    }
}
