//! An MCP client for both protocol eras and all three transports.
//!
//! It works on plain JSON, unlike rmcp's: one malformed tool must not fail its whole page, a result must be relayed as
//! it came, and rmcp has no HTTP+SSE transport.

mod events;
mod failure;
mod headers;
mod http;
mod inbox;
mod sse;
mod stdio;

use std::sync::Arc;
use std::time::Duration;

pub use failure::{Failure, Kind};
use inbox::{Event, Inbox};
pub use inbox::{Notices, Progress};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use sightline_net::Guard;

use crate::address::Address;
use crate::secrets::Secrets;

/// The first revision without `initialize`, and the last with it.
const NEW_ERA: &str = "2026-07-28";
const OLD_ERA: &str = "2025-11-25";
/// An old server may ignore `server/discover`. One that is only slow to start gets the question again later.
const DISCOVER_PATIENCE: Duration = Duration::from_secs(3);
const FIRST_RELISTEN: Duration = Duration::from_secs(1);
const LONGEST_RELISTEN: Duration = Duration::from_secs(300);
const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// How long a goodbye or a cancellation may take to send.
const FAREWELL: Duration = Duration::from_secs(3);

type Outcome<T> = Result<T, Failure>;

#[async_trait::async_trait]
trait Transport: Send + Sync {
    /// Whatever comes back goes to the inbox.
    async fn send(&self, message: &Value, headers: HeaderMap) -> Outcome<()>;

    /// Receives an old server's notices, where they need a stream of their own. It ends in failure if that is lost.
    async fn listen(&self, _headers: HeaderMap) -> Outcome<()> {
        Ok(())
    }

    async fn close(&self, _headers: HeaderMap) {}
}

#[derive(Clone)]
struct Session {
    transport: Arc<dyn Transport>,
    inbox: Arc<Inbox>,
    /// Empty until it is agreed.
    version: String,
    /// Over streamable HTTP.
    is_http: bool,
}

/// Closed when dropped.
pub struct Connection {
    session: Session,
    has_tools: bool,
    secrets: Secrets,
}

impl Connection {
    pub async fn open(address: &Address, secrets: Secrets, guard: &Guard) -> Outcome<Arc<Connection>> {
        let attempt = async |address: &Address| {
            let inbox = Arc::new(Inbox::default());
            let transport: Arc<dyn Transport> = match address {
                Address::Stdio { command, args, cwd } => {
                    stdio::start(command, args, cwd.as_deref(), &secrets.env, &inbox)?
                }
                Address::Sse { url } => sse::open(http::Endpoint::new(url, &secrets, guard)?, &inbox).await?,
                Address::StreamableHttp { url } => {
                    http::Streamable::new(http::Endpoint::new(url, &secrets, guard)?, &inbox)
                }
            };
            let is_http = matches!(address, Address::StreamableHttp { .. });
            let session = Session { transport, inbox, version: String::new(), is_http };
            let mut connection = Connection { session, has_tools: false, secrets: secrets.clone() };
            connection.begin(matches!(address, Address::Sse { .. })).await?;
            Ok::<_, Failure>(Arc::new(connection))
        };
        let opened = match (attempt(address).await, address) {
            (Err(failure), Address::StreamableHttp { url }) if matches!(failure.status, Some(400 | 404 | 405)) => {
                attempt(&Address::Sse { url: url.clone() }).await.or(Err(failure))
            }
            (opened, _) => opened,
        };
        opened.map_err(|failure| failure.redacted(&secrets))
    }

    /// Finds the server's era, and starts to listen for its notices.
    async fn begin(&mut self, is_old: bool) -> Outcome<()> {
        let new = Session { version: NEW_ERA.to_owned(), ..self.session.clone() };
        let discover = || new.request("server/discover", json!({}));
        let speaks_it =
            |about: &Value| about["supportedVersions"].as_array().is_some_and(|all| all.contains(&json!(NEW_ERA)));
        let discovered = match (is_old, self.session.is_http) {
            (true, _) => None,
            (false, true) => Some(discover().await),
            (false, false) => tokio::time::timeout(DISCOVER_PATIENCE, discover()).await.ok(),
        };
        let about = match discovered {
            Some(Ok(about)) if speaks_it(&about) => about,
            Some(Err(failure))
                if matches!(failure.kind, Kind::Connect | Kind::Auth | Kind::Limit)
                    && failure.status.is_none_or(|status| status != 500) =>
            {
                return Err(failure);
            }
            Some(_) => self.initialize().await?,
            None => match self.initialize().await {
                Err(failure) if !is_old && failure.kind == Kind::Protocol => {
                    discover().await.ok().filter(speaks_it).ok_or(failure)?
                }
                initialized => initialized?,
            },
        };
        if self.session.version.is_empty() {
            self.session = new;
        }
        self.has_tools = about["capabilities"]["tools"].is_object();
        if about["capabilities"]["tools"]["listChanged"] == true {
            self.session.inbox.spawn(self.session.clone().listen());
        }
        Ok(())
    }

    async fn initialize(&mut self) -> Outcome<Value> {
        let hello = json!({ "protocolVersion": OLD_ERA, "capabilities": {}, "clientInfo": client_info() });
        let about = self.session.request("initialize", hello).await?;
        let version = about["protocolVersion"].as_str().filter(|version| !version.is_empty());
        let version =
            version.ok_or_else(|| Failure::new(Kind::Protocol, "the answer to initialize has no `protocolVersion`"))?;
        self.session.version = version.to_owned();
        let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        self.session.transport.send(&initialized, self.session.headers(&initialized)).await?;
        Ok(about)
    }

