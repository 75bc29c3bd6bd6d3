//! Personal sources: one caller's working tree, which stands in for the team's copy in that caller's answers.

use sightline_proto::catalog::{Source, Sources};
use sightline_proto::common::Empty;
use sightline_proto::{Caller, Scope};
use sightline_store::{now_ms, params};

use crate::sources::{FOLDER, Record};
use crate::{Catalog, Result};

/// A relay pushes at least daily while it runs.
const KEPT_UNUSED_MS: i64 = 14 * 24 * 3600 * 1000;

pub fn is_visible(source: &Source, caller: &Caller) -> bool {
    source.owner.as_ref().is_none_or(|owner| *owner == caller.subject || caller.may(Scope::Admin))
}

impl Catalog {
    pub async fn visible_records(&self, caller: &Caller) -> Result<Vec<Record>> {
        let mut records = self.records("workspace = $1", params![&caller.workspace]).await?;
        records.retain(|record| is_visible(&record.source, caller));
        Ok(records)
    }

    pub async fn list_sources_in_view(&self, caller: &Caller, _: Empty) -> Result<Sources> {
        let Sources { mut sources } = self.list_sources(caller, Empty {}).await?;
        let is_own = |source: &Source| [&source.id, &source.name].contains(&&caller.source);
        let twin = sources.iter().find(|source| is_own(source)).and_then(|own| own.copy_of.clone());
        // A folder's own workspace holds its other worktrees, which are twins too.
        let in_a_folder = caller.local && !caller.source.is_empty();
        let is_twin = |source: &Source| Some(&source.name) == twin.as_ref() || in_a_folder && source.kind == FOLDER;
        sources.retain(|source| is_own(source) || source.owner.is_none() && !is_twin(source));
        Ok(Sources { sources })
    }

    pub async fn remove_unused_personal_sources(&self) -> Result<()> {
        let unused = self.records("owner IS NOT NULL AND checked_at < $1", params![now_ms() - KEPT_UNUSED_MS]).await?;
        for Record { source, .. } in unused {
            self.delete_source(source).await?;
        }
        Ok(())
    }
}
