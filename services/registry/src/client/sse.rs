//! HTTP+SSE, of 2024-11-05: answers come on one long stream, which first names the URL to post to.

use std::sync::Arc;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::events::Events;
use super::http::{Endpoint, parse, successful};
use super::{Failure, Inbox, Kind, Outcome, Transport};

pub struct Sse {
    messages: Endpoint,
    inbox: Arc<Inbox>,
}

pub async fn open(mut endpoint: Endpoint, inbox: &Arc<Inbox>) -> Outcome<Arc<Sse>> {
    let mut events = endpoint.open_events(HeaderMap::new()).await?;
    let named = events.next().await?.filter(|event| event.name == "endpoint");
    let url = named.and_then(|event| endpoint.url.join(event.data.trim()).ok());
    let url = url.ok_or_else(|| Failure::new(Kind::Protocol, "its stream does not start with an `endpoint` event"))?;
    if url.origin() != endpoint.url.origin() {
        return Err(Failure::new(
            Kind::Protocol,
            "it names an endpoint at another origin, where credentials may not go",
        ));
    }
    endpoint.url = url;
    let transport = Arc::new(Sse { messages: endpoint, inbox: inbox.clone() });
    let reader = transport.clone();
    inbox.spawn(async move {
        let closed = || Failure::new(Kind::Connect, "it closed its event stream");
        reader.inbox.end(reader.receive(events).await.err().unwrap_or_else(closed));
    });
    Ok(transport)
}

impl Sse {
    async fn receive(&self, mut events: Events) -> Outcome<()> {
        while let Some(event) = events.next().await? {
            if event.is_message()
                && let Some(answer) = self.inbox.deliver(parse(event.data.as_bytes())?)
            {
                self.send(&answer, HeaderMap::new()).await?;
            }
        }
        Ok(())
    }
}

#[async_trait::async_trait]
impl Transport for Sse {
    async fn send(&self, message: &Value, headers: HeaderMap) -> Outcome<()> {
        let acknowledged = async { successful(self.messages.post(message, headers).await?).await };
        let mut response = acknowledged.await.inspect_err(|_| self.inbox.retire())?;
        // A connection is used again only if its response is read to the end.
        self.inbox.spawn(async move {
            _ = tokio::time::timeout(super::FAREWELL, async { while let Ok(Some(_)) = response.chunk().await {} }).await
        });
        Ok(())
    }
}
