//! Carries unary RPCs with their message types erased.
//!
//! tonic's generated clients and servers compile its whole call path again for every RPC, in every crate that uses
//! one. Ours go through here, where it is compiled once.

use std::pin::Pin;
use std::sync::Arc;

use http::uri::PathAndQuery;
use prost::Message;
use prost::bytes::{Buf, Bytes};
use tonic::body::Body;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::{Request, Response, Status};

use crate::{Answer, MAX_MESSAGE_BYTES, Transport};

/// Work under way. Boxed, so that it is compiled where it is written, and not again in each crate that awaits it.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub trait Encode: Send + Sync {
    fn encode_into(&self, buffer: &mut EncodeBuf<'_>);
}

impl<M: Message> Encode for M {
    fn encode_into(&self, buffer: &mut EncodeBuf<'_>) {
        buffer.reserve(self.encoded_len());
        self.encode_raw(buffer);
    }
}

pub type Outgoing = Box<dyn Encode>;

struct Erased;

impl Codec for Erased {
    type Encode = Outgoing;
    type Decode = Bytes;
    type Encoder = Erased;
    type Decoder = Erased;

    fn encoder(&mut self) -> Erased {
        Erased
    }

    fn decoder(&mut self) -> Erased {
        Erased
    }
}

impl Encoder for Erased {
    type Item = Outgoing;
    type Error = Status;

    fn encode(&mut self, message: Outgoing, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        message.encode_into(buffer);
        Ok(())
    }
}

impl Decoder for Erased {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}

fn decode<M: Message + Default>(bytes: Bytes) -> Result<M, Status> {
    M::decode(bytes).map_err(|error| Status::internal(error.to_string()))
}

/// The client's side of the RPC at `path`.
pub fn call<'a, M: Message + 'static, R: Message + Default>(
    transport: &'a Transport,
    path: &'static str,
    request: Request<M>,
) -> Pending<'a, Answer<R>> {
    let sent = send(transport, path, request.map(|message| Box::new(message) as Outgoing));
    Box::pin(async move {
        let (metadata, bytes, extensions) = sent.await?.into_parts();
        Ok(Response::from_parts(metadata, decode(bytes)?, extensions))
    })
}

fn send<'a>(transport: &'a Transport, path: &'static str, request: Request<Outgoing>) -> Pending<'a, Answer<Bytes>> {
    let mut client = tonic::client::Grpc::new(transport.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    Box::pin(async move {
        client.ready().await?;
        client.unary(request, PathAndQuery::from_static(path), Erased).await
    })
}

/// A service, by the paths of its RPCs.
pub trait Methods: Send + Sync {
    fn start(&self, path: &str, request: Request<Bytes>) -> Result<Pending<'_, Answer<Outgoing>>, Status>;
}

pub fn typed<M: Message + Default>(request: Request<Bytes>) -> Result<Request<M>, Status> {
    let (metadata, extensions, bytes) = request.into_parts();
    Ok(Request::from_parts(metadata, extensions, decode(bytes)?))
}

pub fn erased<R: Message + 'static>(answer: Pending<'_, Answer<R>>) -> Pending<'_, Answer<Outgoing>> {
    Box::pin(async move { Ok(answer.await?.map(|message| Box::new(message) as Outgoing)) })
}

/// The server's side of any RPC.
pub fn answer(
    service: Arc<dyn Methods>,
    request: http::Request<Body>,
) -> Pending<'static, Result<http::Response<Body>, std::convert::Infallible>> {
    let uri = request.uri().clone();
    let handler = tower::service_fn(move |request: Request<Bytes>| -> Pending<'static, Answer<Outgoing>> {
        let (service, uri) = (service.clone(), uri.clone());
        Box::pin(async move { service.start(uri.path(), request)?.await })
    });
    let mut server = tonic::server::Grpc::new(Erased).max_decoding_message_size(MAX_MESSAGE_BYTES);
    Box::pin(async move { Ok(server.unary(handler, request).await) })
}

/// A package's `Client` and `RpcServer`. The build script writes one use of this for each service.
macro_rules! service {
    ($service:ident = $full_name:literal { $($method:ident($request:ty) -> $reply:ty = $path:literal;)* }) => {
        #[derive(Clone, Debug)]
        pub struct Client($crate::Transport);

        pub fn client(transport: impl Into<$crate::Transport>) -> Client {
            Client::new(transport.into())
        }

        impl Client {
            pub fn new(transport: $crate::Transport) -> Client {
                Client(transport)
            }

            $(pub fn $method(
                &mut self,
                request: impl tonic::IntoRequest<$request>,
            ) -> $crate::Pending<'_, $crate::Answer<$reply>> {
                // Not generic, so that the messages' codecs are compiled in this crate alone.
                #[inline(never)]
                fn call(
                    client: &Client,
                    request: $crate::Request<$request>,
                ) -> $crate::Pending<'_, $crate::Answer<$reply>> {
                    $crate::wire::call(&client.0, $path, request)
                }
                call(self, request.into_request())
            })*
        }

        #[derive(Clone)]
        pub struct RpcServer(std::sync::Arc<dyn $crate::wire::Methods>);

        pub fn server(service: impl $service) -> RpcServer {
            RpcServer::new(Box::new(service))
        }

        impl RpcServer {
            #[inline(never)]
            fn new(service: Box<dyn $service>) -> RpcServer {
                RpcServer(std::sync::Arc::new(service))
            }
        }

        impl $crate::wire::Methods for Box<dyn $service> {
            fn start(
                &self,
                path: &str,
                request: $crate::Request<prost::bytes::Bytes>,
            ) -> Result<$crate::Pending<'_, $crate::Answer<$crate::wire::Outgoing>>, $crate::Status> {
                match path {
                    $($path => Ok($crate::wire::erased($service::$method(&**self, $crate::wire::typed(request)?))),)*
                    _ => Err($crate::Status::unimplemented(format!("there is no RPC {path}"))),
                }
            }
        }

        impl tonic::server::NamedService for RpcServer {
            const NAME: &str = $full_name;
        }

        impl tower::Service<http::Request<tonic::body::Body>> for RpcServer {
            type Response = http::Response<tonic::body::Body>;
            type Error = std::convert::Infallible;
            type Future = $crate::Pending<'static, Result<Self::Response, Self::Error>>;

            fn poll_ready(&mut self, _: &mut std::task::Context<'_>) -> std::task::Poll<Result<(), Self::Error>> {
                std::task::Poll::Ready(Ok(()))
            }

            fn call(&mut self, request: http::Request<tonic::body::Body>) -> Self::Future {
                $crate::wire::answer(self.0.clone(), request)
            }
        }
    };
}

pub(crate) use service;
