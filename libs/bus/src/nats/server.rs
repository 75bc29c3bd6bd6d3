//! Answers requests that arrive over NATS.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_nats::{Client, Subject, Subscriber};
use bytes::{Bytes, BytesMut};
use futures::{FutureExt, StreamExt};
use http_body_util::{BodyExt, Full};
use prost::Message;
use sightline_proto::MAX_MESSAGE_BYTES;
use tokio::sync::{Mutex, Notify, OnceCell, mpsc};

use super::frame::{FIRST_HEARTBEAT, Frame, HEARTBEAT, Kind, PATIENCE, chunk_size, pack, unpack};
use super::{instance_subject, shared_subject, upstream_subject};
use crate::Bus;
use crate::dispatch::{HttpRequest, HttpResponse};

pub async fn listen(bus: &Bus, client: &Client, service: &str) -> Result<()> {
    let shared = client.queue_subscribe(shared_subject(service, "*"), service.to_owned()).await?;
    let own = client.subscribe(instance_subject(bus.instance(), service, "*")).await?;
    // Once this returns the broker knows the subscriptions. If it is down, they are sent on connecting.
    let _ = tokio::time::timeout(HEARTBEAT, client.flush()).await;
    let (owner, client) = (bus.clone(), client.clone());
    bus.spawn(async move {
        let mut requests = futures::stream::select(shared, own);
        while let Some(message) = requests.next().await {
            let (bus, client) = (owner.clone(), client.clone());
            owner.0.tasks.spawn(async move {
                if let Err(error) = answer(&bus, client, message).await {
                    tracing::debug!(%error, "a request was abandoned");
                }
            });
        }
    });
    Ok(())
}

async fn answer(bus: &Bus, client: Client, message: async_nats::Message) -> Result<()> {
    let inbox = message.reply.context("the request has no reply subject")?;
    let first = Frame::decode(message.payload)?;
    let deadline = Duration::from_millis(first.deadline_ms);
    let (forward, frames) = mpsc::unbounded_channel();
    let upstream = Upstream { client: &client, inbox: &inbox, subscriber: OnceCell::new(), opened: Notify::new() };
    let mut peer = Peer { upstream: &upstream, frames };
    let work = async {
        let request = peer.receive_request(first).await?;
        peer.send_response(bus.0.routes.dispatch(request).await).await
    };
    tokio::select! {
        outcome = tokio::time::timeout(deadline, work) => outcome?,
        () = upstream.until_cancelled(forward) => bail!("the caller cancelled"),
        Err(error) = heartbeat(&upstream) => Err(error),
    }
}

/// The caller's later frames. Most calls are small and quick, and never subscribe to them.
struct Upstream<'a> {
    client: &'a Client,
    inbox: &'a Subject,
    subscriber: OnceCell<Mutex<Subscriber>>,
    opened: Notify,
}

impl Upstream<'_> {
    /// Sends a frame that the caller may answer.
    async fn send_and_listen(&self, frame: Frame) -> Result<()> {
        let subscribe = async || self.client.subscribe(upstream_subject(self.inbox)).await.map(Mutex::new);
        self.subscriber.get_or_try_init(subscribe).await?;
        self.opened.notify_one();
        Ok(self.client.publish(self.inbox.clone(), frame.payload()).await?)
    }

    async fn until_cancelled(&self, forward: mpsc::UnboundedSender<Frame>) {
        self.opened.notified().await;
        let Some(subscriber) = self.subscriber.get() else { return };
        let mut subscriber = subscriber.lock().await;
        while let Some(Ok(frame)) = subscriber.next().await.map(|message| Frame::decode(message.payload)) {
            if frame.kind() == Kind::Cancel || forward.send(frame).is_err() {
                return;
            }
        }
    }
}

/// A caller that has left answers a heartbeat by cancelling.
async fn heartbeat(upstream: &Upstream<'_>) -> Result<Infallible> {
    tokio::time::sleep(FIRST_HEARTBEAT).await;
    loop {
        upstream.send_and_listen(Frame::of(Kind::Heartbeat)).await?;
        tokio::time::sleep(HEARTBEAT).await;
    }
}

struct Peer<'a> {
    upstream: &'a Upstream<'a>,
    frames: mpsc::UnboundedReceiver<Frame>,
}

impl Peer<'_> {
    async fn send(&self, frame: Frame) -> Result<()> {
        Ok(self.upstream.client.publish(self.upstream.inbox.clone(), frame.payload()).await?)
    }

    async fn exchange(&mut self, frame: Frame) -> Result<Frame> {
        self.upstream.send_and_listen(frame).await?;
        tokio::time::timeout(PATIENCE * 8, self.frames.recv()).await?.context("the caller went away")
    }

    async fn receive_request(&mut self, first: Frame) -> Result<HttpRequest> {
        let mut more = first.kind() == Kind::More;
        let mut body = BytesMut::from(first.data);
        while more && body.len() <= MAX_MESSAGE_BYTES {
            let frame = self.exchange(Frame::of(Kind::Ack)).await?;
            more = frame.kind() == Kind::More;
            body.extend_from_slice(&frame.data);
        }
        let mut request = http::Request::post(first.path).body(tonic::body::Body::new(Full::new(body.freeze())))?;
        *request.headers_mut() = unpack(first.headers);
        Ok(request)
    }

    async fn send_response(&mut self, response: HttpResponse) -> Result<()> {
        let (head, mut body) = response.into_parts();
        let limit = chunk_size(self.upstream.client);
        let mut frame = Frame { headers: pack(&head.headers), ..Frame::of(Kind::More) };
        let mut unsent = Bytes::new();
        loop {
            // Holding data back until the next part shows lets a unary reply travel as one frame.
            let next = match (unsent.len() <= limit).then(|| body.frame().now_or_never()).flatten() {
                Some(next) => next,
                None if unsent.is_empty() && frame.headers.is_empty() => body.frame().await,
                None => {
                    frame.data = unsent.split_to(unsent.len().min(limit));
                    self.exchange(std::mem::replace(&mut frame, Frame::of(Kind::More))).await?;
                    continue;
                }
            };
            match next.transpose()?.map(http_body::Frame::into_data) {
                Some(Ok(data)) if unsent.is_empty() => unsent = data,
                Some(Ok(data)) => unsent = [unsent, data].concat().into(),
                end => {
                    let trailers = end.and_then(|other| other.err()?.into_trailers().ok()).unwrap_or_default();
                    return self
                        .send(Frame { kind: Kind::Last.into(), data: unsent, trailers: pack(&trailers), ..frame })
                        .await;
                }
            }
        }
    }
}
