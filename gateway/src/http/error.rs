//! The envelopes of REST answers: `{"data": …}` and `{"error": {"code", "message"}}`.

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sightline_proto::{Status, error_code, http_status};

pub type ApiResult<T = Json<Value>> = Result<T, ApiError>;

pub fn data(value: impl Serialize) -> Json<Value> {
    Json(json!({ "data": value }))
}

pub type Created = (StatusCode, Json<Value>);

pub fn created(value: impl Serialize) -> Created {
    (StatusCode::CREATED, data(value))
}

/// The code of the error that a response carries.
#[derive(Clone)]
pub struct Outcome(String);

impl Outcome {
    pub fn of(response: &Response) -> String {
        match response.extensions().get() {
            Some(Outcome(code)) => code.clone(),
            None if response.status().is_success() => "ok".to_owned(),
            None => format!("http_{}", response.status().as_str()),
        }
    }
}

#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    /// What goes under `error`.
    pub body: Value,
}

impl From<Status> for ApiError {
    fn from(status: Status) -> ApiError {
        let mut body = json!({ "code": error_code(status.code()), "message": status.message() });
        if let Some(seconds) =
            status.metadata().get("retry-after").and_then(|text| text.to_str().ok()?.parse::<u64>().ok())
        {
            body["details"] = json!({ "retry_after_seconds": seconds });
        }
        let status = StatusCode::from_u16(http_status(status.code())).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        ApiError { status, body }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({ "error": self.body }))).into_response();
        if let Some(seconds) = self.body["details"]["retry_after_seconds"].as_u64() {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response.extensions_mut().insert(Outcome(self.body["code"].as_str().unwrap_or_default().to_owned()));
        response
    }
}

/// A JSON body whose faults are reported in the error envelope.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> ApiResult<Body<T>> {
        let bytes = axum::body::Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|rejection| Status::invalid_argument(rejection.body_text()))?;
        let body = serde_json::from_slice(&bytes);
        Ok(Body(body.map_err(|error| Status::invalid_argument(format!("the body is invalid: {error}")))?))
    }
}
