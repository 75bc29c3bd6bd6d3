//! The server's side of a request, whichever way it arrived: scope check, span, queue, panic guard and metrics.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use futures::FutureExt;
use parking_lot::RwLock;
use prost::Message;
use sightline_proto::{Caller, Status, error_code, scope_of};
use sightline_settings::Settings;
use sightline_telemetry::{metrics, propagation};
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;
use tracing::Instrument;

use crate::compute::Computing;

pub type HttpRequest = http::Request<tonic::body::Body>;
pub type HttpResponse = http::Response<tonic::body::Body>;
pub type Handler = BoxCloneSyncService<HttpRequest, HttpResponse, Infallible>;

pub const CALLER_HEADER: &str = "sightline-caller-bin";

#[derive(Clone)]
pub struct Route {
    pub handler: Handler,
    pub computes: bool,
}

/// The services of this process.
pub struct Routes {
    /// By their full gRPC names.
    routes: RwLock<BTreeMap<&'static str, Route>>,
    queues: Computing,
}

impl Routes {
    pub fn new(settings: &Settings) -> anyhow::Result<Routes> {
        Ok(Routes { routes: RwLock::default(), queues: Computing::new(settings)? })
    }

    pub fn add(&self, name: &'static str, route: Route) {
        self.routes.write().insert(name, route);
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.routes.read().keys().copied().collect()
    }

    pub fn clear(&self) {
        let routes = std::mem::take(&mut *self.routes.write());
        drop(routes);
    }

    pub async fn dispatch(&self, mut request: HttpRequest) -> HttpResponse {
        let (route, caller) = match self.admit(&request) {
            Ok(admitted) => admitted,
            Err(refusal) => return refusal.into_http(),
        };
        let workspace = caller.workspace.clone();
        request.extensions_mut().insert(caller);
        let rpc = request.uri().path().trim_start_matches('/').to_owned();
        let span = tracing::info_span!("rpc", otel.name = rpc, otel.kind = "server");
        propagation::follow(&span, request.headers().get(propagation::HEADER).and_then(|value| value.to_str().ok()));

        let timer = metrics::time_rpc(&rpc);
        let work = route.handler.oneshot(request).instrument(span);
        let outcome = if route.computes {
            self.queues.run(&workspace, &rpc, Box::pin(work)).await
        } else {
            AssertUnwindSafe(work).catch_unwind().await.map_err(|_| crashed(&rpc))
        };
        let response = outcome.map_or_else(Status::into_http, |Ok(response)| response);
        let code = Status::from_header_map(response.headers()).map_or("ok", |status| error_code(status.code()));
        timer.finish(code);
        response
    }

    fn admit(&self, request: &HttpRequest) -> Result<(Route, Caller), Status> {
        let path = request.uri().path();
        let scope = scope_of(path).ok_or_else(|| Status::unimplemented(format!("there is no RPC {path}")))?;
        let service = split_path(path).0;
        let route = self.routes.read().get(service).cloned().ok_or_else(|| not_running(short_name(service)))?;
        let caller = decode_caller(request).ok_or_else(|| Status::unauthenticated("the request names no caller"))?;
        caller.require(scope)?;
        Ok((route, caller))
    }
}

pub fn crashed(rpc: &str) -> Status {
    Status::internal(format!("{rpc} failed unexpectedly; the server's log has the cause"))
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
