use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use sightline_bus::{Bus, CLUSTER_TOKEN};
use sightline_gateway::http::{ADMIN_TOKEN, health_routes, listen, routes};
use sightline_gateway::toolsets::Selection;
use sightline_proto::catalog::{self, CreateTokenRequest, OpenFolderRequest};
use sightline_proto::common::Empty;
use sightline_proto::{Code, Scope, Status};
use sightline_settings::{Setting, Settings};
use tokio::net::TcpListener;

use super::in_workspace;
use crate::roles::{self, GRACE, Role};

pub const LISTEN: Setting = Setting::new("SIGHTLINE_LISTEN", "The HTTP address of `serve`.").or("127.0.0.1:7411");
pub const GRPC_LISTEN: Setting = Setting::new("SIGHTLINE_GRPC_LISTEN", "The gRPC address of `serve`. Default: none.");

#[derive(clap::Args)]
pub struct Args {
    /// Folders to index and watch, as sources of the workspace `default`
    dirs: Vec<PathBuf>,
    /// The HTTP address [default: 127.0.0.1:7411]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The roles to run, comma-separated. The others are reached over NATS
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "all")]
    role: Vec<Role>,
    /// Also serve these roles' APIs on a gRPC port; needs SIGHTLINE_CLUSTER_TOKEN
    #[arg(long, value_name = "ADDR")]
    grpc_listen: Option<String>,
}

impl Args {
    pub async fn run(self, mut settings: Settings) -> Result<ExitCode> {
        for (setting, flag) in [(LISTEN, self.listen), (GRPC_LISTEN, self.grpc_listen)] {
            settings = flag.into_iter().fold(settings, |settings, address| settings.with(setting, address));
        }
        Selection::new(None, &settings)?;
        let grpc = match settings.get(GRPC_LISTEN) {
            Some(address) => {
                Some((settings.require(CLUSTER_TOKEN).context("--grpc-listen needs a token")?, bind(address).await?))
            }
            None => None,
        };
        let listener = bind(&settings.require::<String>(LISTEN)?).await?;
        let address = listener.local_addr()?;
        let signalled = roles::stop_signal()?;

        let gateway = roles::start(&self.role, &settings).await?;
        let bus = &gateway.bus;
        if let Some((token, listener)) = grpc {
            bus.serve_grpc(listener, token).await?;
        }
        for folder in &self.dirs {
            let path = std::path::absolute(folder)?.to_string_lossy().into_owned();
            once_catalog_answers(async || {
                let mut catalog = catalog::client(bus.channel(&in_workspace(bus, "default").await?));
                Ok(catalog.open_folder(OpenFolderRequest { path: path.clone(), watch: true }).await?)
            })
            .await?;
        }
        let mut router = health_routes(&gateway);
        if Role::Gateway.is_among(&self.role) {
            if settings.get(ADMIN_TOKEN).is_none() {
                once_catalog_answers(async || show_first_token(bus).await).await?;
            }
            router = router.merge(routes(&gateway, address.ip().is_loopback()));
            tracing::info!("MCP is at http://{address}/mcp");
            if address.ip().is_loopback() && !bus.is_clustered() {
                eprintln!("Open the pages with this one-time link: http://{address}{}", gateway.link.issue());
            } else {
                tracing::info!("the pages are at http://{address}/ui");
            }
        }

        let server = listen(listener, router, gateway.draining.clone());
        signalled.await;
        // HTTP drains first: its requests still need the services.
        gateway.draining.cancel();
        let _ = tokio::time::timeout(GRACE, server).await;
        bus.stop(GRACE).await;
        Ok(ExitCode::SUCCESS)
    }
}

async fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// In a cluster the catalog may start after this process.
async fn once_catalog_answers<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    for _ in 0..120 {
        match attempt().await {
            Err(error) if error.downcast_ref::<Status>().is_some_and(|status| status.code() == Code::Unavailable) => {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
            outcome => return outcome,
        }
    }
    attempt().await
}

async fn show_first_token(bus: &Bus) -> Result<()> {
    let mut catalog = catalog::client(bus.channel(&in_workspace(bus, "default").await?));
    let tokens = catalog.list_tokens(Empty {}).await?.into_inner().tokens;
    // One that expires, such as a browser session's, is no lasting way in.
    if tokens.iter().any(|token| token.operator && token.revoked_at.is_none() && token.expires_at.is_none()) {
        tracing::info!(
            "the admin token was shown when it was made; `sightline token create NAME --operator` makes another"
        );
        return Ok(());
    }
    let scopes = Scope::GRANTABLE.map(Scope::name).to_vec();
    match catalog
        .create_token(CreateTokenRequest { name: "admin".to_owned(), scopes, operator: true, expires_in_seconds: None })
        .await
    {
        Ok(made) => eprintln!("Admin token, shown only this once: {}", made.get_ref().secret),
        // Another replica got there first, and has shown it.
        Err(status) if status.code() == Code::AlreadyExists => {}
        Err(status) => return Err(status.into()),
    }
    Ok(())
}
