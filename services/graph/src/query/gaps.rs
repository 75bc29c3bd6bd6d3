//! The calls of a node that could not be resolved.

use sightline_proto::Caller;
use sightline_proto::graph::{Gaps, GapsRequest};

use super::find::resolve;
use super::{Budget, Cursor};
use crate::json::split_gaps;
use crate::{GraphService, Result};

impl GraphService {
    pub async fn list_gaps(&self, caller: &Caller, request: GapsRequest) -> Result<Gaps> {
        let cursor = Cursor::parse(&request.cursor)?;
        let opened = self.open(caller, request.graph, cursor).await?;
        let view = opened.view();
        let node = resolve(&opened, &request.node_id)?;
        let total = view.gaps(node.key).count();
        let mut budget = Budget::default();
        let page =
            view.gaps(node.key).skip(cursor.offset).take_while(|gap| budget.admits(&split_gaps([*gap].into_iter())));
        let (unresolved_calls, dynamic_gaps) = split_gaps(page);
        let next_cursor =
            opened.cursor_at(cursor.offset.saturating_add(unresolved_calls.len() + dynamic_gaps.len()), total);
        let (node_id, basis) = (node.id.to_string(), Some(opened.basis.clone()));
        Ok(Gaps { node_id, total_gaps: total as u64, unresolved_calls, dynamic_gaps, next_cursor, basis })
    }
}
