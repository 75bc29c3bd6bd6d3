//! Who did what.

use sightline_proto::catalog::{AuditEntry, AuditLog, AuditQuery};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Status};
use sightline_store::{Row, format_time, now_ms, params};

use crate::{Catalog, Result};

const MAX_TARGET_BYTES: usize = 512;

impl Catalog {
    pub async fn record_audit(&self, caller: &Caller, entry: AuditEntry) -> Result<Empty> {
        let target = &entry.target[..entry.target.floor_char_boundary(MAX_TARGET_BYTES)];
        let values = params![&caller.workspace, now_ms(), &caller.subject, entry.action, target, entry.outcome];
        self.db.execute("INSERT INTO audit VALUES ($1, $2, $3, $4, $5, $6)", values).await?;
        Ok(Empty {})
    }

    pub async fn list_audit(&self, caller: &Caller, query: AuditQuery) -> Result<AuditLog> {
        let before = match query.before.as_str() {
            "" => i64::MAX,
            time => time
                .parse::<jiff::Timestamp>()
                .map_err(|_| Status::invalid_argument("`before` must be an RFC 3339 time"))?
                .as_millisecond(),
        };
        let limit = if query.limit == 0 { 100 } else { query.limit.min(10_000) };
        let select = "SELECT action, target, outcome, subject, at FROM audit WHERE workspace = $1 AND at < $2 ORDER BY at DESC LIMIT $3";
        let entry = |row: Row| {
            Ok(AuditEntry {
                action: row.get(0)?,
                target: row.get(1)?,
                outcome: row.get(2)?,
                subject: row.get(3)?,
                at: format_time(row.get(4)?),
            })
        };
        let rows = self.db.all(select, params![&caller.workspace, before, limit]).await?;
        Ok(AuditLog { entries: rows.into_iter().map(entry).collect::<Result<_>>()? })
    }
}
