//! The client's side of a request.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http::HeaderValue;
use prost::Message;
use sightline_proto::{Caller, Status, Transport};
use sightline_telemetry::propagation;

use crate::dispatch::{CALLER_HEADER, HttpRequest, HttpResponse, short_name, split_path};
use crate::{Bus, nats};

/// Long enough for a first index of a very large source. A dead replica is noticed much sooner, by its silence,
/// and computing has a deadline of its own.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(3600);

/// Dropping a request's future cancels the handler, wherever it runs.
#[derive(Clone)]
pub struct Channel {
    bus: Bus,
    caller: HeaderValue,
    instance: Option<String>,
    deadline: Duration,
}

impl Channel {
    pub(crate) fn new(bus: Bus, caller: &Caller) -> Channel {
        let caller = HeaderValue::try_from(STANDARD_NO_PAD.encode(caller.encode_to_vec())).expect("base64 is ASCII");
        Channel { bus, caller, instance: None, deadline: DEFAULT_DEADLINE }
    }

    /// Sends to the one replica whose [`Bus::instance`] this is.
    pub fn at(self, instance: &str) -> Channel {
        Channel { instance: Some(instance.to_owned()), ..self }
    }

    pub fn within(self, deadline: Duration) -> Channel {
        Channel { deadline, ..self }
    }

    async fn send(self, mut request: HttpRequest) -> Result<HttpResponse, Status> {
        request.headers_mut().insert(CALLER_HEADER, self.caller);
        if let Some(parent) = propagation::current().and_then(|parent| parent.try_into().ok()) {
            request.headers_mut().insert(propagation::HEADER, parent);
        }
        let uri = request.uri().clone();
        let response = async {
            match self.bus.0.nats.as_ref().zip(self.bus.0.inbox.as_ref()) {
                Some((client, inbox)) => {
                    nats::client::call(client, inbox, self.instance.as_deref(), self.deadline, request).await
                }
                None => Ok(self.bus.0.routes.dispatch(request).await),
            }
        };
        tokio::time::timeout(self.deadline, response).await.unwrap_or_else(|_| {
            let service = short_name(split_path(uri.path()).0);
            Err(Status::deadline_exceeded(format!("the {service} service did not answer within {:?}", self.deadline)))
        })
    }
}

impl From<Channel> for Transport {
    fn from(channel: Channel) -> Transport {
        Transport::new(tower::service_fn(move |request| channel.clone().send(request)))
    }
}
