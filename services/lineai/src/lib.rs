//! The eight `lineai-*` tools. A [`Backend`] fetches nodes and relationships, `tools` decides what to fetch, and
//! `report` turns the result into Markdown and data.

mod backend;
mod config;
mod debug;
mod dotenv;
mod failure;
mod host;
mod hosts;
mod local;
mod model;
mod report;
mod tools;

use std::sync::Arc;

use backend::Backend;
use config::Config;
pub use config::SETTINGS;
use debug::DebugFiles;
use failure::{Failure, Kind};
use hosts::Hosts;
use sightline_bus::{Bus, Starting};
use sightline_proto::common::Empty;
use sightline_proto::lineai::{self, *};
use sightline_proto::{Caller, Status, rpcs};
use sightline_settings::Settings;
use sightline_store::Db;
use tools::Session;

pub fn start<'a>(bus: &'a Bus, db: &'a Db, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, db, settings))
}

async fn serve(bus: &Bus, db: &Db, settings: &Settings) -> anyhow::Result<()> {
    db.migrate("lineai", &[include_str!("../migrations/1.sql")]).await?;
    let config = Config::load(settings);
    // The other toolsets must still work, so a mistake is reported here and by each Lineai call, but stops nothing.
    if let Some(problem) = config.as_ref().map_or_else(Some, Config::problem) {
        tracing::warn!("the Lineai tools cannot be used: {}", problem.message);
    }
    let hosts = Arc::new(Hosts::new(db, settings, bus.is_clustered())?);
    bus.serve(lineai::server(Service { bus: bus.clone(), config, hosts: hosts.clone() })).await?;
    bus.on_removal(move |removals| {
        let hosts = hosts.clone();
        async move { hosts.remove(removals.workspaces).await }
    })
    .await?;
    Ok(())
}

struct Service {
    bus: Bus,
    config: Result<Config, Failure>,
    hosts: Arc<Hosts>,
}

rpcs! {
    impl Lineai for Service {
        method_impact(MethodImpactRequest) -> Report;
        database_impact(DatabaseImpactRequest) -> Report;
        query_graph(GraphRequest) -> Report;
        set_host(HostLogin) -> Host;
        get_host(Empty) -> Host;
        remove_host(Empty) -> Empty;
    }
}

impl Service {
    /// Runs one tool within the deadline. `subject` names what was asked about, for the page of a failure.
    async fn answer<Work>(
        &self,
        caller: &Caller,
        subject: &str,
        view: ViewSelector,
        tool: impl FnOnce(Session) -> Work,
    ) -> Report
    where
        Work: Future<Output = Result<Report, Failure>>,
    {
        let mut is_local = false;
        let outcome = async {
            let config = self.config.as_ref().map_err(Failure::clone)?;
            let work = async {
                // A host that is set but fails is an error, never a reason to answer from elsewhere.
                let backend: Arc<dyn Backend> = match self.hosts.client(&caller.workspace, config).await? {
                    Some(host) => Arc::new(host),
                    None => {
                        is_local = true;
                        Arc::new(local::LocalGraph(self.bus.channel(caller)))
                    }
                };
                let view = backend.view(&view).await?;
                tool(Session { backend, view, debug: DebugFiles::new(config.debug, caller) }).await
            };
            tokio::time::timeout(config.deadline, work).await.unwrap_or_else(|_| {
                Err(Failure::new(Kind::Timeout, format!("the call took longer than {:?} in all", config.deadline)))
            })
        };
        let mut report = outcome.await.unwrap_or_else(|failure| report::failure(subject, &failure));
        if is_local {
            local::say_so(&mut report);
        }
        report
    }

    async fn method_impact(&self, caller: &Caller, request: MethodImpactRequest) -> Result<Report, Status> {
        let mut request = tools::method::checked(request)?;
        let (view, subject) = (request.view.take().unwrap_or_default(), request.method.clone());
        Ok(self.answer(caller, &subject, view, |session| tools::method::run(session, request)).await)
    }

    async fn database_impact(&self, caller: &Caller, mut request: DatabaseImpactRequest) -> Result<Report, Status> {
        let search = tools::database::search_for(&request)?;
        let (view, subject) = (request.view.take().unwrap_or_default(), request.name.clone());
        Ok(self.answer(caller, &subject, view, |session| tools::database::run(session, search, request)).await)
    }

    async fn query_graph(&self, caller: &Caller, mut request: GraphRequest) -> Result<Report, Status> {
        let query = tools::graph::query_for(&request)?;
        let (view, tool) = (request.view.take().unwrap_or_default(), format!("lineai-graph-{}", request.operation));
        Ok(self.answer(caller, &tool, view, |session| tools::graph::run(session, &tool, query, &request.cursor)).await)
    }

    async fn set_host(&self, caller: &Caller, login: HostLogin) -> Result<Host, Status> {
        self.hosts.set(&caller.workspace, login).await
    }

    async fn get_host(&self, caller: &Caller, _: Empty) -> Result<Host, Status> {
        self.hosts.describe(&caller.workspace).await
    }

    async fn remove_host(&self, caller: &Caller, _: Empty) -> Result<Empty, Status> {
        self.hosts.remove(vec![caller.workspace.clone()]).await.map(|()| Empty {})
    }
}
