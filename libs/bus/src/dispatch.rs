//! The server's side of a request, whichever way it arrived: scope check, span, panic guard and metrics.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use futures::FutureExt;
use parking_lot::RwLock;
use prost::Message;
use sightline_proto::{Caller, Status, error_code, scope_of};
use sightline_telemetry::{metrics, propagation};
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;
use tracing::Instrument;

pub type HttpRequest = http::Request<tonic::body::Body>;
pub type HttpResponse = http::Response<tonic::body::Body>;
type Handler = BoxCloneSyncService<HttpRequest, HttpResponse, Infallible>;

pub const CALLER_HEADER: &str = "sightline-caller-bin";

/// The services of this process, by their full gRPC names.
#[derive(Default)]
pub struct Routes(RwLock<BTreeMap<&'static str, Handler>>);

impl Routes {
    pub fn add(&self, name: &'static str, handler: Handler) {
        self.0.write().insert(name, handler);
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.0.read().keys().copied().collect()
    }

    pub fn clear(&self) {
        let handlers = std::mem::take(&mut *self.0.write());
        drop(handlers);
    }

    pub async fn dispatch(&self, mut request: HttpRequest) -> HttpResponse {
        let handler = match self.admit(&mut request) {
            Ok(handler) => handler,
            Err(refusal) => return refusal.into_http(),
        };
        let rpc = request.uri().path().trim_start_matches('/').to_owned();
        let span = tracing::info_span!("rpc", otel.name = rpc, otel.kind = "server");
        propagation::follow(&span, request.headers().get(propagation::HEADER).and_then(|value| value.to_str().ok()));

        let timer = metrics::time_rpc(&rpc);
        let response = match AssertUnwindSafe(handler.oneshot(request)).catch_unwind().instrument(span).await {
            Ok(Ok(response)) => response,
            Err(_) => {
                Status::internal(format!("{rpc} failed unexpectedly; the server's log has the cause")).into_http()
            }
        };
        let code = Status::from_header_map(response.headers()).map_or("ok", |status| error_code(status.code()));
        timer.finish(code);
        response
    }

    fn admit(&self, request: &mut HttpRequest) -> Result<Handler, Status> {
        let path = request.uri().path();
        let scope = scope_of(path).ok_or_else(|| Status::unimplemented(format!("there is no RPC {path}")))?;
        let service = split_path(path).0;
        let handler = self.0.read().get(service).cloned().ok_or_else(|| not_running(short_name(service)))?;
        let caller = decode_caller(request).ok_or_else(|| Status::unauthenticated("the request names no caller"))?;
        caller.require(scope)?;
        request.extensions_mut().insert(caller);
        Ok(handler)
    }
}

fn decode_caller(request: &HttpRequest) -> Option<Caller> {
    let encoded = request.headers().get(CALLER_HEADER)?.to_str().ok()?;
    Caller::decode(STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?.as_slice()).ok()
}

pub fn not_running(service: &str) -> Status {
    Status::unavailable(format!("the {service} service is not running; start `sightline serve --role {service}`"))
}

/// `/sightline.graph.Graph/FindNode` gives `sightline.graph.Graph` and `FindNode`.
pub fn split_path(path: &str) -> (&str, &str) {
    path.trim_start_matches('/').split_once('/').unwrap_or((path, ""))
}

/// `sightline.graph.Graph` gives `graph`.
pub fn short_name(service: &str) -> &str {
    service.split('.').nth(1).unwrap_or(service)
}
