//! What clients with the `initialize` handshake have asked for: subscriptions, a log level, cancellations.
//!
//! Over HTTP each change is announced, so every gateway knows it. One that started later is told by the others when
//! the client opens its event stream there.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use parking_lot::Mutex;
use sightline_bus::Bus;
use sightline_proto::lsp::ClientEvent;
pub use sightline_proto::lsp::client_event::Change;
use tokio::sync::{broadcast, watch};

const TOPIC: &str = "mcp.client";
/// The key of the one client on stdin and stdout, of whom no other process needs to know.
pub const STDIO: &str = "stdio";
const FORGET_AFTER: Duration = Duration::from_secs(24 * 3600);
const MAX_CLIENTS: usize = 10_000;
const MAX_ENDED: usize = 1000;

#[derive(Default)]
pub struct Client {
    pub uris: watch::Sender<BTreeSet<String>>,
    pub log_level: watch::Sender<Option<String>>,
    /// The id of the one event stream that may stay open.
    pub stream: watch::Sender<String>,
}

pub struct Clients {
    bus: Bus,
    known: Mutex<HashMap<String, (Arc<Client>, Instant)>>,
    /// The latest sessions to have ended. A gateway that started since then still answers for them.
    ended: Mutex<VecDeque<String>>,
    /// Pairs of a client and one of its requests.
    cancellations: broadcast::Sender<(String, String)>,
}

impl Clients {
    pub fn new(bus: &Bus) -> Clients {
        Clients {
            bus: bus.clone(),
            known: Mutex::default(),
            ended: Mutex::default(),
            cancellations: broadcast::Sender::new(256),
        }
    }

    /// Follows what the other gateways hear.
    pub async fn follow(self: Arc<Clients>) {
        let Ok(mut events) = self.bus.subscribe::<ClientEvent>(TOPIC).await else { return };
        while let Some(ClientEvent { client, origin, change }) = events.next().await {
            let Some(change) = change.filter(|_| origin != self.bus.instance()) else { continue };
            self.apply(&client, &change);
            if let Change::StreamOpened(_) = change {
                let known = self.get(&client);
                let mut facts: Vec<Change> = known.uris.borrow().iter().cloned().map(Change::Subscribed).collect();
                facts.extend(known.log_level.borrow().clone().map(Change::LogLevel));
                for fact in facts {
                    self.announce(&client, fact).await;
                }
            }
        }
    }

    pub fn has_ended(&self, key: &str) -> bool {
        self.ended.lock().iter().any(|ended| ended == key)
    }

    pub fn get(&self, key: &str) -> Arc<Client> {
        let mut known = self.known.lock();
        if !known.contains_key(key) {
            let max_age = if known.len() < MAX_CLIENTS { FORGET_AFTER } else { Duration::ZERO };
            known.retain(|_, (client, seen)| Arc::strong_count(client) > 1 || seen.elapsed() < max_age);
        }
        let (client, seen) = known.entry(key.to_owned()).or_insert_with(|| (Arc::default(), Instant::now()));
        *seen = Instant::now();
        client.clone()
    }

    pub async fn change(&self, key: &str, change: Change) {
        self.apply(key, &change);
        if key != STDIO {
            self.announce(key, change).await;
        }
    }

    async fn announce(&self, key: &str, change: Change) {
        let event =
            ClientEvent { client: key.to_owned(), origin: self.bus.instance().to_owned(), change: Some(change) };
        self.bus.publish(TOPIC, &event).await;
    }

    fn apply(&self, key: &str, change: &Change) {
        match change {
            Change::Subscribed(uri) => _ = self.get(key).uris.send_if_modified(|uris| uris.insert(uri.clone())),
            Change::Unsubscribed(uri) => _ = self.get(key).uris.send_if_modified(|uris| uris.remove(uri)),
            Change::LogLevel(level) => _ = self.get(key).log_level.send_replace(Some(level.clone())),
            Change::Cancelled(request) => _ = self.cancellations.send((key.to_owned(), request.clone())),
            Change::StreamOpened(id) => _ = self.get(key).stream.send_replace(id.clone()),
            Change::Ended(_) => {
                self.known.lock().remove(key).map(|(client, _)| client.stream.send_replace(String::new()));
                let mut ended = self.ended.lock();
                ended.push_front(key.to_owned());
                ended.truncate(MAX_ENDED);
            }
        }
    }

    /// Completes when the client cancels this request, through any gateway.
    pub async fn cancelled(&self, key: String, request: String) {
        let (mut cancellations, awaited) = (self.cancellations.subscribe(), (key, request));
        while cancellations.recv().await.ok().as_ref() != Some(&awaited) {}
    }
}
