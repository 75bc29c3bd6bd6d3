//! The one subscription on which a process receives the replies to all its requests.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_nats::{Client, Message};
use futures::StreamExt;
use parking_lot::Mutex;
use prost::Message as _;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::frame::{Frame, Kind};
use super::upstream_subject;

/// By reply subject. A server sends a frame only when the last was acknowledged, so these channels stay short.
type Waiting = Arc<Mutex<HashMap<String, mpsc::UnboundedSender<Message>>>>;

pub struct Inbox {
    prefix: String,
    next: AtomicU64,
    waiting: Waiting,
    _router: AbortOnDropHandle<()>,
}

impl Inbox {
    pub async fn open(client: &Client) -> anyhow::Result<Inbox> {
        let prefix = client.new_inbox();
        let mut messages = client.subscribe(format!("{prefix}.*")).await?;
        let waiting = Waiting::default();
        let (client, receivers) = (client.clone(), waiting.clone());
        let router = tokio::spawn(async move {
            while let Some(message) = messages.next().await {
                let receiver = receivers.lock().get(message.subject.as_str()).cloned();
                match receiver {
                    Some(receiver) => _ = receiver.send(message),
                    None => cancel_again(&client, message).await,
                }
            }
        });
        Ok(Inbox { prefix, next: AtomicU64::new(0), waiting, _router: AbortOnDropHandle::new(router) })
    }

    pub fn expect_replies(&self) -> Replies {
        let subject = format!("{}.{}", self.prefix, self.next.fetch_add(1, Ordering::Relaxed));
        let (sender, messages) = mpsc::unbounded_channel();
        self.waiting.lock().insert(subject.clone(), sender);
        Replies { subject, messages, waiting: self.waiting.clone() }
    }
}

/// The caller has left, but did so before the server listened for it.
async fn cancel_again(client: &Client, message: Message) {
    if Frame::decode(message.payload).is_ok_and(|frame| frame.kind() != Kind::Last) {
        let _ = client.publish(upstream_subject(&message.subject), Frame::of(Kind::Cancel).payload()).await;
    }
}

/// What comes back for one request.
pub struct Replies {
    pub subject: String,
    pub messages: mpsc::UnboundedReceiver<Message>,
    waiting: Waiting,
}

impl Drop for Replies {
    fn drop(&mut self) {
        self.waiting.lock().remove(&self.subject);
    }
}
