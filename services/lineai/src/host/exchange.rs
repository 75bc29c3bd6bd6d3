//! One request to the host: sending it, retrying it, and judging the reply.

use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use sightline_net::{Refusal, describe, read_at_most, refusal_in};
use url::Url;

use super::Connection;
use crate::failure::{Failure, Kind};
use crate::report::clip;

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// A host that asks for a longer wait is reported instead.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 128 << 20;
const EXCERPT_BYTES: usize = 1500;

#[derive(Clone)]
pub enum Payload {
    Get,
    /// A POST with no body and no content type. Gateways in front of some hosts time out on one.
    Bodiless,
    Json(String),
    Form(String),
}

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub payload: Payload,
}

pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
    /// `None` if the body is not JSON.
    pub json: Option<Value>,
    retry_after: Option<Duration>,
    route: String,
    secrets: [String; 3],
}

/// Form encoding as Python's clients do it, which differs from the URL standard's in two characters.
pub fn form(pairs: &[(&str, &str)]) -> String {
    let encoded = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    encoded.replace('*', "%2A").replace("%7E", "~")
}

impl Request {
    /// Equal for equal requests.
    pub fn key(&self) -> String {
        match &self.payload {
            Payload::Json(body) => format!("{} {body}", self.url),
            _ => self.url.to_string(),
        }
    }

    fn method(&self) -> Method {
        if matches!(self.payload, Payload::Get) { Method::GET } else { Method::POST }
    }

    fn route(&self) -> String {
        format!("{} {}", self.method(), self.url.path())
    }

    fn fill(&self, builder: RequestBuilder) -> RequestBuilder {
        let (content_type, body) = match &self.payload {
            Payload::Get => return builder.header(ACCEPT, "application/json"),
            Payload::Bodiless => return builder.header(CONTENT_LENGTH, 0),
            Payload::Json(body) => ("application/json", body),
            Payload::Form(body) => ("application/x-www-form-urlencoded", body),
        };
        builder.header(ACCEPT, "application/json").header(CONTENT_TYPE, content_type).body(body.clone())
    }
}

impl Connection {
    /// Retries a failed connection, a 429 and a 5xx. Every route only reads, so that is safe.
    pub(super) async fn send(&self, request: &Request, token: Option<&str>) -> Result<Reply, Failure> {
        let (started, mut attempt) = (Instant::now(), 0);
        loop {
            let outcome = self.send_once(request, token).await;
            let backoff = (FIRST_PAUSE * 2u32.pow(attempt)).mul_f64(rand::random_range(1.0..1.5));
            let pause = match &outcome {
                Ok(reply) if matches!(reply.status, 429 | 500 | 502..) => {
                    reply.retry_after.unwrap_or_default().max(backoff)
                }
                Err(Unsent::Http(error))
                    if error.is_connect() && !error.is_timeout() && refusal_in(error).is_none() =>
                {
                    backoff
                }
                _ => Duration::MAX,
            };
            if attempt == RETRIES || pause > LONGEST_PAUSE || started.elapsed() + pause > self.config.deadline / 2 {
                return outcome.map_err(|unsent| Failure { route: Some(request.route()), ..self.explain(&unsent) });
            }
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }

    async fn send_once(&self, request: &Request, token: Option<&str>) -> Result<Reply, Unsent> {
        let builder = request.fill(self.http.request(request.method(), request.url.clone()).map_err(Unsent::Refused)?);
        let response =
            token.into_iter().fold(builder, RequestBuilder::bearer_auth).send().await.map_err(Unsent::Http)?;
        let status = response.status().as_u16();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|wait| wait.to_str().ok()?.parse().ok());
        let body = read_at_most(response, MAX_REPLY_BYTES).await.map_err(Unsent::Http)?.ok_or(Unsent::TooLarge)?;
        let password = &self.login.password;
        Ok(Reply {
            status,
            json: serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body)).ok(),
            body,
            retry_after: retry_after.map(Duration::from_secs),
            route: request.route(),
            secrets: [token.unwrap_or_default().to_owned(), password.clone(), form(&[("", password)]).split_off(1)],
        })
    }

    fn explain(&self, unsent: &Unsent) -> Failure {
        let refusal = match unsent {
            Unsent::Refused(refusal) => refusal,
            Unsent::TooLarge => {
                return Failure::new(Kind::InvalidResponse, format!("the reply is over {} MiB", MAX_REPLY_BYTES >> 20));
            }
            Unsent::Http(error) => match refusal_in(error) {
                Some(refusal) => refusal,
                None => return self.explain_transport(error),
            },
        };
        let kind = if matches!(refusal, Refusal::Unresolved { .. }) { Kind::Network } else { Kind::Configuration };
        Failure::new(kind, refusal.to_string())
    }

    fn explain_transport(&self, error: &reqwest::Error) -> Failure {
        let (host, config) = (self.login.url.origin().ascii_serialization(), &self.config);
        match (error.is_timeout(), error.is_connect()) {
            (true, true) => {
                Failure::new(Kind::Timeout, format!("{host} took no connection in {:?}", config.connect_timeout))
            }
            (true, false) => Failure::new(Kind::Timeout, format!("{host} was silent for {:?}", config.request_timeout)),
            (false, _) => Failure::new(Kind::Network, format!("the connection to {host} failed: {}", describe(error))),
        }
    }
}

