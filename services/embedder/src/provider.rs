//! Embedding over HTTP: OpenAI's API, which LM Studio also speaks, and Ollama's.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::first_chars;

const BATCH_TEXTS: usize = 32;
/// About 500 tokens, the limit of the smallest common models. A text that is still refused is halved.
const MAX_CHARS: usize = 2000;
const MIN_CHARS: usize = 100;
const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    OpenAi,
    LmStudio,
    Ollama,
}

pub struct Provider {
    api: Api,
    url: String,
    model: String,
    key: Option<String>,
    client: OnceLock<reqwest::Client>,
    /// Part of the id, as some servers answer with whichever model is loaded. Zero until the first answer.
    dimensions: AtomicUsize,
    /// Older Ollama servers take one text a request.
    takes_batches: AtomicBool,
    /// Background requests in flight. Queries do not wait for them.
    turns: Semaphore,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Numbered { data: Vec<Numbered> },
    Batch { embeddings: Vec<Vec<f32>> },
    Single { embedding: Vec<f32> },
}

#[derive(Deserialize)]
struct Numbered {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

enum Failure {
    /// Something about these texts; others may pass.
    Refused(anyhow::Error),
    /// Worth another try, perhaps after the time that the server names.
    Busy(anyhow::Error, Option<Duration>),
    Fatal(anyhow::Error),
}

fn is_on_loopback(url: &str) -> bool {
    let host = Url::parse(url).ok().and_then(|url| Some(url.host_str()?.trim_matches(['[', ']']).to_owned()));
    host.is_some_and(|host| host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()))
}

impl Provider {
    pub fn new(api: Api, url: Option<&str>, model: Option<&str>, key: Option<&str>) -> Result<Provider> {
        // No default leaves this machine: notes go elsewhere only when a URL says so.
        let (default_url, default_model) = match api {
            Api::Ollama => ("http://127.0.0.1:11434", "nomic-embed-text"),
            _ => ("http://127.0.0.1:1234/v1", "text-embedding-ada-002"),
        };
        let url = url.unwrap_or(default_url).trim().trim_end_matches('/');
        let is_http = Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http"));
        ensure!(is_http, "SIGHTLINE_EMBED_URL must start with http:// or https://");
        Ok(Provider {
            api,
            url: if api == Api::Ollama { url.trim_end_matches("/v1") } else { url }.to_owned(),
            model: model.unwrap_or(default_model).to_owned(),
            key: key.map(str::to_owned),
            client: OnceLock::new(),
            dimensions: AtomicUsize::new(0),
            takes_batches: AtomicBool::new(true),
            turns: Semaphore::new(2),
        })
    }

