//! Takes jobs from the `index` queue and turns file contents into facts. It keeps nothing, so any number can run.

use std::num::NonZeroUsize;

use sightline_bus::Bus;
use sightline_proto::catalog::{self, Blob, Claim, Extractions, FactKey, FactKeys, IndexJob};
use sightline_proto::{Caller, OrInternal, Status, topics};
use sightline_settings::{Setting, Settings};

const WORKERS: Setting =
    Setting::new("SIGHTLINE_INDEX_WORKERS", "Jobs that an indexer runs at once. Default: one more than the cores.");
pub const SETTINGS: &[Setting] = &[WORKERS];

pub fn start(bus: &Bus, settings: &Settings) -> anyhow::Result<()> {
    // A job also waits for the store, and the spare one keeps its core busy meanwhile.
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let workers = settings.parse::<NonZeroUsize>(WORKERS)?.map_or(cores + 1, NonZeroUsize::get);
    let shared = bus.clone();
    bus.work(topics::INDEX_QUEUE, workers, move |job| index(shared.clone(), job));
    Ok(())
}

async fn index(bus: Bus, job: IndexJob) -> Result<(), Status> {
    let mut catalog = catalog::client(bus.channel(&Caller::service(&job.workspace)));
    let Claim { keys, contents } = catalog.claim_job(FactKeys { keys: job.keys }).await?.into_inner();
    if keys.is_empty() {
        return Ok(());
    }
    let extractions = tokio::task::spawn_blocking(move || {
        let facts = keys.iter().zip(contents).map(|(key, content)| extract(key, content)).collect();
        Extractions { keys, facts }
    });
    catalog.put_facts(extractions.await.or_internal("extract facts")?).await?;
    Ok(())
}

fn extract(key: &FactKey, content: Blob) -> Blob {
    if content.problem.is_some() {
        return content;
    }
    let extracted = std::panic::catch_unwind(|| {
        let language = sightline_syntax::language_named(&key.language).ok_or("this indexer lacks the language")?;
        language.extract(&content.data).map(|facts| facts.encode()).map_err(|error| error.to_string())
    });
    match extracted.unwrap_or_else(|_| Err("the parser crashed".to_owned())) {
        Ok(data) => Blob { data, problem: None },
        Err(problem) => Blob { data: Vec::new(), problem: Some(problem) },
    }
}
