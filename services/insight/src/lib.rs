//! Joins what the other services know into `impact`, `explore` and `overview`. It keeps only caches.

mod changes;
mod crossings;
mod diff;
mod explore;
mod impact;
mod markdown;
mod overview;
mod owners;
mod render;
mod runners;
mod stale_notes;
mod team;
mod verify;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sightline_bus::{Bus, Fresh, Starting};
use sightline_proto::catalog::{Source, SourceSelector};
use sightline_proto::insight::*;
use sightline_proto::{Caller, Status, rpcs};

type Result<T> = std::result::Result<T, Status>;

#[derive(Clone)]
struct InsightService {
    bus: Bus,
    /// By source.
    teams: Arc<Mutex<HashMap<String, Arc<tokio::sync::Mutex<team::Team>>>>>,
    /// By workspace: whether it has any approved memory.
    remembers: Fresh<String, bool>,
}

rpcs! {
    impl Insight for InsightService {
        impact(ImpactRequest) -> ImpactReport;
        explore(ExploreRequest) -> Exploration;
        overview(OverviewRequest) -> OverviewReport;
        find_owners(OwnersRequest) -> Owners;
    }
}

pub fn start(bus: &Bus) -> Starting<'_> {
    Box::pin(serve(bus))
}

async fn serve(bus: &Bus) -> anyhow::Result<()> {
    let service = InsightService { bus: bus.clone(), teams: Arc::default(), remembers: Fresh::default() };
    bus.serve_computing(server(service.clone())).await?;
    bus.on_removal(move |removals| {
        service.teams.lock().retain(|source, _| !removals.sources.contains(source));
        std::future::ready(Ok(()))
    })
    .await?;
    Ok(())
}

impl InsightService {
    async fn source(&self, caller: &Caller, name: &str) -> Result<Source> {
        let selector = SourceSelector { source_name: name.to_owned(), ..SourceSelector::default() };
        self.bus.resolve(caller, selector).await
    }

    async fn find_owners(&self, caller: &Caller, request: OwnersRequest) -> Result<Owners> {
        let source = self.source(caller, &request.source_name).await?;
        let paths: Vec<&str> = request.paths.iter().map(String::as_str).collect();
        Ok(Owners { owners: self.owners(caller, &source, &paths, &paths).await? })
    }
}