    pub fn has_tools(&self) -> bool {
        self.has_tools
    }

    pub fn is_open(&self) -> bool {
        self.session.inbox.is_open()
    }

    pub fn notices(&self) -> Notices {
        Notices(self.session.inbox.clone())
    }

    pub async fn request(&self, method: &str, parameters: Value) -> Outcome<Value> {
        self.session.request(method, parameters).await.map_err(|failure| failure.redacted(&self.secrets))
    }

    pub async fn call_tool<Reported: Future<Output = ()>>(
        &self,
        name: &str,
        arguments: &Value,
        schema: &Value,
        report: impl Fn(Progress) -> Reported,
    ) -> Outcome<Value> {
        let headers =
            if self.session.is_new_era() { headers::of_arguments(schema, arguments) } else { HeaderMap::new() };
        let result =
            self.session.exchange("tools/call", json!({ "name": name, "arguments": arguments }), headers, report).await;
        match result.map_err(|failure| failure.redacted(&self.secrets))? {
            result if result["resultType"] == "input_required" => {
                Err(Failure::new(Kind::Protocol, "the tool asks for input from the user, which is not relayed"))
            }
            result if result["content"].is_array() || result.get("structuredContent").is_some() => Ok(result),
            _ => Err(Failure::new(Kind::Protocol, "the tool's result has no `content`")),
        }
    }

    pub async fn close(&self) {
        self.session.clone().close().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        in_background(self.session.clone().close());
    }
}

impl Session {
    fn is_new_era(&self) -> bool {
        *self.version >= *NEW_ERA
    }

    fn headers(&self, message: &Value) -> HeaderMap {
        if self.is_http { headers::of_message(&self.version, self.is_new_era(), message) } else { HeaderMap::new() }
    }

    async fn request(&self, method: &str, parameters: Value) -> Outcome<Value> {
        self.exchange(method, parameters, HeaderMap::new(), |_| async {}).await
    }

    async fn exchange<Reported: Future<Output = ()>>(
        &self,
        method: &str,
        mut parameters: Value,
        mut headers: HeaderMap,
        report: impl Fn(Progress) -> Reported,
    ) -> Outcome<Value> {
        // The answer may come before the sending ends, so it is awaited first.
        let mut awaited = self.inbox.await_answer()?;
        let is_call = method == "tools/call";
        if is_call {
            parameters["_meta"]["progressToken"] = json!(awaited.id);
        }
        if self.is_new_era() {
            for (key, value) in [
                ("protocolVersion", json!(self.version)),
                ("clientCapabilities", json!({})),
                ("clientInfo", client_info()),
            ] {
                parameters["_meta"][format!("io.modelcontextprotocol/{key}")] = value;
            }
        }
        let message = json!({ "jsonrpc": "2.0", "id": awaited.id, "method": method, "params": parameters });
        headers.extend(self.headers(&message));
        // In the new era, closing a request's HTTP stream is its cancellation.
        let mut cancel = CancelOnDrop((is_call && !(self.is_http && self.is_new_era())).then_some((self, awaited.id)));
        let (mut sending, mut is_sent) = (self.transport.send(&message, headers), false);
        let outcome = loop {
            tokio::select! {
                biased;
                event = awaited.next() => match event {
                    Event::Progress(progress) => report(progress).await,
                    Event::Answer(outcome) => break outcome,
                },
                sent = &mut sending, if !is_sent => match sent {
                    Ok(()) => is_sent = true,
                    Err(failure) => break Err(failure),
                },
            }
        };
        cancel.0 = None;
        outcome
    }

    /// Proxies cut idle streams, so a lost one is opened again in the same session. A server that refuses is polled.
    async fn listen(self) {
        let mut pause = FIRST_RELISTEN;
        loop {
            let was_lost = if self.is_new_era() {
                let wanted = json!({ "notifications": { "toolsListChanged": true } });
                self.request("subscriptions/listen", wanted)
                    .await
                    .err()
                    .is_none_or(|failure| failure.kind == Kind::Connect)
            } else {
                self.transport.listen(self.headers(&Value::Null)).await.is_err()
            };
            if !was_lost || !self.inbox.is_open() {
                return;
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_RELISTEN.min(pause * 2);
            // One may have been missed meanwhile.
            Notices(self.inbox.clone()).raise();
        }
    }

    async fn close(self) {
        if self.inbox.close() {
            let _ = tokio::time::timeout(FAREWELL, self.transport.close(self.headers(&Value::Null))).await;
        }
    }
}

struct CancelOnDrop<'a>(Option<(&'a Session, u64)>);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let Some((session, id)) = self.0 else { return };
        let notice = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } });
        let (transport, headers) = (session.transport.clone(), session.headers(&notice));
        in_background(async move { _ = tokio::time::timeout(FAREWELL, transport.send(&notice, headers)).await });
    }
}

/// Does nothing once the runtime is gone.
fn in_background(work: impl Future<Output = ()> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(work);
    }
}

fn client_info() -> Value {
    json!({ "name": "sightline", "version": env!("CARGO_PKG_VERSION") })
}
