//! An upstream's credentials: how they are given, kept and sent.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sightline_proto::{OrInternal, Status};
use sightline_store::params;

use crate::address::Address;
use crate::records::Record;
use crate::{RegistryService, Result};

pub const AUTH_TYPES: [&str; 6] = ["none", "bearer", "basic", "custom", "api_key", "oauth"];
const FRAMING_HEADERS: [&str; 12] = [
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "host",
    "keep-alive",
    "last-event-id",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// Shorter values, such as `1` in `DEBUG=1`, are not worth garbling a message for.
const SHORTEST_SECRET: usize = 4;

/// This is stored, sealed. Not `Debug`, so that it cannot be logged.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secrets {
    pub headers: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
}

pub fn sends_bearer(auth_type: &str) -> bool {
    matches!(auth_type, "bearer" | "api_key" | "oauth")
}

/// The headers that `config` stands for. Errors never quote it.
pub fn headers_for(auth_type: &str, config: &Value) -> Result<BTreeMap<String, String>> {
    let has_keys = |count| config.as_object().is_some_and(|keys| keys.len() == count);
    let text = |key: &str| config[key].as_str();
    let (headers, form) = match auth_type {
        _ if config.is_null() || has_keys(0) => return Ok(BTreeMap::new()),
        "none" => return Err(Status::invalid_argument("credentials need an `authType` other than `none`")),
        "basic" => {
            let pair = text("username").filter(|name| has_keys(2) && !name.contains(':')).zip(text("password"));
            let value = pair.map(|(name, password)| format!("Basic {}", STANDARD.encode(format!("{name}:{password}"))));
            (json!({ "authorization": value }), r#"{"username": "…", "password": "…"}"#)
        }
        "custom" => (json!(has_keys(1).then_some(&config["headers"])), r#"{"headers": {"Name": "…"}}"#),
        _ => {
            let token = text("token").or(text("accessToken")).filter(|token| has_keys(1) && !token.trim().is_empty());
            (json!({ "authorization": token.map(|token| format!("Bearer {}", token.trim())) }), r#"{"token": "…"}"#)
        }
    };
    let headers = serde_json::from_value(headers)
        .map_err(|_| Status::invalid_argument(format!("`authConfig` for `{auth_type}` must be {form}")))?;
    let secrets = Secrets { headers, env: BTreeMap::new() };
    secrets.header_map().map_err(Status::invalid_argument)?;
    Ok(secrets.headers)
}

impl Secrets {
    pub fn header_map(&self) -> std::result::Result<HeaderMap, String> {
        let header = |(name, value): (&String, &String)| {
            let name = HeaderName::try_from(name).map_err(|_| "`authConfig` has an invalid header name".to_owned())?;
            if FRAMING_HEADERS.contains(&name.as_str()) || name.as_str().starts_with("mcp-") {
                return Err(format!("`authConfig` cannot set the header `{name}`"));
            }
            let mut value =
                HeaderValue::try_from(value).map_err(|_| format!("the value for `{name}` has a control character"))?;
            value.set_sensitive(true);
            Ok((name, value))
        };
        self.headers.iter().map(header).collect()
    }

    /// For an upstream's own words, which may quote what it was sent.
    pub fn redact(&self, text: &str) -> String {
        let values = self.headers.values().chain(self.env.values());
        let mut secrets: Vec<String> = values
            .flat_map(|value| [value.as_str(), value.rsplit(' ').next().unwrap_or(value)])
            .map(str::to_owned)
            .collect();
        let basic =
            self.headers.get("authorization").and_then(|value| STANDARD.decode(value.strip_prefix("Basic ")?).ok());
        secrets.extend(basic.and_then(|pair| Some(String::from_utf8(pair).ok()?.split_once(':')?.1.to_owned())));
        let secrets = secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }
}

fn context(id: &str, address: &Address) -> String {
    format!("registry {id} {}", address.origin())
}

impl RegistryService {
    pub fn seal(&self, id: &str, address: &Address, secrets: &Secrets) -> Result<Option<Vec<u8>>> {
        if *secrets == Secrets::default() {
            return Ok(None);
        }
        Ok(Some(self.sealer.get()?.seal(&context(id, address), json!(secrets).to_string().as_bytes())))
    }

    /// Also moves them to the newest key, if an older one sealed them.
    pub async fn unseal(&self, server: &Record) -> Result<Secrets> {
        let Some(sealed) = &server.secrets else { return Ok(Secrets::default()) };
        let (sealer, context) = (self.sealer.get()?, context(&server.id, &server.address));
        if let Some(resealed) = sealer.reseal(&context, sealed)? {
            let update = "UPDATE mcp_servers SET secrets = $1 WHERE id = $2 AND secrets = $3";
            self.db.execute(update, params![resealed, &server.id, sealed.clone()]).await?;
        }
        serde_json::from_slice(&sealer.open(&context, sealed)?)
            .map_err(|_| "it is damaged")
            .or_internal("read a secret")
    }
}
