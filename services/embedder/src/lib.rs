//! The embedder turns text into vectors, with an ONNX model in this process or through a provider's HTTP API.
//! Nothing is fetched or loaded until the first text arrives.

mod hub;
mod onnx;
mod provider;
#[cfg(test)]
mod tests;
mod threads;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use parking_lot::Mutex;
use provider::{Api, Provider};
use sightline_bus::{Bus, Starting};
use sightline_proto::common::Empty;
use sightline_proto::embedder::{EmbedRequest, Embedder, Embeddings, Model, Vector};
use sightline_proto::{Caller, Status, rpcs};
use sightline_settings::{Setting, Settings};
use tokio::sync::OnceCell;

pub const PROVIDER: Setting =
    Setting::new("SIGHTLINE_EMBED_PROVIDER", "`builtin` (the default), `none`, `openai`, `lmstudio` or `ollama`.");
pub const URL: Setting = Setting::new("SIGHTLINE_EMBED_URL", "The provider's base URL. Default: its port on loopback.");
pub const MODEL: Setting = Setting::new(
    "SIGHTLINE_EMBED_MODEL",
    "The provider's model. For `builtin`, a Hugging Face repository or a folder with an ONNX sentence model.",
);
pub const KEY: Setting = Setting::new("SIGHTLINE_EMBED_KEY", "The provider's bearer token.");
const LINZA_PROVIDER: Setting = Setting::new("LINZA_EMBED_PROVIDER", "Stands in for `SIGHTLINE_EMBED_PROVIDER`.");
const LINZA_URL: Setting = Setting::new("LINZA_EMBED_URL", "Stands in for `SIGHTLINE_EMBED_URL`; implies `lmstudio`.");
const LINZA_MODEL: Setting = Setting::new("LINZA_EMBED_MODEL", "Stands in for a provider's `SIGHTLINE_EMBED_MODEL`.");
const LINZA_KEY: Setting = Setting::new("LINZA_EMBED_KEY", "Stands in for `SIGHTLINE_EMBED_KEY`.");
pub const SETTINGS: &[Setting] = &[
    PROVIDER,
    URL,
    MODEL,
    KEY,
    onnx::THREADS,
    hub::ENDPOINT,
    hub::TOKEN,
    hub::HOME,
    hub::CACHE,
    hub::OFFLINE,
    hub::TIMEOUT,
    LINZA_PROVIDER,
    LINZA_URL,
    LINZA_MODEL,
    LINZA_KEY,
];

const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";
const TURNED_OFF: &str = "embedding is off, as SIGHTLINE_EMBED_PROVIDER is `none`";
/// How long a failure answers for later requests, so that a dead host does not slow every search.
const FAILURE_HOLDS: Duration = Duration::from_secs(10);

enum Backend {
    Off,
    Builtin { files: hub::Location, threads: usize, loaded: OnceCell<Arc<onnx::Encoder>> },
    Provider(Provider),
}

struct Service {
    bus: Bus,
    backend: Backend,
    failure: Mutex<Option<(Instant, String)>>,
}

pub fn start<'a>(bus: &'a Bus, settings: &'a Settings) -> Starting<'a> {
    Box::pin(serve(bus, settings))
}

async fn serve(bus: &Bus, settings: &Settings) -> anyhow::Result<()> {
    let service = Service { bus: bus.clone(), backend: backend(settings)?, failure: Mutex::default() };
    bus.serve(sightline_proto::embedder::server(service)).await
}

fn backend(settings: &Settings) -> anyhow::Result<Backend> {
    let either = |ours, theirs| settings.get(ours).or(settings.get(theirs));
    let implied = if settings.get(LINZA_URL).or(settings.get(LINZA_MODEL)).is_some() { "lmstudio" } else { "builtin" };
    let name = either(PROVIDER, LINZA_PROVIDER).unwrap_or(implied).trim().to_lowercase();
    let api = match name.replace(['-', '_'], "").as_str() {
        "none" => return Ok(Backend::Off),
        "builtin" => {
            let files = hub::Location::new(settings.get(MODEL).unwrap_or(DEFAULT_MODEL), settings)?;
            return Ok(Backend::Builtin { files, threads: onnx::threads(settings)?, loaded: OnceCell::new() });
        }
        "openai" | "openaicompatible" | "compatible" => Api::OpenAi,
        "lmstudio" => Api::LmStudio,
        "ollama" => Api::Ollama,
        _ => bail!("SIGHTLINE_EMBED_PROVIDER must be builtin, none, openai, lmstudio or ollama, not `{name}`"),
    };
    Provider::new(api, either(URL, LINZA_URL), either(MODEL, LINZA_MODEL), either(KEY, LINZA_KEY))
        .map(Backend::Provider)
}

rpcs! {
    impl Embedder for Service {
        describe(Empty) -> Model;
        embed(EmbedRequest) -> Embeddings;
    }
}

impl Service {
    async fn describe(&self, _: &Caller, _: Empty) -> Result<Model, Status> {
        let (provider, id) = match &self.backend {
            Backend::Off => ("none", Err(TURNED_OFF.to_owned())),
            Backend::Builtin { files, .. } => ("builtin", self.unless_failing(async { files.id() }).await),
            Backend::Provider(provider) => (provider.name(), self.unless_failing(provider.id()).await),
        };
        Ok(Model { provider: provider.to_owned(), problem: id.clone().err(), id: id.unwrap_or_default() })
    }

    async fn embed(&self, caller: &Caller, request: EmbedRequest) -> Result<Embeddings, Status> {
        let embedding = async {
            let (model, vectors, tokens) = match &self.backend {
                Backend::Off => bail!(TURNED_OFF),
                Backend::Builtin { files, threads, loaded } => {
                    let load = async {
                        let found = files.fetch(&self.bus, caller).await?;
                        let threads = *threads;
                        tokio::task::spawn_blocking(move || onnx::Encoder::load(&found, threads).map(Arc::new)).await?
                    };
                    let (vectors, tokens) = loaded.get_or_try_init(|| load).await?.embed(request).await?;
                    (files.id()?, vectors, tokens)
                }
                Backend::Provider(provider) => {
                    let vectors = provider.embed(&request.texts, request.query).await?;
                    (provider.id().await?, vectors, 0)
                }
            };
            Ok(Embeddings { model, vectors: vectors.into_iter().map(unit_length).collect(), tokens })
        };
        self.unless_failing(embedding).await.map_err(Status::unavailable)
    }

    async fn unless_failing<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> Result<T, String> {
        let recent = self.failure.lock().clone().filter(|(when, _)| when.elapsed() < FAILURE_HOLDS);
        if let Some((_, cause)) = recent {
            return Err(cause);
        }
        let outcome = work.await.map_err(|error| format!("{error:#}"));
        outcome.inspect_err(|cause| *self.failure.lock() = Some((Instant::now(), cause.clone())))
    }
}

fn unit_length(values: Vec<f32>) -> Vector {
    let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
    Vector { values: values.into_iter().filter(|_| length.is_normal()).map(|value| value / length).collect() }
}

fn first_chars(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}
