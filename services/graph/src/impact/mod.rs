//! What depends on a change.

mod assurance;
mod callers;
mod connect;
mod crossing;
mod diff;
mod dispatch;
mod findings;
mod overview;
mod referents;
mod report;
mod schema;
mod seeds;
mod tests;
mod traced;
mod walk;

pub use callers::{called_by, overrides_library};
pub use connect::connections;
pub use overview::Overview;
use sightline_proto::Caller;
use sightline_proto::graph::{ReachRequest, Reached};
use walk::Walk;

use crate::index::Index;
use crate::mentions::Part;
use crate::open::Opened;
use crate::query::{Cursor, Lookup};
use crate::{GraphService, Result};

fn live_index(opened: &Opened) -> Result<&Index> {
    Ok(&opened.live()?.index)
}

impl GraphService {
    pub async fn reach(&self, caller: &Caller, request: ReachRequest) -> Result<Reached> {
        let opened = self.open(caller, request.graph, Cursor { revision: request.revision, offset: 0 }).await?;
        let mut walk = Walk::new(opened.view(), live_index(&opened)?, u32::try_from(request.depth).unwrap_or(u32::MAX));
        let mut words = Vec::new();
        for target in &request.targets {
            words.extend(
                walk.seed_target(Lookup::from(&opened), target)?
                    .zip(walk.sought.last().map(|sought| sought.word.clone())),
            );
        }
        if !request.changes.is_empty() {
            tokio::task::block_in_place(|| walk.seed_changes(request.changes));
        }
        request.endpoints.iter().for_each(|endpoint| walk.seed_foreign_endpoint(endpoint));
        request.crossings.into_iter().for_each(|crossing| walk.seed_crossing(crossing));
        request.confirmed.iter().for_each(|site| walk.seed_confirmed(site));
        walk.run();
        walk.select_by_trace();
        let (mut reached, sought) = walk.report(opened.basis.clone());
        let passed = request.mentions_passed.filter(|_| words.is_empty());
        let part = passed.map_or(Part::ALL, |rows| Part::page_after(rows as usize));
        self.assure(&caller.workspace, opened.live()?, &mut reached, &sought, part).await?;
        let occurs = |word: &str| reached.mentions.iter().any(|mention| mention.text.contains(word));
        match words.into_iter().find(|(_, word)| !occurs(word)) {
            Some((no_such_node, _)) => Err(no_such_node),
            None => Ok(reached),
        }
    }
}