    pub fn name(&self) -> &'static str {
        match self.api {
            Api::OpenAi => "openai",
            Api::LmStudio => "lmstudio",
            Api::Ollama => "ollama",
        }
    }

    pub async fn id(&self) -> Result<String> {
        if self.dimensions.load(Relaxed) == 0 {
            self.request(&["probe"], true).await.map_err(|failure| self.explain(failure))?;
        }
        // Vectors that were made without the prefixes are not to be mixed with these.
        let mark = if self.task_prefix(true).is_empty() { "" } else { "+tasks" };
        Ok(format!("{}/{}{mark}/{}", self.name(), self.model, self.dimensions.load(Relaxed)))
    }

    /// Nomic's models are trained with these, and no server adds them.
    fn task_prefix(&self, is_query: bool) -> &'static str {
        match self.model.contains("nomic-embed-text") {
            true if is_query => "search_query: ",
            true => "search_document: ",
            false => "",
        }
    }

    /// A text that the provider refuses gets an empty vector, and costs the others nothing.
    pub async fn embed(&self, texts: &[String], is_query: bool) -> Result<Vec<Vec<f32>>> {
        let _turn = if is_query { None } else { Some(self.turns.acquire().await?) };
        let texts: Vec<&str> = texts.iter().map(|text| first_chars(text, MAX_CHARS)).collect();
        let mut pending: Vec<Vec<&str>> = texts.chunks(BATCH_TEXTS).rev().map(<[_]>::to_vec).collect();
        let mut vectors = Vec::new();
        while let Some(mut batch) = pending.pop() {
            match self.request(&batch, is_query).await {
                Ok(found) => vectors.extend(found),
                Err(Failure::Refused(_) | Failure::Busy(..)) if batch.len() > 1 && self.is_up().await => {
                    let second = batch.split_off(batch.len() / 2);
                    pending.extend([second, batch]);
                }
                Err(Failure::Refused(_)) if let length @ MIN_CHARS.. = batch[0].chars().count() => {
                    pending.push(vec![first_chars(batch[0], length / 2)]);
                }
                Err(Failure::Refused(_)) if self.is_up().await => vectors.push(Vec::new()),
                Err(failure) => return Err(self.explain(failure)),
            }
        }
        Ok(vectors)
    }

    /// Tells a bad text from a bad server.
    async fn is_up(&self) -> bool {
        self.send(&["probe"], true).await.is_ok()
    }

    fn explain(
        &self,
        (Failure::Refused(cause) | Failure::Busy(cause, _) | Failure::Fatal(cause)): Failure,
    ) -> anyhow::Error {
        cause.context(format!("the {} provider failed (check SIGHTLINE_EMBED_URL, _MODEL and _KEY)", self.name()))
    }

    async fn request(&self, texts: &[&str], is_query: bool) -> Result<Vec<Vec<f32>>, Failure> {
        let mut attempt = 1;
        loop {
            match self.send(texts, is_query).await {
                Err(Failure::Busy(_, asked)) if !is_query && attempt < ATTEMPTS => {
                    tokio::time::sleep(asked.unwrap_or(FIRST_PAUSE * 2_u32.pow(attempt - 1)).min(LONGEST_PAUSE)).await;
                    attempt += 1;
                }
                outcome => return outcome,
            }
        }
    }

    async fn send(&self, texts: &[&str], is_query: bool) -> Result<Vec<Vec<f32>>, Failure> {
        let texts: &[String] =
            &texts.iter().map(|text| [self.task_prefix(is_query), text].concat()).collect::<Vec<_>>();
        let mut vectors = Vec::new();
        if self.takes_batches.load(Relaxed) {
            let path = if self.api == Api::Ollama { "api/embed" } else { "embeddings" };
            match self.post(path, json!({ "model": self.model, "input": texts }), is_query).await {
                Err(Failure::Fatal(_)) if self.api == Api::Ollama => {}
                outcome => vectors = outcome?,
            }
        }
        if vectors.is_empty() && self.api == Api::Ollama {
            for text in texts {
                vectors.extend(
                    self.post("api/embeddings", json!({ "model": self.model, "prompt": text }), is_query).await?,
                );
            }
            self.takes_batches.store(false, Relaxed);
        }
        let dimensions = vectors.first().map_or(0, Vec::len);
        if vectors.len() != texts.len() || dimensions == 0 || vectors.iter().any(|vector| vector.len() != dimensions) {
            return Err(Failure::Refused(anyhow!("it did not give one vector for each text")));
        }
        self.dimensions.store(dimensions, Relaxed);
        Ok(vectors)
    }

    async fn post(&self, path: &str, body: Value, is_query: bool) -> Result<Vec<Vec<f32>>, Failure> {
        let lost = |error: reqwest::Error| Failure::Busy(error.without_url().into(), None);
        if self.client.get().is_none() {
            let builder = reqwest::Client::builder().connect_timeout(Duration::from_secs(3));
            // A proxy would look for the server on its own machine, and would see the notes.
            let builder = if is_on_loopback(&self.url) { builder.no_proxy() } else { builder };
            let _ = self.client.set(builder.build().map_err(lost)?);
        }
        let client = self.client.get().expect("it was just set");
        let mut request = client.post(format!("{}/{path}", self.url)).json(&body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response =
            request.timeout(Duration::from_secs(if is_query { 8 } else { 60 })).send().await.map_err(lost)?;
        let (status, retry_after) = (response.status(), response.headers().get("retry-after"));
        let asked = retry_after.and_then(|value| value.to_str().ok()?.parse().ok()).map(Duration::from_secs);
        let bytes = response.bytes().await.map_err(lost)?;
        // The body is left out: it may quote the text or the key.
        let cause = anyhow!("it answered {status}");
        match status {
            StatusCode::OK => vectors_in(&bytes).map_err(Failure::Fatal),
            // Local servers report a text that is too long as their own error.
            _ if matches!(status.as_u16(), 400 | 413 | 422 | 500) => Err(Failure::Refused(cause)),
            _ if matches!(status.as_u16(), 408 | 429 | 502..) => Err(Failure::Busy(cause, asked)),
            _ => Err(Failure::Fatal(cause)),
        }
    }
}

fn vectors_in(body: &[u8]) -> Result<Vec<Vec<f32>>> {
    match serde_json::from_slice(body).ok().context("its answer holds no embeddings")? {
        Answer::Numbered { mut data } => {
            data.sort_by_key(|item| item.index);
            Ok(data.into_iter().map(|item| item.embedding).collect())
        }
        Answer::Batch { embeddings } if embeddings.is_empty() => bail!("its answer holds no embeddings"),
        Answer::Batch { embeddings } => Ok(embeddings),
        Answer::Single { embedding } => Ok(vec![embedding]),
    }
}
