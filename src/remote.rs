//! A team endpoint's REST API, for commands run away from it.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::Engine;
use indicatif::ProgressBar;
use reqwest::{Method, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sightline_catalog::{Admission, Entry, read_tree};
use sightline_proto::catalog::{Hashes, Manifest, SyncReport};
use sightline_settings::{Setting, Settings};

pub const TOKEN: Setting = Setting::new("SIGHTLINE_TOKEN", "The bearer token that `--remote` commands send.");

const UPLOAD_BYTES: usize = 4 << 20;
const ATTEMPTS: u32 = 4;

pub struct Remote {
    http: reqwest::Client,
    /// The server, or one of its workspaces, without a final slash.
    base: String,
    token: String,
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
        Url::parse(url)
            .ok()
            .filter(|url| url.scheme().starts_with("http"))
            .with_context(|| format!("`{url}` is not an http or https URL"))?;
        let base = url.split('?').next().unwrap_or(url).trim_end_matches('/');
        let http = reqwest::Client::builder().connect_timeout(Duration::from_secs(15)).build()?;
        Ok(Remote { http, base: base.strip_suffix("/mcp").unwrap_or(base).to_owned(), token: settings.require(TOKEN)? })
    }

    /// The `data` of the answer. A request other than one that adds a source is safe to repeat, and is retried.
    pub async fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        let request = || {
            self.http.request(method.clone(), format!("{}{path}", self.base)).bearer_auth(&self.token).json(body).send()
        };
        let mut response = request().await;
        for attempt in (1..ATTEMPTS).filter(|_| path != "/sources") {
            if response.as_ref().is_ok_and(|response| !matches!(response.status().as_u16(), 429 | 502..=504)) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(200 << attempt)).await;
            response = request().await;
        }
        let response = response.with_context(|| format!("cannot reach {}", self.base))?;
        let (status, mut answer) = (response.status(), response.json::<Value>().await.unwrap_or_default());
        if !status.is_success() {
            bail!(
                "{} answered {status}: {}",
                self.base,
                answer["error"]["message"].as_str().unwrap_or("is it a Sightline endpoint?")
            );
        }
        serde_json::from_value(answer.get_mut("data").map(Value::take).unwrap_or_default())
            .context("the answer is not Sightline's")
    }

    /// Sends the manifest, then the contents that the server lacks, then publishes.
    pub async fn push(&self, folder: &Path, name: &str, settings: &Settings, bar: &ProgressBar) -> Result<Pushed> {
        let admission = Admission::from_settings(settings)?;
        let entries = read_tree(&folder.to_string_lossy(), admission, &settings.data_folder()?)?;
        let manifest = Manifest { name: name.to_owned(), files: entries.map(|entry| entry.file).collect() };
        let path = format!("/sources/{name}/manifest");
        let Hashes { hashes } = self.send(Method::POST, &path, &manifest).await?;
        let (uploaded, mut lacking) = (hashes.len(), hashes.into_iter().collect::<HashSet<String>>());
        let wanted: Vec<_> = manifest.files.iter().filter(|file| lacking.remove(&file.hash)).collect();
        bar.set_length(wanted.iter().map(|file| file.size).sum());

        let mut wanted = wanted.into_iter().peekable();
        while wanted.peek().is_some() {
            let (mut uploads, mut bytes) = (Vec::new(), 0);
            while let Some(file) = wanted.next_if(|_| bytes < UPLOAD_BYTES) {
                let again = admission
                    .admit(Entry { file: file.clone(), ..Entry::default() }, || std::fs::read(folder.join(&file.path)));
                let content = again.content.filter(|_| again.file.hash == file.hash);
                let content = content.with_context(|| format!("{} changed during the push; push again", file.path))?;
                bytes += content.len();
                uploads.push(
                    json!({ "hash": file.hash, "base64": base64::engine::general_purpose::STANDARD.encode(content) }),
                );
            }
            self.send::<Value>(Method::POST, "/contents", &uploads).await?;
            bar.inc(bytes as u64);
        }
        bar.set_message("indexing");
        Ok(Pushed { report: self.send(Method::PUT, &path, &manifest).await?, uploaded })
    }
}