enum Unsent {
    Refused(Refusal),
    Http(reqwest::Error),
    TooLarge,
}

impl Reply {
    pub fn failure(&self, kind: Kind, message: impl Into<String>) -> Failure {
        let text = String::from_utf8_lossy(&self.body[..self.body.len().min(16 * EXCERPT_BYTES)]).into_owned();
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        let text = secrets.fold(text, |text, secret| text.replace(secret, "[redacted]"));
        Failure {
            route: Some(self.route.clone()),
            status: Some(self.status),
            excerpt: Some(clip(text.trim(), EXCERPT_BYTES).into_owned()).filter(|excerpt| !excerpt.is_empty()),
            ..Failure::new(kind, message)
        }
    }

    fn is_error_envelope(&self) -> bool {
        self.json.as_ref().is_some_and(|json| json["status"] == "error")
    }

    /// Whether the API itself says that what was named does not exist. A proxy's or a framework's 404 does not.
    pub fn says_not_found(&self) -> bool {
        let code = self.json.as_ref().and_then(|json| json["error"]["code"].as_str());
        self.status == 404 && (self.is_error_envelope() || code.is_some())
            || self.status == 200 && code == Some("NOT_FOUND")
    }

    /// The body of a reply that is a success by both its status and its envelope.
    pub fn success(&self) -> Result<&Value, Failure> {
        let (kind, message) = match (self.status, &self.json) {
            (200..300, _) if self.is_error_envelope() => (Kind::Host, "the host reports an error".to_owned()),
            (200..300, Some(json)) => return Ok(json),
            (200..300, None) => (Kind::InvalidResponse, "the reply is not JSON".to_owned()),
            (300..=399, _) => (Kind::Host, "the host redirects, perhaps to https or to a sign-in page".to_owned()),
            (401, _) => (Kind::Credentials, "the host refuses a token that it has just issued".to_owned()),
            (403, _) => (Kind::Permission, "the login works, but this user may not make this request".to_owned()),
            (429, _) => {
                let wait = self.retry_after.map(|wait| format!(", and asks for a wait of {wait:?}"));
                (Kind::RateLimited, format!("the host has had too many requests{}", wait.unwrap_or_default()))
            }
            (504, _) => (Kind::GatewayTimeout, "a gateway gave up waiting for the host".to_owned()),
            (status, _) => (Kind::Host, format!("the host answered with status {status}")),
        };
        Err(self.failure(kind, message))
    }
}
