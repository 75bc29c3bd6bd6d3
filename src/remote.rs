//! A team endpoint's REST API, for commands run away from it.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::Engine;
use indicatif::ProgressBar;
use reqwest::header::RETRY_AFTER;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sightline_catalog::{Admission, Entry};
use sightline_proto::catalog::{Hashes, Manifest, SyncReport};
use sightline_settings::{Setting, Settings};

pub const TOKEN: Setting = Setting::new("SIGHTLINE_TOKEN", "The bearer token that `--remote` commands send.");

/// In base64 this stays below the 1 MiB that nginx allows by default. A larger file goes alone.
const UPLOAD_BYTES: usize = 700 << 10;
/// What a file's hash and the JSON around it take.
const UPLOAD_OVERHEAD: usize = 100;
const ATTEMPTS: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Remote {
    http: reqwest::Client,
    /// The server, or one of its workspaces, without a final slash.
    base: String,
    token: String,
    /// What the URL asked for.
    pub toolsets: Option<String>,
    pub results: Option<String>,
}

#[derive(Serialize)]
pub struct Pushed {
    #[serde(flatten)]
    pub report: SyncReport,
    /// The contents that the server lacked.
    pub uploaded: usize,
}

impl Remote {
    /// `url` may be the server's, a workspace's, or the MCP endpoint of either.
    pub fn new(url: &str, settings: &Settings) -> Result<Remote> {
        let parsed = Url::parse(url).ok().filter(|url| url.scheme().starts_with("http"));
        let parsed = parsed.with_context(|| format!("`{url}` is not an http or https URL"))?;
        let base = url.split('?').next().unwrap_or(url).trim_end_matches('/');
        let asked = |wanted| parsed.query_pairs().find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned());
        Ok(Remote {
            http: reqwest::Client::builder().connect_timeout(Duration::from_secs(15)).build()?,
            base: base.strip_suffix("/mcp").unwrap_or(base).to_owned(),
            token: settings.require(TOKEN)?,
            toolsets: asked("toolsets"),
            results: asked("results"),
        })
    }

    /// Outside any workspace that the URL named.
    pub fn at_root(self) -> Remote {
        Remote { base: self.base.rsplit_once("/workspaces/").map_or(&*self.base, |(root, _)| root).to_owned(), ..self }
    }

    pub fn in_workspace(self, name: Option<&str>) -> Remote {
        let Some(name) = name else { return self };
        let root = self.at_root();
        Remote { base: format!("{}/workspaces/{name}", root.base), ..root }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base)).bearer_auth(&self.token)
    }

    pub fn unreachable(&self) -> String {
        format!("cannot reach {}", self.base)
    }

    pub fn refusal(&self, status: StatusCode, answer: &Value) -> String {
        let cause = answer["error"]["message"].as_str().unwrap_or("is it a Sightline endpoint?");
        format!("{} answered {status}: {cause}", self.base)
    }

    /// The `data` of the answer. A request that creates nothing is safe to repeat, and is retried.
    pub async fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        let has_body = [Method::POST, Method::PUT].contains(&method);
        let request = || {
            let request = self.request(method.clone(), path);
            if has_body { request.json(body) } else { request }.send()
        };
        let creates = method == Method::POST && ["/sources", "/tokens", "/workspaces"].contains(&path);
        let mut response = request().await;
        for attempt in (1..ATTEMPTS).filter(|_| !creates) {
            let asked_pause = match &response {
                Ok(response) if !matches!(response.status().as_u16(), 429 | 502..=504) => break,
                Ok(response) => response.headers().get(RETRY_AFTER).and_then(|time| time.to_str().ok()?.parse().ok()),
                Err(_) => None,
            };
            let pause = asked_pause.map_or(Duration::from_millis(200 << attempt), Duration::from_secs);
            tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
            response = request().await;
        }
        let response = response.with_context(|| self.unreachable())?;
        let (status, mut answer) = (response.status(), response.json::<Value>().await.unwrap_or_default());
        if !status.is_success() {
            bail!(self.refusal(status, &answer));
        }
        serde_json::from_value(answer.get_mut("data").map(Value::take).unwrap_or_default())
            .context("the answer is not Sightline's")
    }

    /// Sends the manifest, then the contents that the server lacks, then publishes.
    pub async fn push(
        &self,
        folder: &Path,
        manifest: &Manifest,
        admission: Admission,
        bar: &ProgressBar,
    ) -> Result<Pushed> {
        let path = format!("/sources/{}/manifest", manifest.name);
        let Hashes { hashes } = self.send(Method::POST, &path, manifest).await?;
        let (uploaded, mut lacking) = (hashes.len(), hashes.into_iter().collect::<HashSet<String>>());
        let wanted: Vec<_> = manifest.files.iter().filter(|file| lacking.remove(&file.hash)).collect();
        bar.set_length(wanted.iter().map(|file| file.size).sum());

        let mut wanted = wanted.into_iter().peekable();
        while wanted.peek().is_some() {
            let (mut uploads, mut bytes) = (Vec::new(), 0);
            while let Some(file) = wanted.next_if(|file| bytes == 0 || bytes + file.size as usize <= UPLOAD_BYTES) {
                let again = admission
                    .admit(Entry { file: file.clone(), ..Entry::default() }, || std::fs::read(folder.join(&file.path)));
                let content = again.content.filter(|_| again.file.hash == file.hash);
                let content = content.with_context(|| format!("{} changed during the push; push again", file.path))?;
                bytes += content.len() + UPLOAD_OVERHEAD;
                uploads.push(
                    json!({ "hash": file.hash, "base64": base64::engine::general_purpose::STANDARD.encode(content) }),
                );
            }
            self.send::<Value>(Method::POST, "/contents", &uploads).await?;
            bar.inc(bytes as u64);
        }
        bar.set_message("indexing");
        Ok(Pushed { report: self.send(Method::PUT, &path, manifest).await?, uploaded })
    }
}
