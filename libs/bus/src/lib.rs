//! How services reach each other: requests, events and work queues, in one process or over NATS.
//!
//! A generated client over [`Bus::channel`] talks to a generated server given to [`Bus::serve`]. The bus carries the
//! caller, deadline, cancellation and trace context, and checks each RPC's scope.

mod audit;
mod channel;
mod compute;
mod dispatch;
mod events;
mod fresh;
mod grpc;
mod jobs;
mod nats;
mod queues;
mod recent;
mod removals;
mod sources;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use audit::Audit;
pub use channel::Channel;
pub use compute::checkpoint;
use dispatch::{Handler, HttpRequest, HttpResponse, Route, Routes};
pub use events::Events;
pub use fresh::Fresh;
pub use queues::Queues;
pub use recent::Recent;
use sightline_proto::{Caller, Pending};
use sightline_settings::{Setting, Settings};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::server::NamedService;

pub const NATS_URL: Setting = Setting::new(
    "SIGHTLINE_NATS_URL",
    "The NATS servers, with JetStream: `nats://` or `tls://`, then `user:password@` or `token@`. Unset: in process.",
);
pub const CLUSTER_TOKEN: Setting =
    Setting::new("SIGHTLINE_CLUSTER_TOKEN", "The bearer token of the gRPC port; required with `--grpc-listen`.");
pub const SETTINGS: &[Setting] =
    &[NATS_URL, nats::CA, nats::CERTIFICATE, nats::KEY, nats::CREDENTIALS, CLUSTER_TOKEN, compute::DEADLINE];

/// What a role's `start` returns.
pub type Starting<'a> = Pending<'a, Result<()>>;

/// A generated server.
pub trait Server: NamedService {
    fn into_handler(self) -> Handler;
}

impl<S> Server for S
where
    S: tower::Service<HttpRequest, Response = HttpResponse, Error = Infallible, Future: Send>,
    S: NamedService + Clone + Send + Sync + 'static,
{
    fn into_handler(self) -> Handler {
        Handler::new(self)
    }
}

/// A cheap handle; clones share one connection and one set of tasks.
#[derive(Clone)]
pub struct Bus(Arc<Shared>);

struct Shared {
    nats: Option<async_nats::Client>,
    inbox: Option<nats::Inbox>,
    instance: String,
    routes: Routes,
    topics: events::LocalTopics,
    queues: jobs::LocalQueues,
    known: sources::Known,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Bus {
    pub fn connect(settings: &Settings) -> Pending<'_, Result<Bus>> {
        Box::pin(async move {
            let routes = Routes::new(settings)?;
            let Some(url) = settings.get(NATS_URL) else { return Ok(Bus::new(None, routes)) };
            let client = nats::connect(url, settings).await?;
            let inbox = nats::Inbox::open(&client).await?;
            Ok(Bus::new(Some((client, inbox)), routes))
        })
    }

    pub fn in_process() -> Bus {
        Bus::new(None, Routes::new(&Settings::default()).expect("the defaults are valid"))
    }

    fn new(nats: Option<(async_nats::Client, nats::Inbox)>, routes: Routes) -> Bus {
        let (nats, inbox) = nats.unzip();
        Bus(Arc::new(Shared {
            nats,
            inbox,
            instance: uuid::Uuid::new_v4().simple().to_string(),
            routes,
            topics: events::LocalTopics::default(),
            queues: jobs::LocalQueues::default(),
            known: sources::Known::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }))
    }

    /// A transport for generated clients, speaking as `caller`.
    pub fn channel(&self, caller: &Caller) -> Channel {
        Channel::new(self.clone(), caller)
    }

    /// Answers the service's RPCs, sharing them with its other replicas.
    pub fn serve<S: Server>(&self, server: S) -> Starting<'_> {
        self.add_route(S::NAME, Route { handler: server.into_handler(), computes: false })
    }

    /// As [`Bus::serve`], for handlers that compute. They run off the async workers, in bounded queues and with a
    /// deadline, and their long loops call [`checkpoint`].
    pub fn serve_computing<S: Server>(&self, server: S) -> Starting<'_> {
        self.add_route(S::NAME, Route { handler: server.into_handler(), computes: true })
    }

    fn add_route(&self, name: &'static str, route: Route) -> Starting<'_> {
        Box::pin(async move {
            self.0.routes.add(name, route);
            match &self.0.nats {
                Some(client) => nats::server::listen(self, client, dispatch::short_name(name)).await,
                None => Ok(()),
            }
        })
    }

    /// Names this process, for [`Channel::at`].
    pub fn instance(&self) -> &str {
        &self.0.instance
    }

    /// Whether this process answers the RPCs of `service`, such as `catalog`.
    pub fn serves(&self, service: &str) -> bool {
        self.0.routes.names().into_iter().any(|name| dispatch::short_name(name) == service)
    }

    pub fn is_clustered(&self) -> bool {
        self.0.nats.is_some()
    }

    pub fn is_connected(&self) -> bool {
        self.0.nats.as_ref().is_none_or(|client| client.connection_state() == async_nats::connection::State::Connected)
    }

    /// Runs background work until it ends or the process stops, when it is dropped.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_boxed(Box::pin(task));
    }

    /// Not generic, as each type of task would compile the runtime's machinery again.
    fn spawn_boxed(&self, task: Pending<'static, ()>) {
        self.0.tasks.spawn(self.0.stopping.clone().run_until_cancelled_owned(task));
    }

    /// Runs `cleanup` when the process stops, and lets it finish within the grace time.
    pub fn on_stop(&self, cleanup: impl Future<Output = ()> + Send + 'static) {
        let stopping = self.stopping();
        self.spawn_to_the_end(Box::pin(async move {
            stopping.cancelled().await;
            cleanup.await;
        }));
    }

    /// Runs background work that a stopping process lets finish, within the grace time.
    pub fn spawn_to_the_end(&self, task: Pending<'static, ()>) {
        self.0.tasks.spawn(task);
    }

    /// Cancelled when the process begins to stop.
    pub fn stopping(&self) -> CancellationToken {
        self.0.stopping.child_token()
    }

    /// Takes no new work, and gives requests in flight `grace` to finish.
    pub async fn stop(&self, grace: Duration) {
        self.0.stopping.cancel();
        self.0.tasks.close();
        let drained = async {
            self.0.tasks.wait().await;
            if let Some(client) = &self.0.nats {
                let _ = client.flush().await;
            }
        };
        if tokio::time::timeout(grace, drained).await.is_err() {
            tracing::warn!("stopping with work still in flight");
        }
        // Services hold the bus and the bus holds them.
        self.0.routes.clear();
    }
}
