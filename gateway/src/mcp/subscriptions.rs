//! Turns the lsp service's events into the notifications of one client.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use serde_json::json;
use sightline_bus::Events;
use sightline_proto::lsp::{DocumentChanged, LogRecord};
use sightline_proto::{Caller, Status};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::clients::Client;
use super::resources::Updates;
use super::{Server, logging, lsp_client};
use crate::toolsets::Selection;

pub const MAX_SUBSCRIPTIONS: usize = 200;
/// Renewing keeps the language-server session from expiring, and makes a new one if its replica has died.
const RENEW_EVERY: Duration = Duration::from_secs(30);

/// Something to tell a client outside any request.
pub enum Notice {
    Updated(String),
    Log(LogRecord),
}

impl Notice {
    /// As a JSON-RPC notification.
    pub fn to_json(&self) -> serde_json::Value {
        let mut message = match self {
            Notice::Updated(uri) => json!({ "method": "notifications/resources/updated", "params": { "uri": uri } }),
            Notice::Log(record) => logging::notification(record),
        };
        message["jsonrpc"] = json!("2.0");
        message
    }
}

/// The file behind a subscribed URI. An empty path stands for every file.
struct Watched {
    path: String,
    updates: Updates,
}

struct Follower {
    server: Server,
    caller: Caller,
    selection: Selection,
    uris: watch::Receiver<BTreeSet<String>>,
    events: Events<DocumentChanged>,
    watched: BTreeMap<String, Watched>,
    renew_at: Instant,
}

impl Follower {
    /// The URIs that are next found updated. A new subscription counts as one, so that the client reads it at once.
    async fn next(&mut self) -> Option<Vec<String>> {
        let is_renewal = tokio::select! {
            biased;
            changed = self.uris.changed() => changed.ok().map(|()| false)?,
            () = sleep_until(self.renew_at) => true,
            event = self.events.next() => return Some(self.concerned(&event?)),
        };
        if is_renewal {
            self.renew_at = Instant::now() + RENEW_EVERY;
        }
        let uris = self.uris.borrow_and_update().clone();
        self.watched.retain(|uri, _| uris.contains(uri));
        let mut new = Vec::new();
        for uri in uris {
            if (is_renewal || !self.watched.contains_key(&uri))
                && let Ok(watched) = self.server.watch(&self.caller, &self.selection, &uri).await
                && self.watched.insert(uri.clone(), watched).is_none()
            {
                new.push(uri);
            }
        }
        Some(new)
    }

    fn concerned(&self, event: &DocumentChanged) -> Vec<String> {
        let is_concerned = |watched: &Watched| {
            event.subject == self.caller.subject
                && (watched.path.is_empty() || watched.path == event.path)
                && (event.diagnostics || watched.updates == Updates::WithFile)
        };
        self.watched.iter().filter(|(_, watched)| is_concerned(watched)).map(|(uri, _)| uri.clone()).collect()
    }
}

impl Server {
    async fn watch(&self, caller: &Caller, selection: &Selection, uri: &str) -> Result<Watched, Status> {
        let address = self.resources.address(uri, selection)?;
        if address.updates == Updates::Never {
            return Err(Status::invalid_argument(format!("`{uri}` cannot be subscribed to")));
        }
        let path = lsp_client(&self.gateway.bus, caller).watch(address.query()).await?.into_inner().path;
        Ok(Watched { path, updates: address.updates })
    }

    /// Fails with the reason why the caller would never hear of `uri`.
    pub(super) async fn check_subscription(
        &self,
        caller: &Caller,
        selection: &Selection,
        uri: &str,
    ) -> Result<(), Status> {
        self.watch(caller, selection, uri).await.map(drop)
    }

    /// Each of `uris` whenever it is updated.
    pub(super) async fn updates(
        &self,
        caller: &Caller,
        selection: &Selection,
        mut uris: watch::Receiver<BTreeSet<String>>,
    ) -> Result<BoxStream<'static, String>, Status> {
        uris.mark_changed();
        let follower = Follower {
            events: self.gateway.bus.subscribe(&format!("lsp.changed.{}", caller.workspace)).await?,
            server: self.clone(),
            caller: caller.clone(),
            selection: selection.clone(),
            uris,
            watched: BTreeMap::new(),
            renew_at: Instant::now() + RENEW_EVERY,
        };
        let batches = stream::unfold(follower, |mut follower| async move { Some((follower.next().await?, follower)) });
        Ok(batches.flat_map(stream::iter).boxed())
    }

    pub(crate) async fn notices(
        &self,
        caller: &Caller,
        selection: &Selection,
        client: Arc<Client>,
    ) -> Result<BoxStream<'static, Notice>, Status> {
        let updates = self.updates(caller, selection, client.uris.subscribe()).await?;
        let settings = self.gateway.settings.clone();
        let records = logging::records(&self.gateway.bus, caller).await?.filter(move |record| {
            std::future::ready(logging::is_wanted(record, client.log_level.borrow().as_deref(), &settings))
        });
        Ok(stream::select(updates.map(Notice::Updated), records.map(Notice::Log)).boxed())
    }
}
