//! Finds the built-in model's files: in a folder, in Hugging Face's cache, or by fetching them into that cache.
//!
//! The hf-hub crate would bring a whole storage client with it, for what is four GET requests.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Response, StatusCode};
use sightline_bus::Bus;
use sightline_proto::Caller;
use sightline_settings::{Setting, Settings};

pub const ENDPOINT: Setting =
    Setting::new("HF_ENDPOINT", "Where models are fetched from.").or("https://huggingface.co");
pub const TOKEN: Setting = Setting::new("HF_TOKEN", "The token for a private model.");
pub const HOME: Setting = Setting::new("HF_HOME", "Hugging Face's folder. Default: `~/.cache/huggingface`.");
pub const CACHE: Setting = Setting::new("HF_HUB_CACHE", "Where models are kept. Default: `hub` in `HF_HOME`.");
pub const OFFLINE: Setting = Setting::new("HF_HUB_OFFLINE", "Use only models that are already in the cache.");
pub const TIMEOUT: Setting = Setting::new("HF_HUB_DOWNLOAD_TIMEOUT", "Seconds that a download may stall.").or("30");

pub const TOKENIZER: &str = "tokenizer.json";
pub const POOLING: &str = "1_Pooling/config.json";
pub const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
/// The names under which models are published, the fastest first.
const WEIGHTS: [&str; 5] = [
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
];

pub struct Files {
    pub name: String,
    pub folder: PathBuf,
    pub weights: PathBuf,
}

pub enum Location {
    Folder { folder: PathBuf, id: OnceLock<String> },
    Hub(Repository),
}

pub struct Repository {
    name: String,
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    offline: bool,
    timeout: Duration,
}

fn files_in(name: &str, folder: &Path) -> Option<Files> {
    let weights = WEIGHTS.iter().map(|name| folder.join(name)).find(|path| path.is_file())?;
    folder.join(TOKENIZER).is_file().then(|| Files { name: name.to_owned(), folder: folder.to_owned(), weights })
}

fn folder_files(folder: &Path) -> Result<Files> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    files_in(&name, folder).context("the folder in SIGHTLINE_EMBED_MODEL needs tokenizer.json and model.onnx")
}

impl Location {
    /// A folder is written as a path, so that nothing in the working folder can stand in for a repository.
    pub fn new(name: &str, settings: &Settings) -> Result<Location> {
        let user = directories::BaseDirs::new();
        let home = user.as_ref().map_or(Path::new("/"), |user| user.home_dir());
        if name.starts_with(['/', '.', '~']) {
            let folder = name.strip_prefix("~/").map_or_else(|| name.into(), |rest| home.join(rest));
            return Ok(Location::Folder { folder: std::path::absolute(folder)?, id: OnceLock::new() });
        }
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
        ensure!(
            name.chars().all(is_plain) && !name.contains(".."),
            "SIGHTLINE_EMBED_MODEL must be a repository such as `owner/model`, or a path that starts with `/` or `.`"
        );
        let user_cache = std::env::var_os("XDG_CACHE_HOME").map_or_else(|| home.join(".cache"), PathBuf::from);
        let hub_home = settings.get(HOME).map_or_else(|| user_cache.join("huggingface"), PathBuf::from);
        let cache = settings.get(CACHE).map_or_else(|| hub_home.join("hub"), PathBuf::from);
        Ok(Location::Hub(Repository {
            name: name.to_owned(),
            cache: cache.join(format!("models--{}", name.replace('/', "--"))),
            endpoint: settings.require::<String>(ENDPOINT)?.trim_end_matches('/').to_owned(),
            token: settings.get(TOKEN).map(str::to_owned),
            offline: settings.is_on(OFFLINE)?,
            timeout: Duration::from_secs(settings.require(TIMEOUT)?),
        }))
    }

    /// A folder's model is known by its weights, as its path says nothing of what is in it.
    pub fn id(&self) -> Result<String> {
        match self {
            Location::Hub(repository) => Ok(format!("builtin/{}", repository.name)),
            Location::Folder { id, .. } if let Some(id) = id.get() => Ok(id.clone()),
            Location::Folder { folder, id } => {
                let weights = std::fs::File::open(folder_files(folder)?.weights)?;
                let hash = blake3::Hasher::new().update_reader(weights)?.finalize().to_hex();
                Ok(id.get_or_init(|| format!("builtin/{}", &hash[..16])).clone())
            }
        }
    }

    pub async fn fetch(&self, bus: &Bus, caller: &Caller) -> Result<Files> {
        match self {
            Location::Folder { folder, .. } => folder_files(folder),
            Location::Hub(repository) => repository.fetch(bus, caller).await.with_context(|| {
                format!("the model {} cannot be fetched (SIGHTLINE_EMBED_MODEL can name a folder)", repository.name)
            }),
        }
    }
}

impl Repository {
    async fn fetch(&self, bus: &Bus, caller: &Caller) -> Result<Files> {
        let reference = self.cache.join("refs/main");
        let snapshot = |commit: &str| self.cache.join("snapshots").join(commit.trim());
        let cached =
            std::fs::read_to_string(&reference).ok().and_then(|commit| files_in(&self.name, &snapshot(&commit)));
        if let Some(files) = cached {
            return Ok(files);
        }
        ensure!(!self.offline, "it is not in the cache, and HF_HUB_OFFLINE is set");
        let client =
            reqwest::Client::builder().connect_timeout(Duration::from_secs(10)).read_timeout(self.timeout).build()?;
        let tokenizer = self.get(&client, TOKENIZER).await?.context("no such model, or it needs HF_TOKEN")?;
        let commit = tokenizer.headers().get("x-repo-commit").and_then(|value| value.to_str().ok());
        let commit =
            commit.filter(|commit| commit.chars().all(|digit| digit.is_ascii_hexdigit())).unwrap_or("main").to_owned();
        let folder = snapshot(&commit);
        save(tokenizer, &folder.join(TOKENIZER), bus, caller).await?;
        for name in [POOLING, SENTENCE_CONFIG] {
            if let Some(response) = self.get(&client, name).await? {
                save(response, &folder.join(name), bus, caller).await?;
            }
        }
        // The weights come last, so a folder that has them is complete.
        for name in WEIGHTS {
            if let Some(response) = self.get(&client, name).await? {
                save(response, &folder.join(name), bus, caller).await?;
                std::fs::create_dir_all(self.cache.join("refs"))?;
                std::fs::write(reference, &commit)?;
                return Ok(Files { name: self.name.clone(), weights: folder.join(name), folder });
            }
        }
        bail!("it has no ONNX weights")
    }

    async fn get(&self, client: &reqwest::Client, file: &str) -> Result<Option<Response>> {
        let mut request = client.get(format!("{}/{}/resolve/main/{file}", self.endpoint, self.name));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        match response.status() {
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => Ok(None),
            _ => Ok(Some(response.error_for_status().map_err(reqwest::Error::without_url)?)),
        }
    }
}

/// All or nothing, as other processes read the same cache.
async fn save(mut response: Response, path: &Path, bus: &Bus, caller: &Caller) -> Result<()> {
    let folder = path.parent().context("the cache has no folder")?;
    std::fs::create_dir_all(folder).context("the cache cannot be written; set HF_HOME")?;
    let mut file = tempfile::NamedTempFile::new_in(folder).context("the cache cannot be written; set HF_HOME")?;
    let (total, mut done) = (response.content_length().unwrap_or(0), 0);
    while let Some(bytes) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        file.write_all(&bytes)?;
        done += bytes.len() as u64;
        bus.report_progress(caller, done >> 10, total >> 10, "Fetching the model (KiB)").await;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
