//! Work queues: each job goes to one worker. A job may be lost or repeated, so its owner keeps a row for it and
//! sends it again, and handlers are idempotent.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use prost::Message;
use sightline_proto::{OrInternal, Pending, Status};
use sightline_telemetry::propagation;
use tokio::sync::mpsc;
use tracing::Instrument;

use crate::{Bus, nats};

#[derive(Clone, Message)]
struct Envelope {
    #[prost(bytes = "bytes", tag = "1")]
    job: Bytes,
    #[prost(string, optional, tag = "2")]
    traceparent: Option<String>,
}

/// Handles one encoded [`Envelope`], and says whether it succeeded.
pub type Worker = Arc<dyn Fn(Bytes) -> BoxFuture<'static, bool> + Send + Sync>;

#[derive(Clone)]
struct LocalQueue {
    sender: mpsc::UnboundedSender<Bytes>,
    receiver: Arc<tokio::sync::Mutex<mpsc::UnboundedReceiver<Bytes>>>,
}

impl LocalQueue {
    async fn next(&self) -> Option<Bytes> {
        self.receiver.lock().await.recv().await
    }
}

#[derive(Default)]
pub struct LocalQueues(Mutex<HashMap<&'static str, LocalQueue>>);

impl LocalQueues {
    fn get(&self, name: &'static str) -> LocalQueue {
        let new_queue = || {
            let (sender, receiver) = mpsc::unbounded_channel();
            LocalQueue { sender, receiver: Arc::new(receiver.into()) }
        };
        self.0.lock().entry(name).or_insert_with(new_queue).clone()
    }
}

impl Bus {
    /// `job` is under 1 MiB: send references, not contents.
    pub async fn enqueue(&self, queue: &'static str, job: &impl Message) -> Result<(), Status> {
        self.enqueue_encoded(queue, job.encode_to_vec().into()).await
    }

    fn enqueue_encoded(&self, queue: &'static str, job: Bytes) -> Pending<'_, Result<(), Status>> {
        Box::pin(async move {
            let envelope = Envelope { job, traceparent: propagation::current() };
            let payload = Bytes::from(envelope.encode_to_vec());
            match &self.0.nats {
                Some(client) => nats::queue::enqueue(client, queue, payload).await,
                None => self.0.queues.get(queue).sender.send(payload).or_internal("queue a job"),
            }
        })
    }

    /// Whether jobs can be queued.
    pub fn check_queues(&self) -> Pending<'_, Result<(), Status>> {
        Box::pin(async move {
            match &self.0.nats {
                Some(client) => nats::queue::check(client).await,
                None => Ok(()),
            }
        })
    }

    /// Runs `handler` on the queue's jobs, `workers` at a time, until the process stops.
    pub fn work<M, F, Done>(&self, queue: &'static str, workers: usize, handler: F)
    where
        M: Message + Default + 'static,
        F: Fn(M) -> Done + Send + Sync + 'static,
        Done: Future<Output = Result<(), Status>> + Send + 'static,
    {
        let worker: Worker = Arc::new(move |payload| {
            let span = tracing::info_span!("job", otel.name = queue, otel.kind = "consumer");
            let work = Envelope::decode(payload).and_then(|envelope| {
                propagation::follow(&span, envelope.traceparent.as_deref());
                M::decode(envelope.job).map(&handler)
            });
            let outcome = async move { work.or_internal("decode a job")?.await };
            let report = move |error: &Status| tracing::warn!(queue, error = error.message(), "a job failed");
            outcome.map(move |outcome| outcome.inspect_err(report).is_ok()).instrument(span).boxed()
        });
        self.start_workers(queue, workers, &worker);
    }

    fn start_workers(&self, queue: &'static str, workers: usize, worker: &Worker) {
        for _ in 0..workers {
            let worker = worker.clone();
            match &self.0.nats {
                Some(client) => self.spawn(nats::queue::consume(client.clone(), queue, worker)),
                None => {
                    let jobs = self.0.queues.get(queue);
                    self.spawn(async move {
                        while let Some(payload) = jobs.next().await {
                            worker(payload).await;
                        }
                    });
                }
            }
        }
    }
}
