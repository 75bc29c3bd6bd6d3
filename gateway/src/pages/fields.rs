//! The fields of a query string or a posted form.

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::response::Response;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::Uri;
use sightline_proto::Status;
use url::form_urlencoded;

use super::view::layout;

#[derive(Clone, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(encoded: &[u8]) -> Fields {
        Fields(form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub fn of_query(uri: &Uri) -> Fields {
        Fields::parse(uri.query().unwrap_or_default().as_bytes())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The empty string for a field that is absent.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// A text area's value. Browsers send each of its line ends as CRLF.
    pub fn lines(&self, name: &str) -> String {
        self.get(name).replace("\r\n", "\n")
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// All of them as one value, for another form to carry. Base64 keeps browsers from changing its line ends.
    pub fn pack(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish())
    }

    pub fn unpack(packed: &str) -> Result<Fields, Status> {
        let encoded = BASE64_URL_SAFE_NO_PAD.decode(packed);
        Ok(Fields::parse(&encoded.map_err(|_| Status::invalid_argument("the form that was kept is damaged"))?))
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, Status> {
        let text = Some(self.get(name)).filter(|text| !text.is_empty());
        let invalid = |_| Status::invalid_argument(format!("`{name}` must be a whole number"));
        text.map(|text| text.parse().map_err(invalid)).transpose()
    }
}

impl<S: Send + Sync> FromRequest<S> for Fields {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Fields, Response> {
        let body = Bytes::from_request(request, state).await.map_err(|rejection| {
            layout::refusal(&Status::invalid_argument(format!("the form cannot be read: {}", rejection.body_text())))
        })?;
        Ok(Fields::parse(&body))
    }
}

/// A query string of the fields that have a value.
pub fn encode<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
}
