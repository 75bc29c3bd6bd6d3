//! MCP, for clients with and without the `initialize` handshake. rmcp's types stay inside this module.

mod admission;
mod clients;
pub(crate) mod extensions;
mod handler;
mod input;
mod local;
mod logging;
mod prompts;
mod resources;
mod subscriptions;
mod tools;

use std::sync::Arc;

pub(crate) use admission::Admission;
use anyhow::Context;
pub(crate) use clients::Change;
use clients::{Clients, STDIO};
use extensions::Extension;
use futures::StreamExt;
pub use input::well_formed;
pub use local::{LocalUser, local_caller};
pub(crate) use logging::{LOG_LEVELS, SET_LOG_LEVEL};
use resources::Resources;
use rmcp::model::ProtocolVersion;
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, Peer, RoleServer, ServiceExt};
use serde_json::{Value, json};
use sightline_bus::Bus;
use sightline_proto::{Caller, Pending, Status, lsp};
use subscriptions::Notice;

use crate::Gateway;
use crate::tool::Results;
use crate::toolsets::Selection;

type McpContext = RequestContext<RoleServer>;

/// Serves one client on stdin and stdout until it leaves.
pub fn serve_stdio(gateway: Gateway, user: LocalUser) -> Pending<'static, anyhow::Result<()>> {
    Box::pin(async move {
        match Server::new(gateway, Some(Arc::new(user))).serve((input::stdin(), tokio::io::stdout())).await {
            Ok(running) => running.waiting().await.map(drop).context("the MCP session failed"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the MCP client could not start a session"),
        }
    })
}

/// A local caller's files are on this machine, so its language servers run in this process.
pub(crate) fn lsp_client(bus: &Bus, caller: &Caller) -> lsp::Client {
    let channel = bus.channel(caller);
    lsp::client(if caller.local { channel.at(bus.instance()) } else { channel })
}

/// Names an HTTP client that sent a session id, together with its caller.
#[derive(Clone)]
pub(crate) struct ClientKey(pub String);

#[derive(Clone)]
pub(crate) struct Server {
    gateway: Gateway,
    /// Set over stdio. Over HTTP each request carries its own caller and toolsets.
    local: Option<Arc<LocalUser>>,
    pub clients: Arc<Clients>,
    extensions: Arc<[Extension]>,
    resources: Arc<Resources>,
}

impl Server {
    fn new(gateway: Gateway, local: Option<Arc<LocalUser>>) -> Server {
        // A faulty extension has stopped start-up already, when its tools were listed.
        let extensions = extensions::load(&gateway.settings).unwrap_or_default();
        let resources = Arc::new(Resources::new(&gateway, &extensions));
        Server {
            clients: Arc::new(Clients::new(&gateway.bus)),
            gateway,
            local,
            extensions: extensions.into(),
            resources,
        }
    }

    pub(crate) fn over_http(gateway: Gateway) -> Server {
        let server = Server::new(gateway, None);
        server.gateway.bus.spawn(server.clients.clone().follow());
        server
    }

    async fn caller(&self, context: &McpContext) -> Result<Caller, Status> {
        let Some(user) = &self.local else {
            return from_http(context).ok_or_else(|| Status::unauthenticated("send a bearer token"));
        };
        let caller = user.caller(&self.gateway.bus, &context.peer).await?;
        user.relaying.get_or_try_init(|| self.relay_to_stdio(&caller, &user.toolsets, context)).await?;
        Ok(caller)
    }

    /// From now on, logs to stderr, and sends notices to a client that takes them outside requests.
    async fn relay_to_stdio(&self, caller: &Caller, selection: &Selection, context: &McpContext) -> Result<(), Status> {
        let mut notices = self.notices(caller, selection, self.clients.get(STDIO)).await?;
        let peer = has_handshake(context).then(|| context.peer.clone());
        self.gateway.bus.spawn(async move {
            while let Some(notice) = notices.next().await {
                if let Notice::Log(record) = &notice {
                    logging::print(record);
                }
                if let Some(peer) = &peer {
                    notify(peer, notice.to_json()).await;
                }
            }
        });
        Ok(())
    }

    fn selection(&self, context: &McpContext) -> Result<Selection, ErrorData> {
        let selection = self.local.as_ref().map(|user| user.toolsets.clone()).or_else(|| from_http(context));
        selection.ok_or_else(|| ErrorData::internal_error("the request has no toolsets", None))
    }

    /// What the flag, the URL or the session says, or else what suits the client that the request names.
    fn results(&self, context: &McpContext) -> Results {
        let chosen = self.local.as_ref().map_or_else(|| from_http(context), |user| user.results);
        chosen.or_else(|| Some(Results::for_client(&context.client_info()?.name))).unwrap_or_default()
    }

    fn client_key(&self, context: &McpContext) -> Option<String> {
        self.local.as_ref().map(|_| STDIO.to_owned()).or_else(|| from_http(context).map(|ClientKey(key)| key))
    }

    /// Drops `work` if the client cancels the request, here or through another gateway.
    async fn unless_cancelled<T>(
        &self,
        context: &McpContext,
        work: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        let elsewhere = async {
            match from_http(context) {
                Some(ClientKey(key)) => self.clients.cancelled(key, json!(context.id).to_string()).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = elsewhere => {}
            () = context.ct.cancelled() => {}
            outcome = work => return outcome,
        }
        Err(Status::cancelled("the call was cancelled"))
    }
}

fn has_handshake(context: &McpContext) -> bool {
    context.protocol_version().is_none_or(|version| version.as_str() < ProtocolVersion::V_2026_07_28.as_str())
}

async fn notify(peer: &Peer<RoleServer>, notification: Value) {
    if let Ok(notification) = serde_json::from_value(notification) {
        // A client that has left needs no telling.
        let _ = peer.send_notification(notification).await;
    }
}

/// What the HTTP layer attached to the request.
fn from_http<T: Clone + Send + Sync + 'static>(context: &McpContext) -> Option<T> {
    context.extensions.get::<http::request::Parts>()?.extensions.get().cloned()
}
