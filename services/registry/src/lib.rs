//! Registers a workspace's other MCP servers, keeps their tools, finds them through the search service and calls them.

mod address;
mod call;
mod client;
mod find;
mod import;
mod pool;
mod records;
mod schedule;
mod schema;
mod secrets;
mod servers;
mod sync;

use std::sync::Arc;

pub use import::{Imported, read_client_config};
use sightline_bus::{Bus, Starting};
use sightline_net::Guard;
use sightline_proto::common::Empty;
use sightline_proto::registry::{self, *};
use sightline_proto::{Status, rpcs};
use sightline_settings::{Setting, Settings};
use sightline_store::{Db, LazySealer};

const STDIO: Setting = Setting::new(
    "SIGHTLINE_REGISTRY_STDIO",
    "Lets remote callers use stdio upstreams, which run on the server. Registering one also needs the `execute` scope.",
);
const POLL_SECONDS: Setting =
    Setting::new("SIGHTLINE_REGISTRY_POLL_SECONDS", "How often an upstream's tools are listed again. 0: never.")
        .or("900");
const SYNC_SECONDS: Setting =
    Setting::new("SIGHTLINE_REGISTRY_SYNC_SECONDS", "How long connecting and listing all tools may take.").or("60");
pub const SETTINGS: &[Setting] = &[STDIO, POLL_SECONDS, SYNC_SECONDS];

type Result<T> = std::result::Result<T, Status>;

/// A cheap handle.
#[derive(Clone)]
struct RegistryService(Arc<State>);

struct State {
    bus: Bus,
    db: Db,
    sealer: LazySealer,
    guard: Guard,
    remote_stdio: bool,
    sync_limit: std::time::Duration,
    schedule: schedule::Schedule,
    pool: pool::Pool,
    validators: schema::Validators,
}

impl std::ops::Deref for RegistryService {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

rpcs! {
    impl Registry for RegistryService {
        list_servers(Empty) -> Servers;
        create_server(ServerFields) -> Server;
        get_server(ServerName) -> Server;
        update_server(UpdateServerRequest) -> Server;
        remove_server(ServerName) -> Empty;
        hand_over(Successor) -> Empty;
        sync_server(ServerName) -> SyncReport;
        list_tools(ServerName) -> Tools;
        find_tools(ToolQuery) -> Tools;
        call_tool(ToolCall) -> ToolResult;
    }
}

pub fn start<'a>(bus: &'a Bus, db: &'a Db, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, db, settings))
}

async fn serve(bus: &Bus, db: &Db, settings: &Settings) -> anyhow::Result<()> {
    db.migrate("registry", &[include_str!("../migrations/1.sql")]).await?;
    let seconds =
        |setting| settings.require::<u32>(setting).map(|seconds| std::time::Duration::from_secs(seconds.into()));
    let service = RegistryService(Arc::new(State {
        bus: bus.clone(),
        db: db.clone(),
        sealer: LazySealer::new(settings, bus.is_clustered()),
        guard: Guard::new(settings)?,
        remote_stdio: settings.is_on(STDIO)?,
        sync_limit: seconds(SYNC_SECONDS)?,
        schedule: schedule::Schedule::new(seconds(POLL_SECONDS)?),
        pool: pool::Pool::default(),
        validators: schema::Validators::default(),
    }));
    bus.serve(registry::server(service.clone())).await?;
    let closing = service.clone();
    bus.on_stop(async move { closing.pool.close_all().await });
    bus.on_removal(move |removals| service.clone().forget(removals.workspaces)).await?;
    Ok(())
}
