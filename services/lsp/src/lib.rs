//! Language-server sessions. It keeps child processes and scratch checkouts, and nothing that outlasts them.

mod announce;
mod checkout;
mod diagnostics;
mod eclipse;
mod edit;
mod environment;
mod lifecycle;
mod navigate;
mod placement;
mod pool;
mod queries;
mod rpc;
mod server;
mod session;
mod symbols;
mod table;
mod text;

use std::sync::Arc;
use std::time::Duration;

use sightline_bus::{Bus, Starting};
use sightline_files::Journal;
use sightline_proto::catalog::{Removals, Source};
use sightline_proto::{Status, lsp, topics};
use sightline_settings::{Setting, Settings};

const REMOTE: Setting =
    Setting::new("SIGHTLINE_LSP_REMOTE", "Lets remote callers with the `execute` scope run language servers.");
const TIMEOUT: Setting = Setting::new(
    "SIGHTLINE_LSP_TIMEOUT_SECONDS",
    "How long a language server may take to answer; twice this to start.",
)
.or("30");
const IDLE: Setting =
    Setting::new("SIGHTLINE_LSP_IDLE_SECONDS", "How long an unused language-server session lasts.").or("1800");
const MAX_SESSIONS: Setting =
    Setting::new("SIGHTLINE_LSP_MAX_SESSIONS", "How many language-server sessions one process holds.").or("16");
pub const ONLY_SERVER: Setting = Setting::new(
    "SIGHTLINE_LSP_SERVER",
    "One server for every file, as a JSON array of language id, program and arguments. `sightline lsp` sets it.",
);

pub const SETTINGS: &[Setting] = &[REMOTE, TIMEOUT, IDLE, MAX_SESSIONS, ONLY_SERVER];

type Result<T, E = Status> = std::result::Result<T, E>;

struct Config {
    table: table::Table,
    journal: Journal,
    allows_remote: bool,
    timeout: Duration,
    idle: Duration,
    max_sessions: usize,
}

pub fn start<'a>(bus: &'a Bus, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, settings))
}

async fn serve(bus: &Bus, settings: &Settings) -> anyhow::Result<()> {
    let seconds = |setting| settings.require::<u32>(setting).map(|seconds| Duration::from_secs(seconds.into()));
    let config = Config {
        table: table::Table::load(settings)?,
        journal: Journal::new(&settings.data_folder()?, "lsp"),
        allows_remote: settings.is_on(REMOTE)?,
        timeout: seconds(TIMEOUT)?,
        idle: seconds(IDLE)?,
        max_sessions: settings.require(MAX_SESSIONS)?,
    };
    edit::recover(&config.journal);
    let pool = Arc::new(pool::Pool::new(bus, config));

    let revised = pool.clone();
    bus.on(topics::REVISION, move |source: Source| {
        revised.follow(&source);
        async { Ok(()) }
    })
    .await?;
    let removed = pool.clone();
    bus.on_removal(move |removals: Removals| {
        let pool = removed.clone();
        async move {
            pool.end(|session| removals.sources.contains(&session.checkout.source)).await;
            Ok(())
        }
    })
    .await?;
    let stopped = pool.clone();
    bus.on_stop(async move { stopped.end(|_| true).await });

    let placement = placement::Placement::start(bus, &pool).await?;
    bus.serve(lsp::server(rpc::Service { pool, placement })).await
}
