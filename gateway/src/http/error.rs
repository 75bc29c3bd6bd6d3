//! The envelopes of REST answers: `{"data": …}` and `{"error": {"code", "message"}}`.

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sightline_proto::{Status, error_code, http_status};

pub type ApiResult<T = Json<Value>> = Result<T, ApiError>;

pub fn data(value: impl Serialize) -> Json<Value> {
    Json(json!({ "data": value }))
}

#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    /// What goes under `error`.
    pub body: Value,
}

impl From<Status> for ApiError {
    fn from(status: Status) -> ApiError {
        ApiError {
            status: StatusCode::from_u16(http_status(status.code())).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
            body: json!({ "code": error_code(status.code()), "message": status.message() }),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({ "error": self.body }))).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// A JSON body whose faults are reported in the error envelope.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> ApiResult<Body<T>> {
        let bytes = axum::body::Bytes::from_request(request, state).await.map_err(|rejection| ApiError {
            status: rejection.status(),
            ..Status::invalid_argument(rejection.body_text()).into()
        })?;
        let body = serde_json::from_slice(&bytes);
        Ok(Body(body.map_err(|error| Status::invalid_argument(format!("the body is invalid: {error}")))?))
    }
}
