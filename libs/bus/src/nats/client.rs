//! Sends one request over NATS and streams its response.

use std::time::Duration;

use async_nats::{Client, StatusCode};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use prost::Message;
use sightline_proto::{OrInternal, Status};

use super::frame::{Frame, Kind, PATIENCE, chunk_size, pack, unpack};
use super::inbox::{Inbox, Replies};
use super::{instance_subject, shared_subject, unreachable, upstream_subject};
use crate::dispatch::{HttpRequest, HttpResponse, not_running, short_name, split_path};

pub async fn call(
    client: &Client,
    inbox: &Inbox,
    instance: Option<&str>,
    deadline: Duration,
    request: HttpRequest,
) -> Result<HttpResponse, Status> {
    let (head, body) = request.into_parts();
    let (service, method) = split_path(head.uri.path());
    let service = short_name(service);
    let subject = match instance {
        Some(instance) => instance_subject(instance, service, method),
        None => shared_subject(service, method),
    };
    let replies = inbox.expect_replies();
    let reply_to = replies.subject.clone();
    let mut exchange = Exchange {
        client: client.clone(),
        service: service.to_owned(),
        replies,
        upstream: upstream_subject(&reply_to),
        finished: false,
    };

    let mut unsent = body.collect().await?.to_bytes();
    let first = Frame {
        path: head.uri.path().to_owned(),
        deadline_ms: deadline.as_millis() as u64,
        headers: pack(&head.headers),
        ..next_chunk(client, &mut unsent)
    };
    client.publish_with_reply(subject, reply_to, first.payload()).await.map_err(unreachable)?;
    let mut reply = exchange.receive().await?;
    while reply.kind() == Kind::Ack {
        exchange.send(next_chunk(client, &mut unsent)).await?;
        reply = exchange.receive().await?;
    }

    let headers = unpack(std::mem::take(&mut reply.headers));
    let frames = stream::once(async { Ok(reply) }).chain(stream::try_unfold(exchange, Exchange::next_frame));
    let body = StreamBody::new(frames.map_ok(|frame| stream::iter(body_frames(frame))).try_flatten());
    let mut response = HttpResponse::new(tonic::body::Body::new(body));
    *response.headers_mut() = headers;
    Ok(response)
}

fn next_chunk(client: &Client, unsent: &mut Bytes) -> Frame {
    let data = unsent.split_to(unsent.len().min(chunk_size(client)));
    Frame { data, ..Frame::of(if unsent.is_empty() { Kind::Last } else { Kind::More }) }
}

fn body_frames(frame: Frame) -> impl Iterator<Item = Result<http_body::Frame<Bytes>, Status>> {
    let data = (!frame.data.is_empty()).then(|| http_body::Frame::data(frame.data));
    let trailers = (!frame.trailers.is_empty()).then(|| http_body::Frame::trailers(unpack(frame.trailers)));
    data.into_iter().chain(trailers).map(Ok)
}

/// One call in flight. Dropping it early cancels the handler.
struct Exchange {
    client: Client,
    service: String,
    replies: Replies,
    upstream: String,
    finished: bool,
}

impl Exchange {
    async fn send(&self, frame: Frame) -> Result<(), Status> {
        self.client.publish(self.upstream.clone(), frame.payload()).await.map_err(unreachable)
    }

    async fn receive(&mut self) -> Result<Frame, Status> {
        loop {
            let Ok(Some(message)) = tokio::time::timeout(PATIENCE, self.replies.messages.recv()).await else {
                return Err(Status::unavailable(format!("the {} service stopped answering; try again", self.service)));
            };
            if message.status == Some(StatusCode::NO_RESPONDERS) {
                self.finished = true;
                return Err(not_running(&self.service));
            }
            let frame = Frame::decode(message.payload).or_internal("decode a reply")?;
            self.finished = frame.kind() == Kind::Last;
            if frame.kind() != Kind::Heartbeat {
                return Ok(frame);
            }
        }
    }

    async fn next_frame(mut self) -> Result<Option<(Frame, Exchange)>, Status> {
        if self.finished {
            return Ok(None);
        }
        self.send(Frame::of(Kind::Ack)).await?;
        Ok(Some((self.receive().await?, self)))
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.finished, tokio::runtime::Handle::try_current()) {
            let (client, upstream) = (self.client.clone(), std::mem::take(&mut self.upstream));
            runtime.spawn(async move { client.publish(upstream, Frame::of(Kind::Cancel).payload()).await });
        }
    }
}
