//! The graph service links each file's facts into a code graph, keeps it at the catalog's revision, and walks it.

#[cfg(test)]
mod cases;
mod code;
mod contracts;
mod impact;
mod index;
mod json;
mod link;
mod live;
mod mentions;
mod model;
mod open;
mod query;
mod stored_links;
mod trace;

use std::sync::Arc;

use sightline_bus::{Bus, Recent, Starting};
use sightline_proto::catalog::{Removals, Source};
use sightline_proto::graph::*;
use sightline_proto::{Status, rpcs, topics};
use sightline_settings::{Setting, Settings};
use sightline_store::{Db, Value, params};

const KEPT_SOURCES: Setting =
    Setting::new("SIGHTLINE_GRAPHS_IN_MEMORY", "How many sources' graphs a process keeps in memory.").or("24");
pub const SETTINGS: &[Setting] = &[KEPT_SOURCES];

const KEPT_TEXT_BYTES: usize = 96 << 20;
const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];

type Result<T> = std::result::Result<T, Status>;

#[derive(Clone)]
struct GraphService {
    bus: Bus,
    db: Db,
    /// Live graphs, by source.
    sources: Recent<String, live::Slot>,
    /// Graphs of earlier revisions that a cursor still points into.
    earlier: Recent<(String, u64), live::Slot>,
    /// Loaded graph files, by workspace and version.
    files: Recent<(String, String), Arc<json::Loaded>>,
    /// Files' texts, by workspace, hash and extension.
    texts: Recent<String, Arc<mentions::Lines>>,
}

rpcs! {
    impl Graph for GraphService {
        build(BuildRequest) -> BuildReport;
        load(Selector) -> Summary;
        find_node(FindRequest) -> Found;
        get_context(ContextRequest) -> Context;
        get_edge_path(PathRequest) -> Path;
        list_gaps(GapsRequest) -> Gaps;
        reach(ReachRequest) -> Reached;
        connect(ConnectRequest) -> Connections;
        look_up(LookUpRequest) -> Referents;
        find_flow(FlowRequest) -> Flow;
        take_survey(SurveyRequest) -> Survey;
        find_unused(SurveyRequest) -> UnusedDeclarations;
    }
}

pub fn start<'a>(bus: &'a Bus, db: &'a Db, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, db, settings))
}

async fn serve(bus: &Bus, db: &Db, settings: &Settings) -> anyhow::Result<()> {
    db.migrate("graph", MIGRATIONS).await?;
    let service = GraphService {
        bus: bus.clone(),
        db: db.clone(),
        sources: Recent::new(settings.require::<std::num::NonZeroUsize>(KEPT_SOURCES)?.get()),
        earlier: Recent::new(2),
        files: Recent::new(4),
        texts: Recent::weighing(KEPT_TEXT_BYTES, |text| text.bytes()),
    };
    bus.serve_computing(server(service.clone())).await?;
    trace::start(&service).await?;
    let follower = service.clone();
    bus.on(topics::REVISION, move |source| follower.clone().follow(source)).await?;
    bus.on_removal(move |removals| service.clone().forget(removals)).await?;
    Ok(())
}

impl GraphService {
    /// Links a new revision before anyone asks for it, if the source is watched or its graph is in use.
    async fn follow(self, source: Source) -> Result<()> {
        if source.watched || self.sources.get(&source.id).is_some() {
            self.current(&source).await?;
        }
        Ok(())
    }

    async fn forget(self, Removals { workspaces, sources }: Removals) -> Result<()> {
        self.sources.retain(|source| !sources.contains(source));
        self.earlier.retain(|(source, _)| !sources.contains(source));
        self.files.retain(|(workspace, _)| !workspaces.contains(workspace));
        self.texts.retain(|_| false);
        let mut tx = self.db.begin().await?;
        tx.execute_in(
            "DELETE FROM link_states WHERE source IN ({})",
            params![],
            sources.iter().map(Value::from).collect(),
        )
        .await?;
        tx.execute_in(
            "DELETE FROM named_graphs WHERE workspace IN ({})",
            params![],
            workspaces.iter().map(Value::from).collect(),
        )
        .await?;
        Ok(tx.commit().await?)
    }
}
