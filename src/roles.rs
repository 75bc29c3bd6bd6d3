//! Starts services. This is the only code that knows which of them share a process.

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use sightline_bus::Bus;
use sightline_gateway::Gateway;
use sightline_settings::{Setting, Settings};
use sightline_store::Db;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::OnceCell;

/// How long work in flight may take once the process is stopping.
pub const GRACE: Duration = Duration::from_secs(20);

/// In the order in which they start: each calls only those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Role {
    Catalog,
    Indexer,
    Embedder,
    Graph,
    Search,
    Lsp,
    Knowledge,
    Registry,
    Tracer,
    Insight,
    Lineai,
    Gateway,
    All,
}

impl Role {
    pub fn is_among(self, roles: &[Role]) -> bool {
        roles.contains(&self) || roles.contains(&Role::All)
    }
}

pub fn known_settings() -> Vec<Setting> {
    let groups = [
        &[sightline_settings::DATA][..],
        crate::commands::SETTINGS,
        &sightline_gateway::settings(),
        sightline_bus::SETTINGS,
        sightline_store::SETTINGS,
        sightline_telemetry::SETTINGS,
        sightline_catalog::SETTINGS,
        sightline_indexer::SETTINGS,
        sightline_embedder::SETTINGS,
        sightline_graph::SETTINGS,
        sightline_search::SETTINGS,
        sightline_lsp::SETTINGS,
        sightline_knowledge::SETTINGS,
        sightline_registry::SETTINGS,
        sightline_tracer::SETTINGS,
        sightline_lineai::SETTINGS,
    ];
    groups.concat()
}

pub async fn start(roles: &[Role], settings: &Settings) -> Result<Gateway> {
    let bus = &Bus::connect(settings).await?;
    // Roles that keep nothing never connect, so they need no SQL credentials.
    let connection = OnceCell::new();
    let db = || connection.get_or_try_init(|| Db::connect(settings));
    for role in Role::value_variants().iter().filter(|role| role.is_among(roles)) {
        match role {
            Role::Catalog => sightline_catalog::start(bus, db().await?, settings).await?,
            Role::Indexer => sightline_indexer::start(bus, settings)?,
            Role::Embedder => sightline_embedder::start(bus, settings).await?,
            Role::Graph => sightline_graph::start(bus, db().await?, settings).await?,
            Role::Search => sightline_search::start(bus, db().await?, settings).await?,
            Role::Lsp => sightline_lsp::start(bus, settings).await?,
            Role::Knowledge => sightline_knowledge::start(bus, db().await?, settings).await?,
            Role::Registry => sightline_registry::start(bus, db().await?, settings).await?,
            Role::Tracer => sightline_tracer::start(bus, settings).await?,
            Role::Insight => sightline_insight::start(bus).await?,
            Role::Lineai => sightline_lineai::start(bus, db().await?, settings).await?,
            Role::Gateway | Role::All => {}
        }
    }
    if let Some(db) = connection.into_inner() {
        // A log that stays loses nothing.
        bus.on_stop(async move { _ = db.checkpoint().await });
    }
    Gateway::new(bus, settings)
}

/// Runs `work` with every service in this process, and stops them afterwards or on a signal.
pub async fn with_services<T>(settings: &Settings, work: impl AsyncFnOnce(&Gateway) -> Result<T>) -> Result<T> {
    with_roles(&[Role::All], settings, work).await
}

pub async fn with_roles<T>(
    roles: &[Role],
    settings: &Settings,
    work: impl AsyncFnOnce(&Gateway) -> Result<T>,
) -> Result<T> {
    let signalled = stop_signal()?;
    let gateway = start(roles, settings).await?;
    let outcome = tokio::select! {
        outcome = work(&gateway) => outcome,
        () = signalled => Err(anyhow::anyhow!("interrupted")),
    };
    gateway.bus.stop(GRACE).await;
    outcome
}

/// Completes on SIGINT, SIGTERM or SIGHUP.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate, mut hangup) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
