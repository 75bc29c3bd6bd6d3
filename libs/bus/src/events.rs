//! Events reach every subscriber, or may be lost: they are hints, and the store decides.

use std::collections::HashMap;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use prost::Message;
use sightline_proto::common::Progress;
use sightline_proto::{Caller, Pending, Status};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::{Bus, nats};

/// How many events a subscriber may fall behind before it loses some.
const BACKLOG: usize = 4096;

pub type Events<M> = BoxStream<'static, M>;

#[derive(Default)]
pub struct LocalTopics(Mutex<HashMap<String, Vec<mpsc::Sender<Bytes>>>>);

impl LocalTopics {
    fn publish(&self, topic: &str, payload: &Bytes) {
        for subscriber in self.0.lock().get(topic).into_iter().flatten() {
            let _ = subscriber.try_send(payload.clone());
        }
    }

    fn subscribe(&self, topic: &str) -> ReceiverStream<Bytes> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        let mut topics = self.0.lock();
        topics.retain(|_, subscribers| {
            subscribers.retain(|subscriber| !subscriber.is_closed());
            !subscribers.is_empty()
        });
        topics.entry(topic.to_owned()).or_default().push(sender);
        ReceiverStream::new(receiver)
    }
}

impl Bus {
    /// `topic` is dot-separated words, and `event` is under 1 MiB.
    pub async fn publish(&self, topic: &str, event: &impl Message) {
        self.publish_encoded(topic, event.encode_to_vec().into()).await;
    }

    fn publish_encoded<'a>(&'a self, topic: &'a str, payload: Bytes) -> Pending<'a, ()> {
        Box::pin(async move {
            let Some(client) = &self.0.nats else { return self.0.topics.publish(topic, &payload) };
            if let Err(error) = client.publish(subject(topic), payload).await {
                tracing::warn!(%error, topic, "an event was not sent");
            }
        })
    }

    pub async fn subscribe<M: Message + Default + 'static>(&self, topic: &str) -> Result<Events<M>, Status> {
        let payloads = self.payloads(topic).await?;
        Ok(payloads.filter_map(|payload| std::future::ready(M::decode(payload).ok())).boxed())
    }

    fn payloads<'a>(&'a self, topic: &'a str) -> Pending<'a, Result<Events<Bytes>, Status>> {
        Box::pin(async move {
            Ok(match &self.0.nats {
                Some(client) => client
                    .subscribe(subject(topic))
                    .await
                    .map_err(nats::unreachable)?
                    .map(|message| message.payload)
                    .boxed(),
                None => self.0.topics.subscribe(topic).boxed(),
            })
        })
    }

    /// Runs `handler` on each event of `topic`, one at a time, until the process stops.
    pub async fn on<M, F, Done>(&self, topic: &'static str, handler: F) -> Result<(), Status>
    where
        M: Message + Default + 'static,
        F: Fn(M) -> Done + Send + 'static,
        Done: Future<Output = Result<(), Status>> + Send,
    {
        let mut events = self.subscribe::<M>(topic).await?;
        self.spawn(async move {
            while let Some(event) = events.next().await {
                if let Err(error) = handler(event).await {
                    tracing::warn!(topic, error = error.message(), "an event was not handled");
                }
            }
        });
        Ok(())
    }

    /// Tells `caller` how its request is getting on, if it asked to be told.
    pub async fn report_progress(&self, caller: &Caller, done: u64, total: u64, message: &str) {
        if !caller.progress_topic.is_empty() {
            self.publish(&caller.progress_topic, &Progress { done, total, message: message.to_owned() }).await;
        }
    }

    /// Makes the services that work for `caller` report their progress to the returned stream.
    pub async fn follow_progress(&self, caller: &mut Caller) -> Result<Events<Progress>, Status> {
        caller.progress_topic = format!("progress.{}", uuid::Uuid::new_v4().simple());
        self.subscribe(&caller.progress_topic).await
    }
}

fn subject(topic: &str) -> String {
    format!("sightline.event.{topic}")
}
