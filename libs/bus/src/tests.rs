//! One suite for both forms of the bus. The service is an echo, mounted under the catalog's name.

use std::convert::Infallible;
use std::task::{Context, Poll};

use futures::StreamExt;
use futures::future::BoxFuture;
use sightline_proto::catalog::{self, Hashes, WorkspaceName};
use sightline_proto::{Code, Scope, Status};
use sightline_testkit::Nats;
use tokio::sync::mpsc;

use super::*;

const ECHO: &str = "/sightline.catalog.Catalog/GetContents";

#[derive(Clone)]
struct Echo {
    /// Told when a handler that never answers is dropped.
    dropped: mpsc::UnboundedSender<()>,
}

struct DropSignal(mpsc::UnboundedSender<()>);

impl Drop for DropSignal {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}

impl NamedService for Echo {
    const NAME: &str = "sightline.catalog.Catalog";
}

impl tower::Service<HttpRequest> for Echo {
    type Response = HttpResponse;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<HttpResponse, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: HttpRequest) -> Self::Future {
        let dropped = self.dropped.clone();
        Box::pin(async move {
            match request.uri().path() {
                ECHO => Ok(HttpResponse::new(request.into_body())),
                path if path.ends_with("FindWorkspace") => panic!("a bug in a handler"),
                _ => {
                    let _signal = DropSignal(dropped);
                    std::future::pending().await
                }
            }
        })
    }
}

async fn echo(channel: Channel, size: usize) -> Result<(), Status> {
    use http_body_util::{BodyExt, Full};
    use tower::ServiceExt;

    let sent: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
    let body = tonic::body::Body::new(Full::new(bytes::Bytes::from(sent.clone())));
    let response =
        sightline_proto::Transport::from(channel).oneshot(http::Request::post(ECHO).body(body).unwrap()).await?;
    if let Some(status) = Status::from_header_map(response.headers()) {
        return Err(status);
    }
    assert!(response.into_body().collect().await?.to_bytes() == sent, "{size} bytes came back changed");
    Ok(())
}

async fn suite(bus: Bus) {
    let channel = bus.channel(&Caller::service("w"));
    let absent = echo(channel.clone(), 1).await.unwrap_err();
    assert_eq!(absent.code(), Code::Unavailable);
    assert!(absent.message().contains("the catalog service is not running"), "{absent}");

    let (dropped, mut drops) = mpsc::unbounded_channel();
    bus.serve(Echo { dropped }).await.unwrap();
    for size in [0, 10, 1 << 19, (1 << 19) + 1, 5 << 20] {
        echo(channel.clone(), size).await.unwrap();
    }
    echo(channel.clone().at(bus.instance()), 10).await.unwrap();

    let reader = Caller { scopes: vec![Scope::Read.into()], ..Caller::default() };
    let refused = catalog::client(bus.channel(&reader)).get_contents(Hashes::default()).await.unwrap_err();
    assert_eq!(refused.code(), Code::PermissionDenied);

    let crashed = catalog::client(channel.clone()).find_workspace(WorkspaceName::default()).await.unwrap_err();
    assert_eq!(crashed.code(), Code::Internal);

    let mut patient = catalog::client(channel.clone());
    let stuck = patient.create_workspace(WorkspaceName::default());
    assert!(tokio::time::timeout(Duration::from_millis(500), stuck).await.is_err());
    drops.recv().await.expect("dropping the call drops the handler");

    let gone_at_once = patient.create_workspace(WorkspaceName::default());
    assert!(tokio::time::timeout(Duration::from_millis(1), gone_at_once).await.is_err());
    drops.recv().await.expect("so does dropping it before the server listens for that");

    let mut hasty = catalog::client(channel.within(Duration::from_millis(50)));
    assert_eq!(hasty.create_workspace(WorkspaceName::default()).await.unwrap_err().code(), Code::DeadlineExceeded);

    let (mut first, mut second) =
        (bus.subscribe::<String>("t").await.unwrap(), bus.subscribe::<String>("t").await.unwrap());
    bus.publish("t", &"hello".to_owned()).await;
    assert_eq!((first.next().await.unwrap(), second.next().await.unwrap()), ("hello".into(), "hello".into()));

    for job in 1..=20u32 {
        bus.enqueue("numbers", &job).await.unwrap();
    }
    let (done, mut finished) = mpsc::unbounded_channel();
    bus.work("numbers", 3, move |job: u32| std::future::ready(done.send(job).map_err(|_| Status::cancelled(""))));
    let mut seen: Vec<u32> = futures::stream::poll_fn(|context| finished.poll_recv(context)).take(20).collect().await;
    seen.sort();
    assert_eq!(seen, (1..=20).collect::<Vec<_>>());
}

#[tokio::test]
async fn in_process() {
    suite(Bus::in_process()).await;
}

#[tokio::test]
async fn over_nats() {
    let nats = Nats::start();
    suite(Bus::connect(&Settings::default().with(NATS_URL, nats.url())).await.unwrap()).await;
}
