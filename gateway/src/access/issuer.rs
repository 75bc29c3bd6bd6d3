//! The issuer's signing keys, found by discovery and fetched again when they age or rotate.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{AlgorithmParameters, Jwk, PublicKeyUse};
use parking_lot::RwLock;
use serde_json::Value;
use sightline_proto::Status;
use url::{Host, Url};

/// How long a key that the issuer has withdrawn may still be trusted.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// Tokens with unknown keys must not turn into a flood of requests to the issuer.
const FETCH_PAUSE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Issuer {
    pub url: String,
    http: reqwest::Client,
    known: RwLock<Known>,
    fetching: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Known {
    keys: Vec<(Option<String>, DecodingKey)>,
    tried_at: Option<Instant>,
    problem: Option<String>,
}

/// Keys that came over plain HTTP could be anyone's.
fn check_transport(url: &str) -> Result<()> {
    let url = Url::parse(url).with_context(|| format!("`{url}` is not a URL"))?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    ensure!(url.scheme() == "https" || is_loopback, "{url} must use https");
    Ok(())
}

impl Issuer {
    pub fn new(url: &str) -> Result<Issuer> {
        check_transport(url)?;
        let http = reqwest::Client::builder().timeout(PATIENCE).redirect(reqwest::redirect::Policy::none()).build()?;
        Ok(Issuer { url: url.to_owned(), http, known: RwLock::default(), fetching: tokio::sync::Mutex::default() })
    }

    /// The keys that may have signed a token with this key id. While the issuer is down, the last known ones serve.
    pub async fn keys(&self, id: Option<&str>) -> Result<Vec<DecodingKey>, Status> {
        let matching = || -> Vec<DecodingKey> {
            let known = self.known.read();
            known
                .keys
                .iter()
                .filter(|(own, _)| id.is_none() || own.as_deref() == id)
                .map(|(_, key)| key.clone())
                .collect()
        };
        let tried_within = |time| self.known.read().tried_at.is_some_and(|at| at.elapsed() < time);
        if matching().is_empty() || !tried_within(FRESH_FOR) {
            let _turn = self.fetching.lock().await;
            if !tried_within(FETCH_PAUSE) {
                self.refresh().await;
            }
        }
        match (matching(), &self.known.read().problem) {
            (keys, Some(problem)) if keys.is_empty() => {
                Err(Status::unavailable(format!("the keys of {} cannot be fetched: {problem}", self.url)))
            }
            (keys, _) => Ok(keys),
        }
    }

    async fn refresh(&self) {
        let fetched = self.fetch().await;
        let mut known = self.known.write();
        known.tried_at = Some(Instant::now());
        known.problem = fetched.map(|keys| known.keys = keys).err().map(|error| format!("{error:#}"));
        if let Some(problem) = &known.problem {
            tracing::warn!(issuer = self.url, problem, "the issuer's keys were not fetched");
        }
    }

    async fn fetch(&self) -> Result<Vec<(Option<String>, DecodingKey)>> {
        let get = async |url: &str| self.http.get(url).send().await?.error_for_status()?.json::<Value>().await;
        let discovery = get(&format!("{}/.well-known/openid-configuration", self.url.trim_end_matches('/'))).await?;
        ensure!(discovery["issuer"] == *self.url, "it calls itself {}", discovery["issuer"]);
        let keys_url = discovery["jwks_uri"].as_str().context("its configuration has no jwks_uri")?;
        check_transport(keys_url)?;
        let set = get(keys_url).await?;
        Ok(set["keys"].as_array().context("its key set has no `keys`")?.iter().filter_map(signing_key).collect())
    }
}

/// A set may also hold keys for encryption, and kinds that we do not know.
fn signing_key(key: &Value) -> Option<(Option<String>, DecodingKey)> {
    let key: Jwk = serde_json::from_value(key.clone()).ok()?;
    let is_public = !matches!(key.algorithm, AlgorithmParameters::OctetKey(_));
    let signs = key.common.public_key_use != Some(PublicKeyUse::Encryption);
    Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok().filter(|_| is_public && signs)?))
}
