//! Work queues on one JetStream stream, with a durable consumer for each.

use std::time::Duration;

use anyhow::Result;
use async_nats::Client;
use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::{self, AckKind, stream};
use bytes::Bytes;
use futures::StreamExt;
use sightline_proto::Status;

use super::unreachable;
use crate::jobs::Worker;

/// A dead worker's job is delivered again after this long.
const ACK_WAIT: Duration = Duration::from_secs(6);
const PULL_WAIT: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_millis(500);

pub async fn enqueue(client: &Client, queue: &str, payload: Bytes) -> Result<(), Status> {
    let context = jetstream::new(client.clone());
    let publish = async || anyhow::Ok(context.publish(subject(queue), payload.clone()).await?.await?);
    if publish().await.is_ok() {
        return Ok(());
    }
    // The broker is new, or has lost its store.
    open_stream(&context).await.map_err(unreachable)?;
    publish().await.map(drop).map_err(unreachable)
}

pub async fn check(client: &Client) -> Result<(), Status> {
    open_stream(&jetstream::new(client.clone())).await.map(drop).map_err(unreachable)
}

pub async fn consume(client: Client, queue: &'static str, worker: Worker) {
    let context = jetstream::new(client);
    loop {
        if let Err(error) = pull_jobs(&context, queue, &worker).await {
            tracing::debug!(%error, queue, "the work queue is out of reach");
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }
}

/// Returns when the queue has been idle for a while, so that a lost consumer is made again.
async fn pull_jobs(context: &jetstream::Context, queue: &str, worker: &Worker) -> Result<()> {
    let config = pull::Config {
        durable_name: Some(queue.to_owned()),
        filter_subject: subject(queue),
        ack_wait: ACK_WAIT,
        max_deliver: 20,
        ..pull::Config::default()
    };
    let consumer = open_stream(context).await?.get_or_create_consumer(queue, config).await?;
    // One at a time: a prefetched job's timer would run while it waits for a free worker.
    while let Some(message) = consumer.batch().max_messages(1).expires(PULL_WAIT).messages().await?.next().await {
        let message = message.map_err(anyhow::Error::from_boxed)?;
        let mut work = worker(message.payload.clone());
        let succeeded = loop {
            match tokio::time::timeout(ACK_WAIT / 3, &mut work).await {
                Ok(succeeded) => break succeeded,
                Err(_) => drop(message.ack_with(AckKind::Progress).await),
            }
        };
        let verdict = if succeeded { AckKind::Ack } else { AckKind::Nak(Some(RETRY_DELAY)) };
        message.ack_with(verdict).await.map_err(anyhow::Error::from_boxed)?;
    }
    Ok(())
}

async fn open_stream(context: &jetstream::Context) -> Result<stream::Stream> {
    let config = stream::Config {
        name: "SIGHTLINE_JOBS".to_owned(),
        subjects: vec![subject("*")],
        retention: stream::RetentionPolicy::WorkQueue,
        max_age: Duration::from_secs(24 * 3600),
        ..stream::Config::default()
    };
    Ok(context.get_or_create_stream(config).await?)
}

fn subject(queue: &str) -> String {
    format!("sightline.job.{queue}")
}
