//! Server-sent events, with a bound on their size.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::Response;
use sse_stream::{Sse, SseStream};

use super::{Failure, Kind, MAX_MESSAGE_BYTES, Outcome};

pub struct Event {
    /// Empty for `message`.
    pub name: String,
    pub data: String,
}

impl Event {
    pub fn is_message(&self) -> bool {
        matches!(self.name.as_str(), "" | "message")
    }
}

pub struct Events {
    stream: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    /// Bytes since the last event. The parser would buffer any number.
    buffered: Arc<AtomicUsize>,
}

impl Events {
    pub fn new(response: Response) -> Events {
        let buffered = Arc::new(AtomicUsize::new(0));
        let counter = buffered.clone();
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk?;
            if counter.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_MESSAGE_BYTES {
                return Err(Failure::too_large());
            }
            Ok(chunk)
        });
        Events { stream: SseStream::from_bytes_stream(chunks).boxed(), buffered }
    }

    /// The next event that has data.
    pub async fn next(&mut self) -> Outcome<Option<Event>> {
        while let Some(Sse { event, data, .. }) = self.stream.next().await.transpose().map_err(failure)? {
            self.buffered.store(0, Ordering::Relaxed);
            match data.filter(|data| !data.trim().is_empty()) {
                Some(data) if data.len() > MAX_MESSAGE_BYTES => return Err(Failure::too_large()),
                Some(data) => return Ok(Some(Event { name: event.unwrap_or_default(), data })),
                None => {}
            }
        }
        Ok(None)
    }
}

fn failure(error: sse_stream::Error) -> Failure {
    let ours = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<Failure>());
    ours.cloned().unwrap_or_else(|| Failure::new(Kind::Protocol, format!("its event stream is malformed: {error}")))
}
