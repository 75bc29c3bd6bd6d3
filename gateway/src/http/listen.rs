//! Accepts connections, and closes those whose senders stall.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::serve::Listener;
use axum::{BoxError, Router};
use futures::{StreamExt, stream};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

/// How long a request's head may take to arrive, and how long its body may pause.
const PATIENCE: Duration = Duration::from_secs(30);
/// A body that trickles in more slowly runs out of patience too.
const SLOWEST_BYTES_PER_SECOND: f64 = 4096.0;

/// Serves until `draining` is cancelled. The task ends when the requests in flight have.
pub fn listen(listener: TcpListener, router: Router, draining: CancellationToken) -> JoinHandle<()> {
    tokio::spawn(accept(listener, router, draining, PATIENCE))
}

async fn accept(mut listener: TcpListener, router: Router, draining: CancellationToken, patience: Duration) {
    let connections = TaskTracker::new();
    while let Some((stream, _)) = draining.run_until_cancelled(Listener::accept(&mut listener)).await {
        connections.spawn(converse(stream, router.clone(), draining.clone(), patience));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn converse(stream: TcpStream, router: Router, draining: CancellationToken, patience: Duration) {
    let _ = stream.set_nodelay(true);
    let requested = Arc::new(Notify::new());
    let service = hyper::service::service_fn(|request: http::Request<hyper::body::Incoming>| {
        requested.notify_one();
        router.clone().oneshot(request.map(|body| paced(Body::new(body), patience)))
    });
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(patience);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(patience);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = &mut connection => {}
        // hyper's own timers start only once it knows which version of HTTP this is.
        Err(_) = timeout(patience, requested.notified()) => {}
        () = draining.cancelled() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

/// The same body, which fails with [`tokio::time::error::Elapsed`] if it comes too slowly.
fn paced(body: Body, patience: Duration) -> Body {
    if body.is_end_stream() {
        return body;
    }
    Body::from_stream(stream::try_unfold((body.into_data_stream(), None), move |(mut parts, due)| async move {
        let latest = Instant::now() + patience;
        let due = due.map_or(latest, |due: Instant| due.min(latest));
        let Some(part) = timeout_at(due, parts.next()).await?.transpose()? else { return Ok::<_, BoxError>(None) };
        let earned = Duration::from_secs_f64(part.len() as f64 / SLOWEST_BYTES_PER_SECOND);
        Ok(Some((part, (parts, Some(due + earned)))))
    }))
}

#[cfg(test)]
mod tests {
    use axum::routing::post;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn half_sent_requests_are_closed_and_slow_answers_are_not() {
        let patience = Duration::from_secs(1);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let echo = async move |body: String| {
            tokio::time::sleep(patience * 2).await;
            body
        };
        tokio::spawn(accept(listener, Router::new().route("/", post(echo)), CancellationToken::new(), patience));
        let reply_to = async |sent: &str| {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(sent.as_bytes()).await.unwrap();
            let mut reply = String::new();
            timeout(PATIENCE, stream.read_to_string(&mut reply)).await.expect("it is closed").unwrap();
            reply
        };
        let head = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\n";
        let sent = ["", "PRI", &head[..30], &format!("{head}he"), &format!("{head}hello")];
        let replies = futures::future::join_all(sent.map(reply_to)).await;
        let answered: Vec<bool> = replies.iter().map(|reply| reply.starts_with("HTTP/1.1 200")).collect();
        assert_eq!(answered, [false, false, false, false, true], "{replies:?}");
    }
}
