//! This process's services on a plain gRPC port, with health and reflection.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use prost::Message;
use sightline_proto::{Caller, DESCRIPTORS, Status};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tonic_health::ServingStatus;

use crate::dispatch::{CALLER_HEADER, HttpRequest, HttpResponse};
use crate::{Bus, Starting};

/// Lets a client such as grpcurl name a workspace by id instead of encoding a whole caller.
const WORKSPACE_HEADER: &str = "sightline-workspace";

impl Bus {
    /// Call once every service is being served. Only health is open to those without `cluster_token`.
    pub fn serve_grpc(&self, listener: TcpListener, cluster_token: String) -> Starting<'_> {
        Box::pin(async move {
            let (reporter, health) = tonic_health::server::health_reporter();
            let reflection = || {
                let builder = tonic_reflection::server::Builder::configure()
                    .register_encoded_file_descriptor_set(DESCRIPTORS)
                    .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                    .with_service_name("grpc.health.v1.Health");
                self.0.routes.names().into_iter().fold(builder, |builder, name| builder.with_service_name(name))
            };
            for name in self.0.routes.names() {
                reporter.set_service_status(name, ServingStatus::Serving).await;
            }
            let bus = self.clone();
            let services = move |request: axum::extract::Request| async move {
                bus.answer_grpc(request.map(tonic::body::Body::new)).await
            };
            let guard = move |request: axum::extract::Request, next: axum::middleware::Next| {
                let admitted = request.uri().path().starts_with("/grpc.health.") || bears(&request, &cluster_token);
                async move {
                    if admitted {
                        return next.run(request).await;
                    }
                    Status::unauthenticated("send SIGHTLINE_CLUSTER_TOKEN as a bearer token").into_http()
                }
            };
            let router = tonic::service::Routes::new(health)
                .add_service(reflection().build_v1()?)
                .add_service(reflection().build_v1alpha()?)
                .into_axum_router()
                .fallback(services)
                .layer(axum::middleware::from_fn(guard));
            let server = tonic::transport::Server::builder().add_routes(router.into()).serve_with_incoming_shutdown(
                tonic::transport::server::TcpIncoming::from(listener).with_nodelay(Some(true)),
                self.stopping().cancelled_owned(),
            );
            self.0.tasks.spawn(async move {
                if let Err(error) = server.await {
                    tracing::error!(%error, "the gRPC port failed");
                }
            });
            Ok(())
        })
    }

    async fn answer_grpc(&self, mut request: HttpRequest) -> HttpResponse {
        if !request.headers().contains_key(CALLER_HEADER) {
            let workspace = request.headers().get(WORKSPACE_HEADER).and_then(|value| value.to_str().ok());
            let caller = Caller { operator: true, ..Caller::service(workspace.unwrap_or_default()) };
            let encoded = STANDARD_NO_PAD.encode(caller.encode_to_vec());
            request.headers_mut().insert(CALLER_HEADER, encoded.try_into().expect("base64 is ASCII"));
        }
        self.0.routes.dispatch(request).await
    }
}

fn bears(request: &axum::extract::Request, token: &str) -> bool {
    let given = request.headers().get(http::header::AUTHORIZATION);
    given
        .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "))
        .is_some_and(|given| given.ct_eq(token.as_bytes()).into())
}
