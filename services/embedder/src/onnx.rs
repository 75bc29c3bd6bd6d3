//! Runs an ONNX sentence model.
//!
//! Each core runs batches of its own, which scales better than sharing one batch. Queries have threads of their own,
//! and the rest runs at a low priority, so that it yields to them and to the user's other programs.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, Tensor};
use serde_json::Value;
use sightline_proto::embedder::EmbedRequest;
use sightline_settings::{Setting, Settings};
use tokenizers::{Tokenizer, TruncationParams};

use crate::hub::{Files, POOLING, SENTENCE_CONFIG, TOKENIZER};
use crate::threads::{Priority, Threads};

pub const THREADS: Setting =
    Setting::new("SIGHTLINE_EMBED_THREADS", "Cores that the built-in model may use. Default: all, up to 8.");

const DEFAULT_MAX_TOKENS: usize = 256;
/// Small enough for the activations to stay in a core's cache.
const BATCH_TOKENS: usize = 512;
/// No token is longer than this, so the tokenizer need not read the rest of a huge text.
const CHARS_PER_TOKEN: usize = 16;

pub fn threads(settings: &Settings) -> Result<usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Ok(settings.parse::<std::num::NonZeroUsize>(THREADS)?.map_or(cores.min(8), usize::from))
}

pub struct Encoder {
    model: Model,
    tokenizer: Tokenizer,
    output: NodeId,
    max_tokens: usize,
    pools_first_token: bool,
    /// The E5 family expects to be told which texts are queries.
    wants_prefixes: bool,
    for_queries: Arc<Threads>,
    for_background: Arc<Threads>,
}

impl Encoder {
    pub fn load(files: &Files, threads: usize) -> Result<Encoder> {
        let config = |name: &str| -> Value {
            std::fs::read(files.folder.join(name))
                .ok()
                .and_then(|json| serde_json::from_slice(&json).ok())
                .unwrap_or_default()
        };
        let max_tokens =
            config(SENTENCE_CONFIG)["max_seq_length"].as_u64().map_or(DEFAULT_MAX_TOKENS, |n| n.clamp(8, 512) as usize);
        let unusable = |error| anyhow!("the tokenizer of {} cannot be used: {error}", files.name);
        let mut tokenizer = Tokenizer::from_file(files.folder.join(TOKENIZER)).map_err(unusable)?;
        let truncation = TruncationParams { max_length: max_tokens, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(unusable)?;
        let model = ModelOptions::with_all_ops().prepack_weights(true).load_file(&files.weights);
        let model = model.map_err(|error| anyhow!("the model {} cannot be loaded: {error}", files.name))?;
        let output = model.find_node("sentence_embedding").or(model.output_ids().first().copied());
        Ok(Encoder {
            output: output.context("the model has no output")?,
            model,
            tokenizer,
            max_tokens,
            pools_first_token: config(POOLING)["pooling_mode_cls_token"] == true,
            wants_prefixes: files.name.split(['/', '-']).any(|part| part == "e5"),
            for_queries: Threads::new(threads, Priority::Normal),
            for_background: Threads::new(threads, Priority::Low),
        })
    }

    /// The vectors in the texts' order, and how many tokens they took.
    pub async fn embed(self: &Arc<Self>, request: EmbedRequest) -> Result<(Vec<Vec<f32>>, u64)> {
        let threads = if request.query { &self.for_queries } else { &self.for_background };
        let encoder = self.clone();
        let texts = threads.run(move |_| encoder.tokenize(&request)).await??;
        let tokens = texts.iter().map(|ids| ids.len() as u64).sum();
        let mut vectors = vec![Vec::new(); texts.len()];
        let runs = batches(&texts).into_iter().map(|batch| {
            let (encoder, rows): (_, Vec<Vec<u32>>) =
                (self.clone(), batch.iter().map(|at| texts[*at].clone()).collect());
            async move {
                let found = threads.run(move |thread| encoder.run(&rows, thread)).await?;
                anyhow::Ok(batch.into_iter().zip(found?))
            }
        });
        for (index, vector) in futures::future::try_join_all(runs).await?.into_iter().flatten() {
            vectors[index] = vector;
        }
        Ok((vectors, tokens))
    }

    fn tokenize(&self, request: &EmbedRequest) -> Result<Vec<Vec<u32>>> {
        let prefix = match (self.wants_prefixes, request.query) {
            (false, _) => "",
            (true, true) => "query: ",
            (true, false) => "passage: ",
        };
        let encode = |text: &String| {
            let text = [prefix, crate::first_chars(text, self.max_tokens * CHARS_PER_TOKEN)].concat();
            Ok(self.tokenizer.encode_fast(text, true).map_err(|error| anyhow!(error))?.get_ids().to_vec())
        };
        request.texts.iter().map(encode).collect()
    }

    fn run(&self, rows: &[Vec<u32>], thread: &Arc<ThreadPool>) -> Result<Vec<Vec<f32>>> {
        let shape = [rows.len(), rows.iter().map(Vec::len).max().unwrap_or(0)];
        let mut inputs = Vec::new();
        for input in self.model.input_ids() {
            let cell: fn(Option<&u32>) -> i32 = match self.model.node_info(*input).and_then(|info| info.name()) {
                Some("input_ids") => |id| id.map_or(0, |id| *id as i32),
                Some("attention_mask") => |id| id.is_some().into(),
                Some("token_type_ids") => |_| 0,
                other => bail!("this is no sentence model: it takes `{}`", other.unwrap_or_default()),
            };
            inputs.push((*input, NdTensor::from_fn(shape, |[row, column]| cell(rows[row].get(column))).into()));
        }
        let outputs =
            self.model.run(inputs, &[self.output], Some(RunOptions::default().with_thread_pool(Some(thread.clone()))));
        let output: Tensor<f32> =
            outputs.map_err(|error| anyhow!("the model failed: {error}"))?.remove(0).try_into()?;
        let dimensions = *output.shape().last().filter(|size| **size > 0).context("the model gave no vectors")?;
        let values = output.into_data();
        let pool = |(states, ids): (&[f32], &Vec<u32>)| {
            let mut sum = vec![0.0; dimensions];
            for state in states.chunks(dimensions).take(if self.pools_first_token { 1 } else { ids.len() }) {
                sum.iter_mut().zip(state).for_each(|(total, value)| *total += value);
            }
            sum
        };
        Ok(values.chunks((values.len() / rows.len()).max(1)).zip(rows).map(pool).collect())
    }
}

/// Groups texts of like length, so that little work goes into padding.
fn batches(texts: &[Vec<u32>]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..texts.len()).collect();
    order.sort_by_key(|index| std::cmp::Reverse(texts[*index].len()));
    let mut batches: Vec<Vec<usize>> = Vec::new();
    for index in order {
        match batches.last_mut() {
            Some(batch)
                if let longest = texts[batch[0]].len()
                    && (batch.len() + 1) * longest <= BATCH_TOKENS
                    && texts[index].len() * 8 >= longest * 7 =>
            {
                batch.push(index)
            }
            _ => batches.push(vec![index]),
        }
    }
    batches
}
